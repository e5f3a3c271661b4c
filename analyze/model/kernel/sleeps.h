/*
 * What the critical path slept in. A process sleeps while all its threads do, and the thread that
 * wakes first tells why.
 */
#pragma once

#include "analyze/model/critical_path.h"

/* Without the scheduler's events, a call that lasts so long is taken for a sleep. */
#define SLEEPS_LONG_CALL_NS NS_PER_MS

/* One program's sleeps in one system call. */
struct sleep_cause {
	uint32_t place;	  /* of one of its processes */
	const char *call; /* NULL where that is unknown, and empty for none that is recorded */
	bool is_uninterruptible;
	int64_t time_ns;
	uint64_t count;
	struct sleep_detail {
		struct held held; /* the one with the most time; absent if none is known */
		int64_t time_ns;
	} path, waker;
};

/* Starts as { 0 }, but for by_calls. */
struct sleeps {
	struct sleep_cause *causes; /* the most time first */
	size_t count, capacity;
	bool by_calls; /* the trace has calls, but no switches */
	struct arena arena;
};

enum {
	TOLD_BY_SWITCHES = 1,
	TOLD_BY_CALLS = 2
};

/* Which events a trace that has been read has. Without any, there is nothing to find. */
unsigned sleeps_told_by(const struct kerf_reader *reader);
/* Reads the trace once more. */
int sleeps_find(struct sleeps *sleeps, const struct tree *tree, const struct critical_path *path,
		struct input *input, struct trace *trace, struct kerf_err *err);
void sleeps_free(struct sleeps *sleeps);
