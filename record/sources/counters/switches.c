#include "record/sources/counters/switches.h"

#include <sys/ioctl.h>
#include <sys/sysinfo.h>
#include <time.h>

#include "format/cleanup.h"
#include "record/sources/counters/estates.h"
#include "record/sources/counters/lines.h"

#define RING_BYTES (512u << 10)
#define POLL_NS (20 * NS_PER_MS)
#define SAMPLERS 2

/* A group on a CPU. It is kept at the place of the line that has its ring. */
struct post {
	struct group_sample last;
	pid_t exited;	 /* the latest to do so here */
	bool has_gap;	 /* since the last */
	int64_t full_ns; /* when its ring was last found full; 0 for never */
};

struct switches {
	struct counters *counters;
	struct lines lines;
	struct post **posts;
};

static struct count count_of(const struct counters *c UNUSED, const struct estate *estate,
			     size_t spec)
{
	/* It has run, or there would be nothing to write. Maybe this counter has not. */
	struct count sum = estate->portions[spec].sum;
	sum.enabled_ns = MAX(sum.enabled_ns, 1);
	return sum;
}

static int open_lines(struct switches *s, struct kerf_err *err)
{
	struct recorder *r = s->counters->recorder;
	const struct perf_event_attr how = { .disabled = 1,
					     .use_clockid = 1,
					     .clockid = CLOCK_MONOTONIC };
	struct perf_event_attr samplers[SAMPLERS] = { how, how };
	for (struct perf_event_attr *attr = samplers; attr < samplers + SAMPLERS; attr++) {
		attr->type = PERF_TYPE_SOFTWARE;
		attr->sample_type = GROUP_SAMPLE_TYPE;
		attr->read_format = GROUP_READ_FORMAT;
		attr->watermark = 1;
		attr->wakeup_watermark = RING_BYTES;
	}
	samplers[0].config = PERF_COUNT_SW_CONTEXT_SWITCHES;
	samplers[0].sample_period = samplers[0].task = 1;
	/* For a thread that keeps its CPU. */
	samplers[1].config = PERF_COUNT_SW_CPU_CLOCK;
	samplers[1].sample_period = (uint64_t)lines_pulse_ns(r);
	samplers[1].exclude_idle = 1;

	const struct line_plan plan = { &s->counters->of_processes, how, samplers, SAMPLERS, -1 };
	for (int cpu = 0, count = get_nprocs_conf(); cpu < count; cpu++) {
		int result = lines_open(&s->lines, r, &plan, cpu);
		TRY(result < 0 ? perf_refuse(r, -result, 0, err) : 0);
	}
	return 0;
}

int switches_open(struct counters *c, struct kerf_err *err)
{
	static const struct estate_ops ops = { .count = count_of };
	struct switches *s = c->switches = calloc(1, sizeof(*s));
	if (!s)
		return kerf_no_memory(err);
	s->counters = c;
	TRY(open_lines(s, err));
	if (!(s->posts = ARENA_NEW(&c->arena, struct post *, s->lines.count + 1)))
		return kerf_no_memory(err);

	for (size_t i = 0; i < s->lines.count; i++) {
		struct line *line = &s->lines.list[i];
		if (line->spec != LINE_OF_NONE)
			continue;
		if (!(s->posts[i++] = ARENA_NEW(&c->arena, struct post, 1)))
			return kerf_no_memory(err);
		TRY(perf_ring_map(&line->ring, c->recorder, line->fd, RING_BYTES, err));
		if (ioctl(line[1].fd, PERF_EVENT_IOC_SET_OUTPUT, line->fd) < 0)
			return kerf_fail(err, errno, "cannot share a perf ring: %m");
	}
	return estates_open(c, &ops, err);
}

void switches_close(struct switches *s)
{
	if (s)
		lines_close(&s->lines);
	free(s);
}

void switches_start(struct switches *s)
{
	lines_enable(&s->lines, 0);
}

static void share_out(struct switches *s, size_t place, const struct group_sample *now,
		      int64_t time_ns)
{
	const struct post *post = s->posts[place];
	const struct line *lines = s->lines.list;
	/* A thread that has been reaped has no pid left at its last switch. */
	struct estate *estate =
		estates_find(s->counters->estates, now->pid < 0 ? post->exited : now->pid, time_ns);
	if (!estate || post->has_gap || !now->running_ns)
		return;

	/* Who ran while the group had to wait is not known, so each gets the CPU's own ratio. */
	uint64_t running_ns = now->running_ns - post->last.running_ns;
	uint64_t enabled_ns =
		running_ns +
		(uint64_t)((double)running_ns *
			   (double)(now->enabled_ns - MIN(now->running_ns, now->enabled_ns)) /
			   (double)now->running_ns);
	for (size_t i = 0, first = lines[place].leader; first + i < place; i++)
		count_add(&estate->portions[lines[first + i].spec].sum,
			  &(struct count){ now->values[i] - post->last.values[i], enabled_ns,
					   running_ns });
	estate->has_news = true;
}

static int lose_since_last(struct recorder *r, const struct post *post, int64_t until_ns,
			   struct kerf_err *err)
{
	return writer_add_loss(r->writer, COUNTERS_SOURCE, KERF_UNKNOWN,
			       MAX(recorder_time_of(r, post->last.stamp_ns), r->floor_ns),
			       MAX(until_ns, r->floor_ns), NULL, err);
}

static int take_samples(struct switches *s, size_t place, int64_t until_ns, struct kerf_err *err)
{
	struct recorder *r = s->counters->recorder;
	struct perf_ring *ring = &s->lines.list[place].ring;
	struct post *post = s->posts[place];
	size_t bytes = offsetof(struct group_sample, values) +
		       (place - s->lines.list[place].leader) * sizeof(uint64_t);
	if (perf_ring_is_full(ring))
		post->full_ns = recorder_now(r);
	for (struct group_sample now; perf_ring_peek(ring, &now, bytes);
	     perf_ring_skip(ring, &now.header)) {
		if (now.header.type == PERF_RECORD_EXIT)
			post->exited = now.pid;
		post->has_gap |= now.header.type == PERF_RECORD_LOST;
		if (now.header.type != PERF_RECORD_SAMPLE)
			continue;
		int64_t time_ns = recorder_time_of(r, now.stamp_ns);
		if (time_ns > until_ns)
			break;
		share_out(s, place, &now, time_ns);
		if (TAKE(post->has_gap, false))
			TRY(lose_since_last(r, post, time_ns, err));
		memcpy(&post->last, &now, bytes);
	}
	return 0;
}

int switches_drain(struct switches *s, int64_t now_ns, struct settled *settled,
		   struct kerf_err *err)
{
	for (size_t i = 0; i < s->lines.count; i++)
		if (s->posts[i])
			TRY(take_samples(s, i, now_ns, err));
	settled->again_ns = MIN(settled->again_ns, now_ns + POLL_NS);
	return 0;
}

/* The kernel tells of a gap only with the next sample, which may come too late. */
int switches_finish(struct switches *s, struct kerf_err *err)
{
	struct recorder *r = s->counters->recorder;
	for (size_t i = 0; i < s->lines.count; i++) {
		const struct post *post = s->posts[i];
		if (post &&
		    (post->has_gap ||
		     (post->full_ns && recorder_time_of(r, post->last.stamp_ns) < post->full_ns)))
			TRY(lose_since_last(r, post, recorder_now(r), err));
	}
	return 0;
}
