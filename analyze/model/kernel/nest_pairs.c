/* The pairs function, irq, softirq and irqsoff. */
#include "analyze/model/kernel/nests.h"

static enum nest_kind kind_of(const struct builtin_pair *pair)
{
	return pair == &function_pair  ? NEST_FUNCTION
	       : pair == &irq_pair     ? NEST_IRQ
	       : pair == &softirq_pair ? NEST_SOFTIRQ
				       : NEST_IRQSOFF;
}

static bool begins_with(const struct builtin_pair *pair, const struct kerf_type *type)
{
	enum pair_side side;
	return nests_kind_of(type, &side) == kind_of(pair) && side == PAIR_BEGIN;
}

/* A soft interrupt's own time is without the hard ones within it. */
static int bind(struct pairs *p, const struct kerf_type *type, struct pair_plan *plan UNUSED,
		bool *fields)
{
	struct nests *nests = p->state;
	enum pair_side side;
	enum nest_kind kind = nests_kind_of(type, &side), own = kind_of(p->spec->builtin);
	nests->replay = p->replay;
	return kind == own || (kind == NEST_IRQ && own == NEST_SOFTIRQ)
		       ? nests_bind(nests, type, fields)
		       : 0;
}

static struct pair_key key_of(const struct nest_frame *frame)
{
	return (struct pair_key){ hash_word(0, frame->number), 0 };
}

static int take(struct pairs *p, const struct pair_plan *plan UNUSED, const struct run *event)
{
	struct nest_step step;
	struct subject subject = subject_of(event);
	enum nest_kind own = kind_of(p->spec->builtin);
	enum pair_reach reach = own == NEST_FUNCTION ? IN_THREAD : IN_TRACE;
	TRY(nests_take(p->state, event, &step));
	for (size_t i = step.skipped_count; i--;)
		TRY(pairs_drop(p, key_of(&step.skipped[i]), reach, &subject.origin, true));
	if (step.kind != own)
		return 0;

	int64_t self_ns = subject.time_ns - step.frame.begin_ns - step.frame.inner_ns;
	subject.name = p->derived[DERIVED_NAME] = step.name;
	p->derived[DERIVED_SELF] = value_if_known(step.frame.number ? MAX(self_ns, 0) : -1);
	subject.derived = p->derived;
	subject.known = DERIVED(NAME) | (step.side == PAIR_END ? DERIVED(SELF) : 0);
	subject.later = step.side == PAIR_BEGIN ? DERIVED(SELF) : 0;
	return pairs_mark(p, step.side, key_of(&step.frame), reach, &subject);
}

static void forget(struct pairs *p, const struct gap *gap)
{
	if (gap->pid == KERF_UNKNOWN)
		nests_forget(p->state);
}

static void free_state(void *state)
{
	nests_free(state);
}

#define OF_NESTS                                                                     \
	.fields = DERIVED(NAME) | DERIVED(SELF), .begins_with = begins_with,         \
	.state_bytes = sizeof(struct nests), .free_state = free_state, .bind = bind, \
	.event = take, .gap = forget

const struct builtin_pair function_pair = {
	"function", "record with -e uprobe:PATH:SYMBOL, kprobe:SYMBOL or function:GLOB", OF_NESTS
};
const struct builtin_pair irq_pair = { "irq", "record with -e irq", OF_NESTS };
const struct builtin_pair softirq_pair = { "softirq", "record with -e irq", OF_NESTS };
const struct builtin_pair irqsoff_pair = { "irqsoff", "record with -e irqsoff", OF_NESTS };
