/* What is counted for one process: by the kernel's accounts, and by perf events of its own. */
#pragma once

#include "record/sources/counters/counters.h"

/* A member's data. */
struct holding {
	int64_t before[ACCOUNT_KINDS]; /* what it had used when it was met; -1 for unknown */
	struct estate *estate;	       /* NULL unless that is how it is counted */
	bool has_heirs;		       /* what it starts inherits events */
	size_t thread_count;
	int fds[]; /* for each of so many threads, for each spec; -1 for one that it lacks */
};

/* Gives it a holding. With has_events, each of its threads gets events, which it hands to new ones.
 */
int holding_open(struct counters *counters, struct member *member, bool has_events, bool is_present,
		 struct kerf_err *err);
void holding_close(const struct counters *counters, struct holding *holding);

/* Each writes rows, and gives how many counts were unknown. */
int holding_read_accounts(struct counters *counters, const struct member *member,
			  const struct totals *totals, int64_t time_ns, struct kerf_err *err);
int holding_read_events(struct counters *counters, const struct member *member, int64_t time_ns,
			struct kerf_err *err);

/* Writes the accounts of a living process that no sweep reads. What is unknown is a loss. */
int holding_measure_accounts(struct counters *counters, struct member *member,
			     struct kerf_err *err);

/* Kernels before 5.13 cannot keep a process's events from its children. */
bool holdings_are_possible(void);
