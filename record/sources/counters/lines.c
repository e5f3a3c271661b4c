#include "record/sources/counters/lines.h"

#include <sys/ioctl.h>

#include "format/cleanup.h"

#define PULSES_AN_INTERVAL 4
#define LONGEST_PULSE_NS (25 * NS_PER_MS)

static int add_line(struct lines *lines, const struct recorder *r, struct perf_event_attr attr,
		    pid_t tid, struct line line)
{
	if (!ARRAY_RESERVE(lines->list, lines->capacity, lines->count + 1))
		return -ENOMEM;
	int leader_fd = line.leader < lines->count ? lines->list[line.leader].fd : -1;
	if ((line.fd = counter_event_open(attr, tid, line.cpu, leader_fd)) < 0)
		return -errno;
	lines->list[lines->count++] = line;
	/* The last descriptors are kept for /proc and for rings. */
	return line.fd >= r->spare_fds_from ? -EMFILE : 0;
}

static int add_group(struct lines *lines, const struct recorder *r, const struct line_plan *plan,
		     size_t first, int cpu)
{
	const struct counter_spec *specs = plan->roster->specs;
	struct line line = { .leader = lines->count, .cpu = cpu };
	for (line.spec = first; line.spec < plan->roster->count; line.spec++)
		if (counter_leader(specs, line.spec) == first &&
		    counter_spec_runs_on(&specs[line.spec], cpu))
			TRY(add_line(lines, r, counter_attr(&specs[line.spec], plan->how),
				     plan->tid, line));
	line.spec = LINE_OF_NONE;
	for (size_t i = 0; i < plan->sampler_count && lines->count > line.leader; i++)
		TRY(add_line(lines, r, plan->samplers[i], plan->tid, line));
	return 0;
}

int lines_open(struct lines *lines, const struct recorder *r, const struct line_plan *plan, int cpu)
{
	size_t before = lines->count;
	int result = 0;
	for (size_t i = 0; result == 0 && i < plan->roster->count; i++)
		if (counter_leader(plan->roster->specs, i) == i)
			result = add_group(lines, r, plan, i, cpu);
	if (result < 0)
		lines_drop(lines, before);
	return result == -ENODEV ? 0 : result;
}

void lines_enable(const struct lines *lines, size_t from)
{
	for (size_t i = from; i < lines->count; i++)
		if (lines->list[i].leader == i)
			ioctl(lines->list[i].fd, PERF_EVENT_IOC_ENABLE, 0);
}

void lines_drop(struct lines *lines, size_t from)
{
	while (lines->count > from) {
		struct line *line = &lines->list[--lines->count];
		perf_ring_unmap(&line->ring);
		close(line->fd);
	}
}

void lines_close(struct lines *lines)
{
	lines_drop(lines, 0);
	free(lines->list);
}

int64_t lines_pulse_ns(const struct recorder *r)
{
	return MIN(r->options->interval_ns / PULSES_AN_INTERVAL ?: INT64_MAX, LONGEST_PULSE_NS);
}
