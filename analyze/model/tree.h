/* Every process of a trace, with what it used. */
#pragma once

#include "analyze/model/replay.h"

/* Named as the fields of proc:exit. */
enum usage_part {
	USAGE_EXIT_CODE,
	USAGE_SIGNAL,
	USAGE_MAX_RSS,
	USAGE_CPU, /* from here on, a process that has not ended has those of its last sample */
	USAGE_USER,
	USAGE_SYSTEM,
	USAGE_RUNQ,
	USAGE_READ,
	USAGE_WRITE,
	USAGE_PARTS,
};

struct tree_counter {
	struct kerf_value name;
	int64_t count; /* -1 where it never ran */
	bool estimated, user_only;
	struct tree_counter *next;
};

struct tree_node {
	struct process *process;
	int64_t end_ns;		    /* or TIME_UNKNOWN */
	int64_t usage[USAGE_PARTS]; /* -1 for unknown */
	struct tree_counter *counters;
	bool has_executed; /* else its image is its parent's */
	bool selected;
	struct tree_node *first, *last, *next, *above; /* among the selected */
};

struct tree {
	/* Called once for each process, at its end or the trace's; NULL selects all. */
	int (*select)(void *context, const struct tree_node *node, const struct run *exit);
	void *context;

	struct tree_node **nodes; /* in the order of their starts */
	size_t count, capacity;
	struct tree_node top; /* above those that have no selected ancestor */

	struct replay *replay;
	struct consumer consumer;
	struct tree_plan *plans; /* by type id */
	size_t plan_capacity;
	struct slots names;
	struct arena arena;
};

/* tree has its first two fields set, and the others zero. It is whole after the replay has run. */
void tree_attach(struct tree *tree, struct replay *replay);
void tree_free(struct tree *tree);
