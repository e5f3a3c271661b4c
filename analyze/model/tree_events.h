/* The events that a tree is built from, for the files that build it. */
#pragma once

#include "analyze/model/counter_reads.h"
#include "analyze/model/tree.h"

enum tree_event {
	EVENT_NONE,
	EVENT_EXEC,
	EVENT_EXIT,
	EVENT_PRESENT,
	EVENT_VANISHED,
	EVENT_SAMPLE,
	EVENT_SWEEP,
	EVENT_COUNTER,
	EVENT_FORK,
	EVENT_THREAD_PRESENT,
	EVENT_THREAD_ENDED,
	EVENT_KINDS
};

/* The fields of all those events. They follow the parts of usage. */
enum tree_field {
	FIELD_EXIT_CODE = USAGE_PARTS,
	FIELD_SIGNAL,
	FIELD_RSS,
	FIELD_ARGV_CUT,
	FIELD_PARENT_PID,
	FIELD_STARTED,
	FIELD_REASON,
	FIELD_PROCESSES,
	FIELD_DURATION,
	FIELD_CHILD_PID,
	FIELD_CHILD_TID,
	FIELD_COMM,
	FIELD_KINDS
};

struct tree_reading {
	struct replay *replay;
	struct consumer consumer;
	struct tree_plan {
		enum tree_event event;
		int fields[FIELD_KINDS];
		struct counter_plan counter;
	} * plans; /* by type id */
	size_t plan_capacity;

	/* The last two sweeps of the sampler over processes, the latest first; or TIME_UNKNOWN. */
	int64_t sweeps_ns[2], sweep_end_ns;
	struct slots threads;	    /* the living, by their process's id and their tid */
	struct slots counts_before; /* the reads that a part starts with */
	bool is_selection;
};

static inline const struct tree_plan *event_plan(const struct tree *tree, const struct run *event)
{
	return &tree->reading->plans[event->group->type->id];
}

static inline struct kerf_value event_field(const struct tree *tree, const struct run *event,
					    int field)
{
	return group_value(event->group, event_plan(tree, event)->fields[field], event->event);
}

/* -1 for unknown. */
static inline int64_t event_number(const struct tree *tree, const struct run *event, int field)
{
	struct kerf_value value = event_field(tree, event, field);
	int64_t number = value_integer(&value, -1);
	return MAX(number, -1);
}

/* Makes them if the node has none yet. NULL when memory ran out. */
struct tree_details *tree_details(struct tree *tree, struct tree_node *node);

/* Each takes one event of a process. */
int tree_take_present(struct tree *tree, struct tree_node *node, const struct run *event);
int tree_take_exit(struct tree *tree, struct tree_node *node, const struct run *event);
int tree_take_sample(struct tree *tree, struct tree_node *node, const struct run *event);
/* node is NULL for a count of the whole workload, or of a CPU. */
int tree_take_counter(struct tree *tree, struct tree_node *node, const struct run *event);
int tree_take_thread(struct tree *tree, struct tree_node *node, const struct run *event);
void tree_take_sweep(struct tree *tree, const struct run *event);
/* The same for what a part starts with. */
int tree_recall_process(struct tree *tree, struct tree_node *node, const struct process *process);
void tree_recall_sample(struct tree *tree, struct tree_node *node, const struct run *event);
int tree_recall_counter(struct tree *tree, struct tree_node *node, const struct run *event);
/* For a process that is over without an exit, or outlives the trace. */
int tree_settle_usage(struct tree *tree, struct tree_node *node);

/* Notes a process's new image. Then the state has it without the argv, which takes most room. */
int tree_take_image(struct tree *tree, struct tree_node *node, struct process *process,
		    int64_t time_ns, bool argv_cut, struct kerf_err *err);
int tree_keep_given(struct tree *tree, const struct tree_node *command,
		    const struct replay *replay);
int tree_name_users(struct tree *tree, const struct replay *replay);
