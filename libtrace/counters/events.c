#include "libtrace/counters/events.h"

#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "format/cleanup.h"

struct perf_event_attr counter_attr(const struct counter_spec *spec, struct perf_event_attr how)
{
	const struct perf_event_attr *own = &spec->attr;
	how.type = own->type;
	how.config = own->config;
	how.config1 = own->config1;
	how.config2 = own->config2;
	how.exclude_user = own->exclude_user;
	how.exclude_kernel = own->exclude_kernel;
	how.exclude_hv = own->exclude_hv;
	how.exclude_idle = own->exclude_idle;
	how.exclude_guest = own->exclude_guest;
	how.exclude_host = own->exclude_host;
	how.pinned = own->pinned;
	how.exclusive = own->exclusive;
	/* precise_ip is left out: it is about samples, and x86 refuses it for a count. */
	how.read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	return how;
}

int counter_event_open(struct perf_event_attr attr, pid_t pid, int cpu, int leader_fd)
{
	/* A member follows its leader. Only those that are on count when a group must fit. */
	if (leader_fd >= 0)
		attr.disabled = attr.enable_on_exec = attr.pinned = attr.exclusive = 0;
	attr.size = sizeof(attr);
	return (int)syscall(SYS_perf_event_open, &attr, pid, cpu, leader_fd, PERF_FLAG_FD_CLOEXEC);
}

size_t counter_leader(const struct counter_spec *specs, size_t place)
{
	size_t first = specs[place].group ? 0 : place;
	while (specs[first].group != specs[place].group)
		first++;
	return first;
}

static int open_trial(const struct counter_spec *spec, bool is_for_cpus, int leader_fd)
{
	struct perf_event_attr attr = counter_attr(spec, (struct perf_event_attr){ .disabled = 1 });
	if (!is_for_cpus && !counter_spec_is_machine_wide(spec))
		return counter_event_open(attr, 0, -1, leader_fd);

	int fd = -1;
	errno = ENODEV; /* as for a CPU that is offline */
	for (int cpu = 0, count = get_nprocs_conf(); cpu < count && fd < 0 && errno == ENODEV;
	     cpu++)
		if (counter_spec_runs_on(spec, cpu))
			fd = counter_event_open(attr, -1, cpu, leader_fd);
	return fd;
}

static int open_as_allowed(struct counter_spec *spec, bool is_for_cpus, int leader_fd)
{
	int fd = open_trial(spec, is_for_cpus, leader_fd);
	if (fd >= 0 || errno != EACCES || spec->has_modes || counter_spec_needs_kernel(spec) ||
	    spec->attr.type == PERF_TYPE_TRACEPOINT)
		return fd;

	struct counter_spec narrow = *spec;
	narrow.attr.exclude_kernel = narrow.attr.exclude_hv = 1;
	narrow.is_user_only = !counter_spec_is_clock(spec);
	if ((fd = open_trial(&narrow, is_for_cpus, leader_fd)) >= 0)
		*spec = narrow;
	else if (errno == EINVAL && spec->pmu && !spec->pmu->is_core) /* it knows no modes */
		errno = EACCES;
	return fd;
}

/* *ret_fd is left alone unless it has joined the group. */
static int try_spec(struct counter_spec *spec, bool is_for_cpus, int leader_fd, int *ret_fd)
{
	int fd = open_as_allowed(spec, is_for_cpus, leader_fd);
	if (fd >= 0) {
		*ret_fd = fd;
		return 0;
	}
	if (leader_fd < 0 || (fd = open_as_allowed(spec, is_for_cpus, -1)) < 0)
		return errno;
	close(fd);
	if (!spec->is_weak)
		return GROUP_TOO_LARGE;
	spec->group = 0;
	return 0;
}

void counter_specs_try(struct counter_spec *specs, size_t count, bool is_for_cpus, int *ret_codes)
{
	AUTO_FREE int *fds = calloc(count + 1, sizeof(*fds));
	for (size_t i = 0; i < count; i++)
		ret_codes[i] = ENOMEM;

	/* One group is open at a time. The first of it that can be had leads it. */
	for (size_t first = 0; fds && first < count; first++) {
		unsigned group = specs[first].group;
		size_t open = 0;
		if (counter_leader(specs, first) != first)
			continue;
		for (size_t i = first; i < (group ? count : first + 1); i++) {
			if (specs[i].group != group)
				continue;
			fds[open] = -1;
			ret_codes[i] =
				try_spec(&specs[i], is_for_cpus, open ? fds[0] : -1, &fds[open]);
			open += fds[open] >= 0;
		}
		while (open)
			close(fds[--open]);
	}
}
