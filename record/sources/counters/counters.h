/* What the parts of the counters' source share. doc/counters.md tells the ways in which they count.
 */
#pragma once

#include "libtrace/counters/events.h"
#include "record/sources/perf_ring.h"

#define COUNTERS_SOURCE "counters"

enum account_kind {
	ACCOUNT_TASK_CLOCK,
	ACCOUNT_FAULTS,
	ACCOUNT_SWITCHES,
	ACCOUNT_MIGRATIONS,
	ACCOUNT_KINDS
};

/* Some specs, in the order in which their events are opened. Those of one name are one counter. */
struct roster {
	struct counter_spec *specs;
	size_t count;
	struct count *counts; /* for each, as counters_write() takes them */
};

/* A count that could not be read. */
#define COUNT_UNKNOWN ((struct count){ .enabled_ns = UINT64_MAX })

struct counters {
	struct recorder *recorder;
	const struct kerf_type *process_type, *cpu_type;
	struct arena arena;
	bool takes_all; /* and not only the command and its descendants */

	/* Out of what the kernel keeps for each process anyway: their names, or NULL. */
	const char *accounted[ACCOUNT_KINDS];
	struct roster of_processes, of_cpus; /* perf events */
	enum {
		WAY_EACH,     /* each process has its own events */
		WAY_HEIRS,    /* descendants inherit theirs, which tell of themselves */
		WAY_SWITCHES, /* each CPU's are shared out at its context switches */
		WAY_ALL,      /* the command's cover its descendants, and have no pid */
	} way;
	bool next_is_heir; /* the process whose fork has just been told */

	struct estates *estates;
	struct heirs *heirs;
	struct switches *switches;
	struct cores *cores;
};

static inline bool counters_have_accounts(const struct counters *counters)
{
	for (size_t i = 0; i < ACCOUNT_KINDS; i++)
		if (counters->accounted[i])
			return true;
	return false;
}

/* choice.c: fills the rosters with what can be had, and refuses a counter by name that cannot. */
int counters_choose(struct counters *counters, struct kerf_err *err);

/* Adds a count of another thread or CPU. */
static inline void count_add(struct count *sum, const struct count *more)
{
	bool is_known = sum->enabled_ns != UINT64_MAX && more->enabled_ns != UINT64_MAX;
	*sum = is_known ? (struct count){ sum->value + more->value,
					  sum->enabled_ns + more->enabled_ns,
					  sum->running_ns + more->running_ns }
			: COUNT_UNKNOWN;
}

/* The next are in rows.c. */
int counters_add_types(struct counters *counters, struct kerf_err *err);
/*
 * Writes the roster's counts, for a process, for a CPU, or with neither for the whole workload.
 * Gives how many were unknown.
 */
int counters_write(struct counters *counters, const struct roster *roster, pid_t pid, int cpu,
		   int64_t time_ns, struct kerf_err *err);
int counters_write_account(struct counters *counters, enum account_kind kind, pid_t pid,
			   int64_t time_ns, const struct count *count, struct kerf_err *err);
/* pid may be KERF_UNKNOWN. A count of 0 is no loss, and a negative one is a failure to pass on. */
int counters_lose(struct counters *counters, pid_t pid, int count, int64_t time_ns,
		  struct kerf_err *err);

static inline void roster_clear(const struct roster *roster)
{
	memset(roster->counts, 0, roster->count * sizeof(*roster->counts));
}
