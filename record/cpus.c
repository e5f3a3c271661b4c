#include "record/cpus.h"

#include "libtrace/counters/pmus.h"

typedef cpu_set_t cpu_mask[MAX_CPUS / CPU_SETSIZE];

int cpus_confine(const char *list, struct kerf_err *err)
{
	cpu_mask wanted = { 0 }, got = { 0 };
	if (!*list || list[cpu_list_span(list)] || cpu_list_last(list) >= MAX_CPUS)
		return kerf_fail(err, EINVAL,
				 "--cpus: '%.80s' is not a list of CPUs, such as 2 or 0-3,8", list);
	for (int cpu = cpu_list_last(list); cpu >= 0; cpu--)
		if (cpu_list_has(list, cpu))
			CPU_SET_S((size_t)cpu, sizeof(wanted), wanted);

	/* The kernel passes over the CPUs that it cannot give, as long as one is left. */
	if (sched_setaffinity(0, sizeof(wanted), wanted) == 0)
		sched_getaffinity(0, sizeof(got), got);
	else if (errno != EINVAL)
		return kerf_fail(err, errno, "--cpus: %m");
	for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
		if (CPU_ISSET_S(cpu, sizeof(wanted), wanted) && !CPU_ISSET_S(cpu, sizeof(got), got))
			return kerf_fail(
				err, EINVAL,
				"--cpus: CPU %zu is absent, offline, or outside the cgroup's cpuset",
				cpu);
	return 0;
}

int cpus_allowed(pid_t pid)
{
	cpu_mask mask;
	return sched_getaffinity(pid, sizeof(mask), mask) < 0 ? -1
							      : CPU_COUNT_S(sizeof(mask), mask);
}
