/* The pair syscall. */
#include "analyze/model/kernel/descriptors.h"

#define AT_BEGIN (DERIVED(NAME) | DERIVED(PATH) | DERIVED(DIRECTION))
#define AT_END (DERIVED(RET) | DERIVED(ERRNO) | DERIVED(BYTES))

struct calling {
	struct calls calls;
	struct descriptors descriptors;
};

static void calling_free(void *state)
{
	struct calling *c = state;
	descriptors_free(&c->descriptors);
	calls_free(&c->calls);
}

static int bind(struct pairs *p, const struct kerf_type *type, struct pair_plan *plan UNUSED,
		bool *fields)
{
	struct calling *c = p->state;
	c->calls.replay = p->replay;
	c->descriptors.calls = &c->calls;
	int is_call = calls_bind(&c->calls, type, fields);
	TRY(is_call);
	return p->wanted & DERIVED(PATH)
		       ? descriptors_bind(&c->descriptors, type, fields) ?: is_call
		       : is_call;
}

static void describe_exit(struct pairs *p, const struct syscall *call, struct kerf_value ret)
{
	const struct calling *c = p->state;
	bool moves = call->effect == CALL_READS || call->effect == CALL_WRITES;
	p->derived[DERIVED_RET] = ret;
	if (p->wanted & DERIVED(ERRNO))
		p->derived[DERIVED_ERRNO] = calls_errno(&c->calls, &ret);
	p->derived[DERIVED_BYTES] = moves && !value_is_negative(&ret) ? ret : VALUE_ABSENT;
}

static int take(struct pairs *p, const struct pair_plan *plan UNUSED, const struct run *event)
{
	struct calling *c = p->state;
	const struct call_type *type = calls_type(&c->calls, event);
	const struct syscall *call;
	if (UNLIKELY(!type->is_call))
		return descriptors_take(&c->descriptors, event);
	TRY(calls_identify(&c->calls, event, &call));
	if (!call || call->effect == CALL_ENDS)
		return 0;

	struct subject subject = subject_of(event);
	subject.derived = p->derived;
	subject.name = p->derived[DERIVED_NAME] = call->name;
	p->derived[DERIVED_DIRECTION] = call->effect == CALL_READS    ? value_string("read")
					: call->effect == CALL_WRITES ? value_string("write")
								      : VALUE_ABSENT;
	if (type->side == PAIR_BEGIN) {
		subject.known = AT_BEGIN;
		subject.later = AT_END;
		if (p->wanted & DERIVED(PATH))
			TRY(descriptors_enter(&c->descriptors, call, event,
					      &p->derived[DERIVED_PATH]));
	} else {
		struct kerf_value ret = event_value(event, type->ret);
		if (call->effect == CALL_FORKS && value_is_integer(&ret) && !ret.i)
			return 0;
		subject.known = AT_END | DERIVED(NAME) | DERIVED(DIRECTION);
		describe_exit(p, call, ret);
		if (p->wanted & DERIVED(PATH))
			TRY(descriptors_exit(&c->descriptors, call, event));
	}

	/* An exec gives its thread the process's id. */
	bool is_exec = call->effect == CALL_EXECUTES && subject.origin.pid != KERF_UNKNOWN;
	uint64_t key = is_exec ? 0 : call->number + 1;
	return pairs_mark(p, type->side, (struct pair_key){ key * UINT64_C(0x9e3779b1), key << 32 },
			  is_exec ? IN_PROCESS : IN_THREAD, &subject);
}

static bool role(const struct pairs *p, const struct kerf_type *type, struct pair_role *ret)
{
	const struct call_type *own = &((struct calling *)p->state)->calls.types[type->id];
	const struct syscall *call = own->call;
	ret->side = own->side;
	if (call && (call->effect < CALL_FORKS || call->effect > CALL_ENDS)) {
		ret->identity = call->number + 1;
		ret->name = call->name;
	}
	return own->is_call && !own->is_old;
}

static int follow(struct pairs *p, struct process *process, enum process_change change,
		  const struct run *event UNUSED)
{
	struct calling *c = p->state;
	return p->wanted & DERIVED(PATH) && c->descriptors.calls
		       ? descriptors_follow(&c->descriptors, process, change)
		       : 0;
}

static void forget(struct pairs *p, const struct gap *gap)
{
	descriptors_forget(&((struct calling *)p->state)->descriptors, gap);
}

const struct builtin_pair syscall_pair = {
	.name = "syscall",
	.absence = "record with -e syscall",
	.fields = AT_BEGIN | AT_END,
	.stands_alone = true,
	.lasting_fields = DERIVED(PATH),
	.begins_with = calls_begin_with,
	.state_bytes = sizeof(struct calling),
	.free_state = calling_free,
	.bind = bind,
	.event = take,
	.role = role,
	.process = follow,
	.gap = forget,
};
