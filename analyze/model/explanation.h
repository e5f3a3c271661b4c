/* Where a workload's time went: figures and findings, without words. Places are the tree's. */
#pragma once

#include "analyze/model/kernel/sleeps.h"
#include "analyze/model/serial.h"

#define EXPLAIN_INTERVALS 60
#define EXPLAIN_MAX_SHARES 7
#define EXPLAIN_MAX_FINDINGS 12

/* The processes with one comm. */
struct program_use {
	uint32_t place, processes;   /* the first of them */
	int64_t usage[USAGE_BASICS]; /* -1 where none has it */
	int64_t memory_bytes;	     /* the largest of one process, or -1 */
	uint32_t failed, last_failed;
};

/* Processes with one command line. Their figures include their descendants. */
struct repeat {
	uint32_t place, runs;
	int64_t elapsed_ns, cpu_ns; /* the second is -1 for unknown */
};

/* A part of the critical path. */
struct path_share {
	enum share_kind {
		SHARE_PROCESS,
		SHARE_PROGRAM, /* its processes that have no share of their own */
		SHARE_OTHERS,
		SHARE_NOBODY
	} kind;
	uint32_t place, processes;
	int64_t from_ns, to_ns; /* its first and last moment on the path */
	struct spent spent;
};

struct finding {
	enum finding_kind {
		FINDING_FAILED, /* the command failed; cause is the last failure that led to it */
		FINDING_SERIAL, /* only one thing ran */
		FINDING_LONG,	/* one process holds much of the critical path, beside others */
		FINDING_BUSY, /* all CPUs were in use; the place is of the program that used most */
		FINDING_CROWDED,  /* the path waited for CPUs that the workload itself kept busy */
		FINDING_STARVED,  /* the path waited for CPUs that the workload did not have */
		FINDING_ASLEEP,	  /* a program slept on the path */
		FINDING_REPEATED, /* one command ran many times */
		FINDING_BRIEF,	  /* much CPU time went to very short processes */
	} kind;
	int64_t time_ns; /* the wall time that it is about */
	uint32_t place, cause, processes;
	int64_t from_ns, to_ns; /* TIME_UNKNOWN for one that has no place in time */
	struct spent spent;
	const struct serial_step *step; /* of a serial one */
};

/* No finding but a failure is about less time than this. */
#define EXPLAIN_LEAST_NS (20 * NS_PER_MS)
/* A process is brief if it lives less than this. */
#define EXPLAIN_BRIEF_NS (10 * NS_PER_MS)

/* Starts as { 0 }. */
struct explanation {
	const struct tree *tree;
	struct activity activity;
	int64_t wall_ns;

	int64_t cpu_ns;	  /* -1 for unknown */
	bool by_workload; /* that is the whole workload's count, as the processes' own fall short */
	struct spent all; /* of every process, but for the time that it waited for its children */
	uint32_t failed, running, unended, brief;
	int64_t brief_cpu_ns;
	/* How many have their CPU time from the task clock, from a sample, or not at all. */
	uint32_t by_task_clock, by_sample, without_cpu;
	uint32_t without_status, without_argv;

	/* In equal intervals: how many CPUs were in use, and threads waited for one. */
	double cpus_used[EXPLAIN_INTERVALS], cpus_wanted[EXPLAIN_INTERVALS];

	struct critical_path path;
	struct spent on_path;
	struct sleeps sleeps; /* its owner may have sleeps_find() fill them */

	struct path_share
		shares[EXPLAIN_MAX_SHARES]; /* in time order; they add up to the wall time */
	size_t share_count;

	struct serial serial;
	struct program_use *programs; /* the most CPU time first */
	size_t program_count;
	struct repeat *repeats; /* the most elapsed time first */
	size_t repeat_count, repeat_capacity;

	struct finding findings[EXPLAIN_MAX_FINDINGS]; /* the most important first */
	size_t finding_count;
};

/* Borrows the tree, which has a process and was asked to keep samples. Free it even on failure. */
int explanation_make(struct explanation *e, const struct tree *tree, struct kerf_err *err);
void explanation_free(struct explanation *e);

/* The start of an interval of cpus_used, or with EXPLAIN_INTERVALS the end of the last. */
static inline int64_t explanation_interval_ns(const struct explanation *e, size_t interval)
{
	return e->activity.from_ns + prorate(e->wall_ns, (int64_t)interval, EXPLAIN_INTERVALS);
}

/* Whether cpus_used has any meaning. */
static inline bool explanation_has_intervals(const struct explanation *e)
{
	return e->cpu_ns >= 0 && !e->by_workload && !e->tree->misses_children;
}

static inline bool explanation_knows_failures(const struct explanation *e)
{
	return !e->without_status && !e->unended && !e->tree->misses_processes;
}

/* What follows is for the files that make one. */

int explanation_find_programs(struct explanation *e, struct kerf_err *err);
int explanation_find_repeats(struct explanation *e, struct kerf_err *err);
int explanation_share_path(struct explanation *e, struct kerf_err *err);
void explanation_conclude(struct explanation *e);
