#include "analyze/model/kernel/nests.h"

#include <fnmatch.h>

#include "format/cleanup.h"
#include "format/labels.h"

/* An end looks for its begin among so many frames. */
#define MOST_SKIPPED 4096

struct nest_plan {
	enum nest_kind kind;
	enum pair_side side;
	struct kerf_value name; /* absent where a field has it */
	int name_field;
	int keys[2]; /* a begin and its end agree in these */
};

struct nest_stack {
	uint64_t hash;
	struct nest_frame *frames;
	size_t count, capacity;
};

static const struct {
	enum nest_kind kind;
	const char *globs[2];
} spellings[] = {
	{ NEST_FUNCTION, { "funcgraph_entry", "funcgraph_exit" } },
	{ NEST_FUNCTION, { "func_entry", "func_exit" } },
	{ NEST_IRQ, { "irq_handler_entry", "irq_handler_exit" } },
	{ NEST_IRQ, { "ipi_entry", "ipi_exit" } },
	{ NEST_IRQ, { "x86_irq_vectors_*_entry", "x86_irq_vectors_*_exit" } },
	{ NEST_SOFTIRQ, { "?(irq_)softirq_entry", "?(irq_)softirq_exit" } },
	{ NEST_IRQSOFF, { "?(preemptirq_)irq_disable", "?(preemptirq_)irq_enable" } },
};

/* For a trace that has only their numbers. */
static const char *const softirqs[] = { "HI",	    "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
					"IRQ_POLL", "TASKLET", "SCHED",	 "HRTIMER", "RCU" };

static void stack_free(struct nest_stack *stack)
{
	if (stack)
		free(stack->frames);
	free(stack);
}

void nests_forget(struct nests *n)
{
	size_t at = 0;
	for (struct nest_stack *stack; (stack = slots_next(&n->stacks, &at));)
		stack_free(stack);
	slots_clear(&n->stacks);
	n->open = 0;
}

void nests_free(struct nests *n)
{
	nests_forget(n);
	stack_free(n->emptied);
	slots_free(&n->stacks);
	buffer_free(&n->label);
	buffer_free(&n->left);
	free(n->plans);
}

enum nest_kind nests_kind_of(const struct kerf_type *type, enum pair_side *ret_side)
{
	static const char *const roles[] = { "enters", "leaves" };
	static const char *const vectors[] = { "irq_vectors:*_entry", "irq_vectors:*_exit" };
	for (*ret_side = PAIR_BEGIN; *ret_side <= PAIR_END; (*ret_side)++) {
		if (type_attribute(type, roles[*ret_side]))
			return NEST_FUNCTION;
		if (fnmatch(vectors[*ret_side], type->name, 0) == 0)
			return NEST_IRQ;
		for (size_t i = 0; i < COUNT_OF(spellings); i++)
			if (fnmatch(spellings[i].globs[*ret_side], event_name(type),
				    FNM_EXTMATCH) == 0)
				return spellings[i].kind;
	}
	return NEST_NONE;
}

int nests_bind(struct nests *n, const struct kerf_type *type, bool *fields)
{
	struct nest_plan plan = { .name_field = -1, .keys = { -1, -1 } };
	plan.kind = nests_kind_of(type, &plan.side);
	const char *own = type_attribute(type, plan.side ? "leaves" : "enters"),
		   *name = event_name(type);
	if (!ARRAY_RESERVE(n->plans, n->plan_capacity, type->id + 1))
		return kerf_no_memory(n->replay->err);
	if (own && *own)
		plan.name = value_string(own);
	else if (plan.kind == NEST_IRQ && type_field(type, "vector") >= 0)
		plan.name = value_text(name, (size_t)(strrchr(name, '_') - name));
	else
		plan.name_field = bind_field(type, "name reason vec func irq addr", fields);
	if (plan.kind != NEST_IRQSOFF) {
		plan.keys[0] = bind_field(type, "func irq vec reason addr", fields);
		plan.keys[1] = bind_field(type, "frame depth", fields);
	}
	n->plans[type->id] = plan;
	return 1;
}

/* Each CPU has an idle thread of its own, and all have the id 0. */
static uint64_t stack_hash(enum nest_kind kind, const struct kerf_origin *origin)
{
	if (kind == NEST_FUNCTION && origin->tid > 0)
		return hash_word(0, (uint64_t)(uint32_t)origin->pid << 32 | (uint32_t)origin->tid);
	return hash_word(kind == NEST_SOFTIRQ ? NEST_IRQ : kind,
			 (uint64_t)(uint32_t)origin->cpu << 32 | 1u << 31);
}

/*
 * Stacks grow down, so a call from above a frame shows that a longjmp has left it. One at the same
 * address may be a tail call, unless something has been left. False when memory ran out.
 */
static bool drop_left(struct nests *n, struct nest_stack *stack, struct nest_step *step)
{
	uint64_t address = step->frame.address;
	size_t kept = stack->count;
	while (kept && stack->frames[kept - 1].address &&
	       stack->frames[kept - 1].address < address + (kept < stack->count))
		kept--;
	if (kept == stack->count)
		return true;
	n->left.len = 0;
	step->skipped_count = stack->count - kept;
	buffer_add(&n->left, stack->frames + kept, step->skipped_count * sizeof(*stack->frames));
	step->skipped = (const struct nest_frame *)n->left.data;
	n->open -= TAKE(stack->count, kept) - kept;
	return !n->left.failed;
}

static int push(struct nests *n, struct nest_stack *stack, uint64_t hash, struct nest_step *step)
{
	if (!stack) {
		stack = TAKE_PTR(n->emptied) ?: calloc(1, sizeof(*stack));
		if (!stack || !slots_add(&n->stacks, stack->hash = hash, stack)) {
			stack_free(stack);
			return kerf_no_memory(n->replay->err);
		}
	}
	if (!drop_left(n, stack, step))
		return kerf_no_memory(n->replay->err);
	if (n->open == PAIRS_MAX_OPEN)
		return kerf_fail(n->replay->err, E2BIG,
				 "more than %u functions or interrupts have begun and not ended",
				 PAIRS_MAX_OPEN);
	if (!ARRAY_RESERVE(stack->frames, stack->capacity, stack->count + 1))
		return kerf_no_memory(n->replay->err);
	n->open++;
	step->depth = stack->count;
	step->frame.number = ++n->begun;
	stack->frames[stack->count++] = step->frame;
	return 0;
}

static void pop(struct nests *n, struct nest_stack *stack, int64_t time_ns, struct nest_step *step)
{
	size_t own = stack->count, least = own - MIN(own, MOST_SKIPPED);
	while (own > least && stack->frames[own - 1].identity != step->frame.identity)
		own--;
	if (own-- == least)
		return;
	step->frame = stack->frames[own];
	step->depth = own;
	step->skipped = stack->frames + own + 1;
	step->skipped_count = stack->count - own - 1;
	for (size_t i = 0; i < step->skipped_count; i++)
		step->frame.inner_ns += step->skipped[i].inner_ns;
	n->open -= TAKE(stack->count, own) - own;
	if (own) {
		stack->frames[own - 1].inner_ns += time_ns - step->frame.begin_ns;
	} else {
		slots_remove(&n->stacks, stack->hash, stack);
		stack_free(TAKE(n->emptied, stack));
	}
}

static struct kerf_value name_in(struct nests *n, const struct nest_plan *plan,
				 const struct run *event)
{
	struct kerf_value name =
		plan->name_field < 0 ? plan->name : event_value(event, plan->name_field);
	n->label.len = 0;
	if (plan->name_field >= 0 &&
	    labels_put(&n->label, event->group->type, plan->name_field, &name))
		return n->label.failed ? name : value_text(n->label.data, n->label.len);
	if (plan->kind == NEST_SOFTIRQ && value_is_integer(&name) && name.u < COUNT_OF(softirqs))
		return value_string(softirqs[name.u]);
	return name.kind == KERF_ABSENT ? event_value(event, plan->keys[0]) : name;
}

int nests_take(struct nests *n, const struct run *event, struct nest_step *ret)
{
	const struct nest_plan *plan = &n->plans[event->group->type->id];
	uint64_t hash = stack_hash(plan->kind, run_origin(event));
	uint64_t identity = value_hash(plan->kind, &plan->name);
	const struct slot *slot = slots_find(&n->stacks, hash);
	struct nest_stack *stack = slot ? slot->item : NULL;
	for (size_t i = 0; i < COUNT_OF(plan->keys); i++) {
		struct kerf_value key = event_value(event, plan->keys[i]);
		identity = value_hash(identity, &key);
	}
	*ret = (struct nest_step){
		.kind = plan->kind,
		.side = plan->side,
		.name = name_in(n, plan, event),
		.depth = stack ? stack->count : 0,
		.frame = { .kind = plan->kind, .identity = identity, .begin_ns = run_time(event) },
	};
	if (event_value(event, plan->keys[1]).kind == KERF_POINTER)
		ret->frame.address = event_value(event, plan->keys[1]).u;
	if (plan->side == PAIR_BEGIN)
		return push(n, stack, hash, ret);
	if (stack)
		pop(n, stack, run_time(event), ret);
	return 0;
}
