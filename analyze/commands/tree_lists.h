/* The cells of tree that hold lists. Each is made in an arena; false when memory ran out. */
#pragma once

#include "analyze/model/tree.h"

/* All but the last. */
bool tree_list_execs(const struct tree *tree, const struct tree_node *node, struct arena *arena,
		     struct kerf_value *ret);
bool tree_list_threads(const struct tree_node *node, struct arena *arena, struct kerf_value *ret);

static inline struct kerf_value value_time(int64_t time_ns)
{
	return time_ns == TIME_UNKNOWN ? VALUE_ABSENT : value_signed(time_ns);
}
