/* Things that run within each other: a thread's functions, and a CPU's interrupts. */
#pragma once

#include "analyze/model/kernel/kinds.h"

enum nest_kind {
	NEST_NONE,
	NEST_FUNCTION,
	NEST_IRQ,
	NEST_SOFTIRQ,
	NEST_IRQSOFF
};

struct nest_frame {
	enum nest_kind kind;
	uint64_t identity; /* which its end has too */
	uint64_t number;   /* among all, from 1 */
	uint64_t address;  /* on its stack; 0 for unknown */
	int64_t begin_ns, inner_ns;
};

/* What an event does. It is valid until the next. */
struct nest_step {
	enum nest_kind kind;
	enum pair_side side;
	struct kerf_value name;
	size_t depth;			  /* of the frames around it */
	struct nest_frame frame;	  /* its number is 0 for an end without a begin */
	const struct nest_frame *skipped; /* those that will never end, as after a longjmp */
	size_t skipped_count;
};

/* Starts as { 0 }, but for the replay. */
struct nests {
	struct replay *replay;
	struct nest_plan *plans; /* by type id */
	size_t plan_capacity;
	struct slots stacks;
	struct nest_stack *emptied;
	uint64_t begun, open;
	struct buffer label, left;
};

void nests_free(struct nests *nests);
/* What a type begins or ends. */
enum nest_kind nests_kind_of(const struct kerf_type *type, enum pair_side *ret_side);
/* For a type that has a kind. */
int nests_bind(struct nests *nests, const struct kerf_type *type, bool *fields);
int nests_take(struct nests *nests, const struct run *event, struct nest_step *ret);
/* After a loss, no frame is known. */
void nests_forget(struct nests *nests);
