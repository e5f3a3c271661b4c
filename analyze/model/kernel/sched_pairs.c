/* The pairs runq and oncpu. */
#include "analyze/model/kernel/schedule.h"

#define WAIT_BEGIN (DERIVED(NAME) | DERIVED(CAUSE) | DERIVED(WAKER) | DERIVED(WAKER_TID))
#define WAIT_END (DERIVED(HOLDER) | DERIVED(HOLDER_TID))

static struct pair_key key_of(const struct sched_thread *thread)
{
	return (struct pair_key){ hash_word(0, (uint32_t)thread->name.tid), 0 };
}

/* A thread's last turn ends after its process has, so it belongs to none. */
static int mark(struct pairs *p, const struct sched_thread *thread, enum pair_side side,
		uint32_t known, uint32_t later, const struct run *event)
{
	struct subject subject = subject_of(event);
	subject.origin = (struct kerf_origin){ thread->pid, thread->name.tid, thread->cpu };
	subject.process = thread->process;
	subject.name = p->derived[DERIVED_NAME] = thread_name_value(&thread->name);
	subject.derived = p->derived;
	subject.known = known | DERIVED(NAME);
	subject.later = later;
	return pairs_mark(p, side, key_of(thread), IN_TRACE, &subject);
}

static void put_thread(struct pairs *p, enum derived name, const struct thread_name *thread)
{
	p->derived[name] = thread_name_value(thread);
	p->derived[name + 1] = value_if_known(thread ? thread->tid : KERF_UNKNOWN);
}

static int change_runq(void *context, const struct sched_thread *thread, enum thread_state before,
		       const struct run *event)
{
	struct pairs *p = context;
	if (thread->state == THREAD_RUNNING) {
		bool is_told = before == THREAD_WAITING && p->wanted & WAIT_END;
		put_thread(p, DERIVED_HOLDER,
			   is_told ? schedule_holder(p->state, thread->cpu, thread->since_ns)
				   : NULL);
		return mark(p, thread, PAIR_END, WAIT_END, 0, event);
	}

	/* It was woken while it ran, or else the trace lacks the switch to it. */
	if (before == THREAD_WAITING)
		TRY(pairs_drop(p, key_of(thread), IN_TRACE, NULL, !thread->may_run));
	if (thread->state != THREAD_WAITING)
		return 0;
	p->derived[DERIVED_CAUSE] = value_string(thread->cause);
	put_thread(p, DERIVED_WAKER, &thread->waker);
	return mark(p, thread, PAIR_BEGIN, WAIT_BEGIN, WAIT_END, event);
}

static int change_oncpu(void *context, const struct sched_thread *thread, enum thread_state before,
			const struct run *event)
{
	struct pairs *p = context;
	if (thread->state == THREAD_RUNNING && before == THREAD_RUNNING)
		TRY(pairs_drop(p, key_of(thread), IN_TRACE, NULL, true));
	if (thread->state == THREAD_RUNNING)
		return mark(p, thread, PAIR_BEGIN, 0, DERIVED(STATE), event);
	p->derived[DERIVED_STATE] = value_text(&thread->letter, 1);
	return schedule_is_switch(p->state, event)
		       ? mark(p, thread, PAIR_END, DERIVED(STATE), 0, event)
		       : 0;
}

/* The rest of the turn is the new program's. */
static int split_oncpu(void *context, const struct sched_thread *thread, const struct run *event)
{
	struct pairs *p = context;
	p->derived[DERIVED_STATE] = VALUE_ABSENT;
	TRY(mark(p, thread, PAIR_END, DERIVED(STATE), 0, event));
	return mark(p, thread, PAIR_BEGIN, 0, DERIVED(STATE), event);
}

static int bind(struct pairs *p, const struct kerf_type *type, struct pair_plan *plan UNUSED,
		bool *fields)
{
	struct schedule *s = p->state;
	s->replay = p->replay;
	s->changed = p->spec->builtin == &runq_pair ? change_runq : change_oncpu;
	s->executed = p->spec->builtin == &runq_pair ? NULL : split_oncpu;
	s->context = p;
	return schedule_bind(s, type, fields);
}

static int take(struct pairs *p, const struct pair_plan *plan UNUSED, const struct run *event)
{
	return schedule_take(p->state, event);
}

static void forget(struct pairs *p, const struct gap *gap UNUSED)
{
	schedule_forget(p->state);
}

static void free_state(void *state)
{
	schedule_free(state);
}

static bool begins_with(const struct builtin_pair *pair UNUSED, const struct kerf_type *type)
{
	return !strcmp(event_name(type), "sched_switch");
}

#define OF_SCHEDULE                                                                     \
	.absence = "record with -e sched", .begins_with = begins_with,                  \
	.state_bytes = sizeof(struct schedule), .free_state = free_state, .bind = bind, \
	.event = take, .gap = forget

const struct builtin_pair runq_pair = { "runq", .fields = WAIT_BEGIN | WAIT_END, OF_SCHEDULE };
const struct builtin_pair oncpu_pair = { "oncpu", .fields = DERIVED(NAME) | DERIVED(STATE),
					 OF_SCHEDULE };
