/* An instance's rings, which the kernel hands over a page at a time. */
#include <fcntl.h>
#include <kbuffer.h>
#include <stdio.h>
#include <sys/sysinfo.h>

#include "format/cleanup.h"
#include "record/procfs.h"
#include "record/sources/tracefs/instance.h"

/* A page starts with its stamp, and a word with its length and these flags. */
#define COMMIT_AT 8
#define MISSED_EVENTS (UINT32_C(1) << 31)

static char *read_stats(const struct merged_ring *ring)
{
	char path[64];
	snprintf(path, sizeof(path), "per_cpu/cpu%d/stats", ring->next.cpu);
	return tracefs_instance_file_read(ring->instance->files, path, NULL);
}

/* A page has the count only where there was room for it. The total may be ahead of the pages. */
static int tell_loss(struct merge *m, struct tracefs_ring *ring, struct kerf_err *err)
{
	AUTO_FREE char *stats = read_stats(&ring->merged);
	int64_t total = procfs_value(stats, "overrun:"), own = kbuffer_missed_events(ring->parser);
	int64_t count = total < 0  ? own ?: -1
			: own <= 0 ? total - ring->lost
				   : MIN(own, total - ring->lost);
	uint64_t from = ring->merged.whole_until;
	ring->lost += MAX(count, 0);
	return m->lost(m->context, &ring->merged, count, from,
		       MAX(kbuffer_subbuf_timestamp(ring->parser, ring->page), from), err);
}

/* The library overlooks this where a page starts with a stamp or with padding. */
static bool follows_loss(const struct tracefs_ring *ring)
{
	uint32_t low_half;
	int end = kbuffer_start_of_data(ring->parser);
	memcpy(&low_half, ring->page + (tep_is_bigendian() ? end - 4 : COMMIT_AT),
	       sizeof(low_half));
	return low_half & MISSED_EVENTS;
}

static int step(struct merged_ring *merged, struct merge *m, struct kerf_err *err)
{
	struct tracefs_ring *ring = (struct tracefs_ring *)merged;
	struct tep_record *next = &merged->next;
	if (next->data)
		next->data = kbuffer_next_event(ring->parser, &next->ts);
	while (!next->data) {
		ssize_t got = read(ring->fd, ring->page, merged->instance->page_bytes);
		/* A CPU that has never been online has no buffer. */
		if (got < 0 && errno != EAGAIN && errno != EINTR && errno != ENODEV)
			return kerf_fail(err, errno,
					 "cannot read the kernel's events of CPU %d: %m",
					 next->cpu);
		if (got <= 0)
			return 0;
		if (kbuffer_load_subbuffer(ring->parser, ring->page) < 0)
			return kerf_fail(err, EPROTO, "cannot understand a page of tracefs");
		if (follows_loss(ring))
			TRY(tell_loss(m, ring, err));
		next->data = kbuffer_read_event(ring->parser, &next->ts);
	}
	next->size = kbuffer_event_size(ring->parser);
	return 0;
}

static int finish(struct merged_ring *ring, struct merge *m, struct kerf_err *err)
{
	AUTO_FREE char *stats = read_stats(ring);
	int64_t count = MAX(procfs_value(stats, "commit overrun:"), 0) +
			MAX(procfs_value(stats, "dropped events:"), 0);
	return count ? m->lost(m->context, ring, count, 0, ring->whole_until, err) : 0;
}

int instance_join(struct instance *t, struct merge *merge, struct kerf_err *err)
{
	int cpus = get_nprocs_conf();
	t->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
	if (!(t->rings = calloc((size_t)cpus, sizeof(*t->rings))))
		return kerf_no_memory(err);
	for (int cpu = 0; cpu < cpus; cpu++) {
		char path[64];
		snprintf(path, sizeof(path), "per_cpu/cpu%d/trace_pipe_raw", cpu);
		int fd = tracefs_instance_file_open(t->files, path,
						    O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (fd < 0 && (errno == ENOENT || errno == ENODEV))
			continue;
		if (fd < 0)
			return kerf_fail(err, errno, "cannot open tracefs's %s: %m", path);
		struct tracefs_ring *ring = &t->rings[t->ring_count++];
		*ring = (struct tracefs_ring){
			.merged = { .step = step,
				    .finish = finish,
				    .instance = t,
				    .next.cpu = cpu },
			.fd = fd,
			.parser = kbuffer_alloc(
				tep_get_long_size(t->formats) == 8 ? KBUFFER_LSIZE_8
								   : KBUFFER_LSIZE_4,
				tep_is_bigendian() ? KBUFFER_ENDIAN_BIG : KBUFFER_ENDIAN_LITTLE),
			.page = malloc(t->page_bytes),
		};
		if (!ring->parser || !ring->page)
			return kerf_no_memory(err);
		TRY(merge_add(merge, &ring->merged, err));
	}
	return 0;
}
