/*
 * Every process of a trace, with what it used during the recording.
 *
 * A trace can have millions, so a node is small, and what few processes have is kept apart.
 */
#pragma once

#include "analyze/model/bulk.h"
#include "analyze/model/replay.h"

#define TREE_MAX_COUNTERS 64
/* As a place among the nodes. */
#define TREE_NONE UINT32_MAX

/* Named as the fields of proc:exit. */
enum usage_part {
	USAGE_CPU,
	USAGE_RUNQ,
	USAGE_READ,
	USAGE_WRITE,
	USAGE_USER,
	USAGE_SYSTEM,
	USAGE_MAX_RSS, /* a peak; those before it are running totals */
	USAGE_PARTS,
};
/* The first parts, which are also kept for threads and for samples. */
#define USAGE_BASICS USAGE_USER

/* What many execs share: an image without its argv. */
struct tree_program {
	struct process_image image;
	struct kerf_value user; /* the name of its uid, or else the uid */
	uint32_t name;		/* the same number, from 1, for all with one comm */
};

struct tree_exec {
	const struct tree_exec *earlier; /* of the same process */
	struct tree_program *program;
	int64_t time_ns; /* TIME_UNKNOWN where the exec itself was not seen */
	uint32_t argv_bytes;
	bool has_argv, argv_cut;
	char argv[]; /* for tree_argv() */
};

struct tree_thread {
	struct tree_thread *next;
	int32_t tid;
	struct kerf_value comm;
	int64_t start_ns, end_ns;     /* or TIME_UNKNOWN */
	int64_t usage[USAGE_BASICS];  /* -1 for unknown */
	int64_t before[USAGE_BASICS]; /* what it had used when the recorder met it */
};

/* A process's usage grew to this between two times, and had stood still since the sample before. */
struct tree_sample {
	int64_t since_ns, time_ns;
	int64_t usage[USAGE_BASICS];
};

struct tree_details {
	int64_t started_ns;	       /* of one that was present; or TIME_UNKNOWN */
	int64_t before[USAGE_MAX_RSS]; /* what that one had used; -1 for unknown */
	bool has_birth;		       /* of one that is recalled: as replay_has_birth() */
	int64_t sampled_rss_bytes;     /* the largest, or -1 */
	struct kerf_value lost_reason;
	struct tree_thread *threads, *last_thread; /* all but its first */
	struct tree_sample *samples;
	size_t sample_count, sample_capacity;
	struct tree_details *next;
};

struct tree_count {
	int64_t count; /* -1 where the counter never ran */
	bool is_read, estimated, user_only;
} __attribute__((packed));

enum fate {
	FATE_RUNNING, /* at the trace's end; its figures are those of its last sample */
	FATE_EXITED,
	FATE_LOST,    /* the recorder lost sight of it */
	FATE_UNKNOWN, /* it is gone, but the trace lacks its end */
};

struct tree_node {
	int64_t first_ns, last_ns;    /* the part of its life that the trace saw */
	int64_t usage[USAGE_PARTS];   /* -1 for unknown */
	const struct tree_exec *exec; /* the last; NULL where none is known */
	struct tree_details *details; /* may be NULL */
	struct tree_count *counts;    /* by the place of the counter's name */
	uint32_t id, parent_id;	      /* 0 for no parent */
	uint32_t above;		      /* the place of its nearest selected ancestor, or TREE_NONE */
	uint32_t size;		      /* it and its selected descendants, which follow it */
	uint32_t group;		      /* for the selector */
	int32_t pid, exit_code;	      /* -1 for unknown */
	int16_t signal;
	uint8_t counter_count : 7;
	bool cpu_estimated : 1; /* see tree_estimate_cpu() */
	uint8_t fate : 2;
	bool start_seen : 1;
	bool has_executed : 1; /* else its exec is its parent's */
	bool was_present : 1;  /* it was running when the recorder met it */
	bool is_recalled : 1;  /* or when the part began that this trace is */
	bool parent_unknown : 1;
	bool is_command : 1;
	bool selected : 1;
};

/* Starts as { 0 }, but for what is asked for. */
struct tree {
	/* Called once for each process, at its end or the trace's; NULL selects all. */
	int (*select)(void *context, struct tree_node *node, const struct process *process,
		      const struct run *exit);
	void *context;
	bool keeps_threads, keeps_samples;
	int64_t from_ns, to_ns; /* the time that samples are kept for */

	/* The selected: each before its descendants, and siblings in the order of their starts. */
	struct tree_node **nodes;
	size_t count, capacity;
	size_t seen_count;		      /* selected or not */
	uint32_t command;		      /* its place, or TREE_NONE */
	const struct tree_node *command_node; /* selected or not; NULL if there is none */
	int64_t first_ns, last_ns;

	struct tree_counter {
		struct kerf_value name;
		const char *text, *unit; /* safe for a terminal; the second may be NULL */
		double scale;		 /* what a count is worth in the unit */
	} counters[TREE_MAX_COUNTERS];
	bool counters_were_asked; /* with -c */
	struct slots cpu_counts;  /* for each CPU that has any: TREE_MAX_COUNTERS of them */
	size_t counter_count;
	int task_clock;					      /* the place of that counter, or -1 */
	struct tree_count workload_counts[TREE_MAX_COUNTERS]; /* of all processes together */
	int64_t workload_cpu_ns;			      /* by such a task clock, or -1 */
	uint32_t name_count; /* one above the largest name of a program */
	struct kerf_value engine;
	int64_t cpus;		       /* that the workload may use; -1 for unknown */
	struct lost lost;	       /* events of processes */
	int64_t recorder_pid;	       /* -1 for unknown */
	const struct tree_exec *given; /* the command as it was given; NULL if there is none */
	bool misses_processes;	       /* without an engine, any may have had unseen children */
	bool misses_children;	       /* and nothing looked for any but the command */

	struct tree_reading *reading;
	struct tree_details *details;
	struct slots programs, names;
	struct kerf_value *words;
	size_t word_capacity;
	struct bulk node_memory; /* apart, so that a walk over the nodes reads nothing else */
	struct bulk memory;	 /* of execs and counts */
	struct arena arena;
};

/* Attach it, run the replay, close that, and then arrange the tree, which makes it whole. */
int tree_attach(struct tree *tree, struct replay *replay);
int tree_arrange(struct tree *tree, struct kerf_err *err);
void tree_free(struct tree *tree);

/* Gives those whose CPU time is unknown that of their task clock. */
void tree_estimate_cpu(struct tree *tree);
/*
 * Makes each process's exec the image in which it spent most of its own time, and forgets the later
 * ones. That may be the image that it had from its parent.
 */
void tree_keep_main_execs(struct tree *tree);
/* How much of a stretch of time a process had no selected child. */
int64_t tree_childless_ns(const struct tree *tree, uint32_t place, int64_t from_ns, int64_t to_ns);
/* That of its field in proc:exit. */
const char *tree_usage_name(enum usage_part part);

/* exec may be NULL. The value is valid until the next call on this tree. */
struct kerf_value tree_argv(const struct tree *tree, const struct tree_exec *exec);

/* The execs before this one, the first of them first. Free it. NULL when memory ran out. */
const struct tree_exec **tree_list_earlier(const struct tree_exec *exec, size_t *ret_count);

/* Any part but the argv. exec may be NULL. */
static inline struct kerf_value exec_part(const struct tree_exec *exec, enum image_part part)
{
	return exec ? exec->program->image.parts[part] : VALUE_ABSENT;
}

/* The exec that was in force at a time: this one, or one before it. exec may be NULL. */
static inline const struct tree_exec *exec_at(const struct tree_exec *exec, int64_t time_ns)
{
	while (exec && exec->earlier && exec->time_ns > time_ns)
		exec = exec->earlier;
	return exec;
}

/* False also where one is not known in full. */
static inline bool exec_same_argv(const struct tree_exec *a, const struct tree_exec *b)
{
	return a->has_argv && b->has_argv && !a->argv_cut && !b->argv_cut &&
	       a->argv_bytes == b->argv_bytes && !memcmp(a->argv, b->argv, a->argv_bytes);
}

/* Equal for processes with one comm; 0 where that is unknown. */
static inline uint32_t node_name(const struct tree_node *node)
{
	return node->exec ? node->exec->program->name : 0;
}

static inline bool node_failed(const struct tree_node *node)
{
	return node->exit_code > 0 || node->signal > 0;
}

/* It may have gone on unseen, so its figures are lower bounds. */
static inline bool node_is_unended(const struct tree_node *node)
{
	return node->fate == FATE_LOST || node->fate == FATE_UNKNOWN;
}

/* -1 for unknown. */
static inline int64_t node_task_clock_ns(const struct tree *tree, const struct tree_node *node)
{
	int place = tree->task_clock;
	return place >= 0 && place < node->counter_count && node->counts[place].is_read
		       ? node->counts[place].count
		       : -1;
}

/* Negative for one that started before the recording; or TIME_UNKNOWN. */
static inline int64_t node_start_ns(const struct tree_node *node)
{
	if (node->start_seen)
		return node->first_ns;
	return node->details ? node->details->started_ns : TIME_UNKNOWN;
}

static inline int64_t node_end_ns(const struct tree_node *node)
{
	return node->fate == FATE_EXITED ? node->last_ns : TIME_UNKNOWN;
}

static inline int64_t node_seen_ns(const struct tree_node *node)
{
	return node->last_ns - node->first_ns;
}

/* The time of its last kept sample, or else its first. */
static inline int64_t node_sampled_ns(const struct tree_node *node)
{
	const struct tree_details *d = node->details;
	return d && d->sample_count ? d->samples[d->sample_count - 1].time_ns : node->first_ns;
}

/* Its peak memory, or failing that the largest that was sampled; -1 for unknown. */
static inline int64_t node_memory_bytes(const struct tree_node *node)
{
	bool is_sampled = node->usage[USAGE_MAX_RSS] < 0 && node->details;
	return is_sampled ? node->details->sampled_rss_bytes : node->usage[USAGE_MAX_RSS];
}

/* Steps through the places of a node's children, or with TREE_NONE those of the roots. */
/* NOLINTBEGIN(bugprone-macro-parentheses): child is being declared */
#define TREE_FOR_CHILDREN(child, tree, place)                                         \
	for (uint32_t child = (place) + 1, end_of_##child = tree_end_of(tree, place); \
	     child < end_of_##child; child += (tree)->nodes[child]->size)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The place after the last descendant. */
static inline uint32_t tree_end_of(const struct tree *tree, uint32_t place)
{
	return place == TREE_NONE ? (uint32_t)tree->count : place + tree->nodes[place]->size;
}
