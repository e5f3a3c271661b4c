#include "analyze/model/sums.h"

#include <stdlib.h>

struct sum sum_of(const struct tree_node *node)
{
	struct sum sum = { .failed = node_failed(node) };
	for (int i = 0; i < USAGE_PARTS; i++) {
		sum.usage[i] = node->usage[i];
		sum.partial |= (node->usage[i] < 0) << i;
	}
	sum.usage[USAGE_MAX_RSS] = node_memory_bytes(node);
	return sum;
}

void sum_add(struct sum *sum, const struct sum *more)
{
	for (int i = 0; i < USAGE_PARTS; i++) {
		int64_t a = sum->usage[i], b = more->usage[i];
		sum->usage[i] = i == USAGE_MAX_RSS || a < 0 || b < 0 ? MAX(a, b) : amount_add(a, b);
	}
	sum->failed += more->failed;
	sum->partial |= more->partial;
}

void crowd_add(struct crowd *crowd, const struct tree_node *node)
{
	struct sum own = sum_of(node);
	sum_add(&crowd->own, &own);
	crowd->count++;
	crowd->running += node->fate == FATE_RUNNING;
	crowd->unended += node->fate == FATE_LOST || node->fate == FATE_UNKNOWN;
	crowd->first_ns = MIN(crowd->first_ns, node->first_ns);
	crowd->last_ns = MAX(crowd->last_ns, node->last_ns);
	crowd->seen_ns = amount_add(crowd->seen_ns, node_seen_ns(node));
}

struct sum *sums_of_subtrees(const struct tree *tree)
{
	struct sum *sums = calloc(tree->count + 1, sizeof(*sums));
	for (uint32_t place = (uint32_t)tree->count; sums && place--;) {
		sums[place] = sum_of(tree->nodes[place]);
		TREE_FOR_CHILDREN (child, tree, place)
			sum_add(&sums[place], &sums[child]);
	}
	return sums;
}
