/* A profile summed up by function, object or line: as a list, or as a tree of calls. */
#pragma once

#include "analyze/query/profile.h"

/* The parts of a frame that tell rows apart. */
enum {
	BY_OBJECT = 1,
	BY_SYMBOL = 2,
	BY_LINE = 4
};

enum focus {
	FOCUS_NONE,
	FOCUS_CALLERS,
	FOCUS_CALLEES,
	FOCUS_ITSELF
};

/* What a row does not go by is NULL. The texts are the code's, so equal ones have one address. */
struct site {
	const char *symbol, *object, *source;
	int line;
};

/* A root stands for an event and a group, and has no site. */
struct hotspot {
	uint32_t parent, event, group, depth; /* they are counted from 1, and a root's depth is 0 */
	struct site site;
	const struct spot *spot; /* one of those in it */
	bool is_inlined;	 /* wherever it was seen */
	struct weighed self, total;
	size_t last_step;
	uint32_t child, sibling; /* the first and the next, after hotspots_link() */
};

/* Starts with the first five set. */
struct hotspots {
	unsigned by;
	enum frame_depth depth;
	bool is_tree;
	enum focus focus;
	const char *symbol; /* of the focus: a name, or a glob */

	struct hotspot *list;
	size_t count, capacity; /* with list[0], the parent of the roots */
	struct slots by_site;
	uint8_t *matches; /* by the function's number */
	size_t match_capacity;
};

void hotspots_free(struct hotspots *hotspots);
/* With a focus, a root has only the stacks with that symbol, and as its self those that end in it.
 */
int hotspots_sum(struct hotspots *hotspots, struct profile *profile, struct kerf_err *err);

enum hotspot_order {
	ORDER_BY_SELF,
	ORDER_BY_TOTAL,
	ORDER_BY_NAME,
	ORDER_BY_LINE,
};

/* The places of all, in this order within each event. NULL when memory ran out; else free it. */
uint32_t *hotspots_sort(const struct hotspots *hotspots, const struct grouping *grouping,
			enum hotspot_order order);
int hotspots_link(struct hotspots *hotspots, const struct grouping *grouping,
		  enum hotspot_order order, struct kerf_err *err);
/* The next in a walk of the linked tree, which starts at 0 and ends there. */
uint32_t hotspots_next(const struct hotspots *hotspots, uint32_t place, bool enters);
