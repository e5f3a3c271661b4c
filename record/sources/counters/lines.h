/* Perf events that are bound to CPUs, opened group by group. */
#pragma once

#include "record/sources/counters/counters.h"

#define LINE_OF_NONE SIZE_MAX

struct line {
	size_t spec; /* its place in the roster; LINE_OF_NONE for one that only samples its group */
	size_t leader; /* among the lines. A group's follow it without a gap */
	int cpu, fd;
	struct perf_ring ring; /* for its owner to map */
};

/* Starts as { 0 }. */
struct lines {
	struct line *list;
	size_t count, capacity;
};

struct line_plan {
	const struct roster *roster;
	struct perf_event_attr how; /* for counter_attr() */
	/* They join each group, after the counters. */
	const struct perf_event_attr *samplers;
	size_t sampler_count;
	pid_t tid; /* -1 for all that the CPU runs */
};

/*
 * Adds those for one CPU: all or, on a failure, none. One that is offline has none. Gives a
 * negative errno, and describes nothing.
 */
int lines_open(struct lines *lines, const struct recorder *recorder, const struct line_plan *plan,
	       int cpu);
/* Turns on the groups from this place on. */
void lines_enable(const struct lines *lines, size_t from);
/* Closes those from this place on. */
void lines_drop(struct lines *lines, size_t from);
void lines_close(struct lines *lines);

/* What a sampler with PERF_SAMPLE_TID, TIME and READ, and PERF_FORMAT_GROUP, writes. */
#define GROUP_SAMPLE_TYPE (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_READ)
#define GROUP_READ_FORMAT \
	(PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

struct group_sample {
	struct perf_event_header header;
	int32_t pid, tid;
	uint64_t stamp_ns;
	uint64_t member_count, enabled_ns, running_ns;
	uint64_t values[COUNTERS_MAX + 2]; /* in the order of the group's lines */
};

/* How much of a thread's running time passes between two reads that the kernel makes by itself. */
int64_t lines_pulse_ns(const struct recorder *recorder);
