/* What the parts of the counters' source share. */
#pragma once

#include "record/sources/perf_ring.h"

#define COUNTERS_SOURCE "counters"
#define KNOWN_COUNTERS 6

/* As read() gives it. */
struct count {
	uint64_t value, enabled_ns, running_ns;
};

struct counters {
	struct recorder *recorder;
	const struct kerf_type *type;
	bool user_only;

	/* Each has a bit for each of the known. */
	unsigned chosen;
	unsigned accounted; /* out of what the kernel keeps for each process anyway */
	/* The command has a perf event for each of the others. Its descendants' counts come by: */
	unsigned for_each;   /* an event for each, opened while the engine holds it */
	unsigned from_heirs; /* inherited events, which tell them at each exit */
	unsigned for_all;    /* the command's event, which then has no pid */
	struct heirs *heirs;
};

/* For the command: it starts at its exec, and is inherited. */
struct perf_event_attr counters_describe(const struct counters *counters, size_t which);
/* pid may be KERF_UNKNOWN. */
int counters_write(struct counters *counters, size_t which, pid_t pid, int64_t time_ns,
		   const struct count *count, struct kerf_err *err);
int counters_lose(struct counters *counters, pid_t pid, int count, int64_t time_ns,
		  struct kerf_err *err);
