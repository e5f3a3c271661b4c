/* Stacks for a page: one tree of functions, and what each node's samples weigh in each cell. */
#pragma once

#include "analyze/commands/code_notes.h"
#include "analyze/compare/lexicon.h"
#include "analyze/query/profile.h"

#define FLAMES_HOTTEST 12

/* Starts as { 0 }, but for the code's paths. */
struct flames {
	struct code code;
	struct lexicon names;
	struct flame_node { /* counted from 1; a root is named for what was sampled on */
		uint32_t parent, name;
		const char *object; /* of a root, its unit */
		uint64_t self;
		bool is_named;
	} * nodes;
	size_t count, capacity;
	struct slots by_parent;
	bool is_cut; /* some stacks lack their inner frames */

	struct flame_cell {
		uint32_t node;
		int32_t slice, pid;
		struct weighed own;
	} * cells;
	size_t cell_count, cell_capacity;
	struct slots by_place;
	int64_t origin_ns, slice_ns; /* with a slice_ns of 0, all are in this one: */
	int32_t slice;
	bool by_pid;
};

void flames_free(struct flames *flames);
/* Adds the one trace of a call. */
int flames_read(struct flames *flames, struct call *call);
/* The same, by process and by as many slices of time as there is room for. */
int flames_read_in_time(struct flames *flames, struct call *call);
void flames_put(const struct flames *flames, struct buffer *out);
/* The names of the functions with the most samples of their own. Gives how many. */
size_t flames_find_hottest(const struct flames *flames, const char *ret[FLAMES_HOTTEST]);
