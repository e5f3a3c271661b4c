/* The figures of several processes together. */
#pragma once

#include "analyze/model/tree.h"

struct sum {
	/* Over those that have the figure: the total, or for memory the largest. -1 if none has. */
	int64_t usage[USAGE_PARTS];
	uint32_t failed;
	uint8_t partial; /* a bit for each part that is only a lower bound */
	bool cpu_estimated;
};

#define SUM_EMPTY ((struct sum){ .usage = { [0 ... USAGE_PARTS - 1] = -1 } })

/* Of two amounts that are not negative. It stops at INT64_MAX. */
static inline int64_t amount_add(int64_t a, int64_t b)
{
	return a > INT64_MAX - b ? INT64_MAX : a + b;
}

/* Either may be -1 for unknown, and is then left out. */
static inline int64_t amount_add_known(int64_t a, int64_t b)
{
	return a < 0 || b < 0 ? MAX(a, b) : amount_add(a, b);
}

void sum_add(struct sum *sum, const struct sum *more);

static inline bool sum_is_partial(const struct sum *sum, enum usage_part part)
{
	return sum->usage[part] >= 0 && sum->partial >> part & 1;
}

/* Any processes, such as those of one program. Starts as CROWD_EMPTY. */
struct crowd {
	struct sum own;
	uint32_t count, running, unended;
	int64_t first_ns, last_ns;
	int64_t seen_ns; /* the sum of their lives in the trace */
};

#define CROWD_EMPTY ((struct crowd){ .own = SUM_EMPTY, .first_ns = INT64_MAX })

void crowd_add(struct crowd *crowd, const struct tree_node *node);

/* For each place, the sum of that process and its descendants. NULL when memory ran out. */
struct sum *sums_of_subtrees(const struct tree *tree);
