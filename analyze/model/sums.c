#include "analyze/model/sums.h"

#include <stdlib.h>

static int64_t combine(enum usage_part part, int64_t a, int64_t b)
{
	return part == USAGE_MAX_RSS ? MAX(a, b) : amount_add_known(a, b);
}

static void sum_add_process(struct sum *sum, const struct tree_node *node)
{
	for (int i = 0; i < USAGE_PARTS; i++) {
		int64_t own = i == USAGE_MAX_RSS ? node_memory_bytes(node) : node->usage[i];
		sum->usage[i] = combine(i, sum->usage[i], own);
		sum->partial |= (node->usage[i] < 0 || node_is_unended(node)) << i;
	}
	sum->failed += node_failed(node);
	sum->cpu_estimated |= node->cpu_estimated;
}

void sum_add(struct sum *sum, const struct sum *more)
{
	for (int i = 0; i < USAGE_PARTS; i++)
		sum->usage[i] = combine(i, sum->usage[i], more->usage[i]);
	sum->failed += more->failed;
	sum->partial |= more->partial;
	sum->cpu_estimated |= more->cpu_estimated;
}

void crowd_add(struct crowd *crowd, const struct tree_node *node)
{
	sum_add_process(&crowd->own, node);
	crowd->count++;
	crowd->running += node->fate == FATE_RUNNING;
	crowd->unended += node_is_unended(node);
	crowd->first_ns = MIN(crowd->first_ns, node->first_ns);
	crowd->last_ns = MAX(crowd->last_ns, node->last_ns);
	crowd->seen_ns = amount_add(crowd->seen_ns, node_seen_ns(node));
}

struct sum *sums_of_subtrees(const struct tree *tree)
{
	struct sum *sums = calloc(tree->count + 1, sizeof(*sums));
	for (uint32_t place = (uint32_t)tree->count; sums && place--;) {
		sums[place] = SUM_EMPTY;
		sums[place].partial = tree->misses_processes ? UINT8_MAX : 0;
		sum_add_process(&sums[place], tree->nodes[place]);
		TREE_FOR_CHILDREN (child, tree, place)
			sum_add(&sums[place], &sums[child]);
	}
	return sums;
}
