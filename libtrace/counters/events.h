/* Opening the perf events of a list of counters, and finding out beforehand which can be had. */
#pragma once

#include <sys/types.h>

#include "libtrace/counters/list.h"

/* As read() gives it. */
struct count {
	uint64_t value, enabled_ns, running_ns;
};

/* The attributes for counting a spec: those of how, which has the flags, with the spec's own. */
struct perf_event_attr counter_attr(const struct counter_spec *spec, struct perf_event_attr how);

/*
 * Opens one as a member of the group that leader_fd leads, or with -1 by itself. Gives a descriptor
 * that closes on exec, or -1 and errno.
 */
int counter_event_open(struct perf_event_attr attr, pid_t pid, int cpu, int leader_fd);

/* The place of the first spec of the same group, which may be its own. */
size_t counter_leader(const struct counter_spec *specs, size_t place);

/* From counter_specs_try(): it can be counted, but not together with those before it. */
#define GROUP_TOO_LARGE (-1)

/*
 * Tries each spec for this process, or with is_for_cpus or a machine-wide PMU on its first CPU. A
 * spec that the user may count in user mode only is changed to that, and a weak one that does not
 * fit leaves its group. ret_codes gets 0, an errno or GROUP_TOO_LARGE for each.
 */
void counter_specs_try(struct counter_spec *specs, size_t count, bool is_for_cpus, int *ret_codes);
