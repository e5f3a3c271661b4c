#include "record/sources/tracefs/merge.h"

#include <kbuffer.h>
#include <stdio.h>

#include "format/cleanup.h"
#include "record/procfs.h"

void merge_free(struct merge *m)
{
	free(m->rings);
}

int merge_add(struct merge *m, struct instance *instance, struct kerf_err *err)
{
	TRY(instance_open_rings(instance, err));
	size_t count = m->count + instance->ring_count;
	struct tracefs_ring **rings = reallocarray(m->rings, 2 * count + 1, sizeof(void *));
	if (!rings)
		return kerf_no_memory(err);
	for (size_t i = 0; i < instance->ring_count; i++)
		rings[m->count++] = &instance->rings[i];
	m->rings = rings;
	m->heap = rings + count;
	return 0;
}

static char *read_stats(const struct tracefs_ring *ring)
{
	char path[64];
	snprintf(path, sizeof(path), "per_cpu/cpu%d/stats", ring->cpu);
	return tracefs_instance_file_read(ring->instance->files, path, NULL);
}

/* A page has the count only where there was room for it. The total may be ahead of the pages. */
static int tell_loss(struct merge *m, struct tracefs_ring *ring, struct kerf_err *err)
{
	AUTO_FREE char *stats = read_stats(ring);
	int64_t total = procfs_value(stats, "overrun:"), own = kbuffer_missed_events(ring->parser);
	int64_t count = total < 0 ? own
			: own < 0 ? total - ring->lost
				  : MIN(own, total - ring->lost);
	ring->lost += MAX(count, 0);
	return m->lost(m->context, ring, count, ring->whole_until,
		       MAX(kbuffer_subbuf_timestamp(ring->parser, ring->page), ring->whole_until),
		       err);
}

static int turn_page(struct merge *m, struct tracefs_ring *ring, uint64_t until,
		     struct kerf_err *err)
{
	while (!ring->next.data) {
		if (read(ring->fd, ring->page, ring->instance->page_bytes) <= 0) {
			ring->whole_until = MAX(ring->whole_until, until == UINT64_MAX ? 0 : until);
			return 0;
		}
		if (kbuffer_load_subbuffer(ring->parser, ring->page) < 0)
			return kerf_fail(err, EPROTO, "cannot understand a page of tracefs");
		if (kbuffer_missed_events(ring->parser))
			TRY(tell_loss(m, ring, err));
		ring->next.data = kbuffer_read_event(ring->parser, &ring->next.ts);
	}
	return 0;
}

static void sift_down(struct tracefs_ring **heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && heap[child + 1]->next.ts < heap[child]->next.ts;
		if (heap[at]->next.ts <= heap[child]->next.ts)
			return;
		heap[at] = TAKE(heap[child], heap[at]);
	}
}

int merge_read(struct merge *m, uint64_t until, size_t most, struct kerf_err *err)
{
	size_t count = 0;
	for (size_t i = 0; i < m->count; i++) {
		TRY(turn_page(m, m->rings[i], until, err));
		if (m->rings[i]->next.data)
			m->heap[count++] = m->rings[i];
	}
	for (size_t i = count / 2; i--;)
		sift_down(m->heap, count, i);

	while (count && m->heap[0]->next.ts < until) {
		struct tracefs_ring *ring = m->heap[0];
		if (!most--) {
			m->reached = MAX(m->reached, ring->next.ts);
			return 1;
		}
		ring->next.size = kbuffer_event_size(ring->parser);
		TRY(m->event(m->context, &ring->next, err));
		ring->whole_until = ring->next.ts;
		if (!(ring->next.data = kbuffer_next_event(ring->parser, &ring->next.ts)))
			TRY(turn_page(m, ring, until, err));
		if (!ring->next.data)
			m->heap[0] = m->heap[--count];
		sift_down(m->heap, count, 0);
	}
	m->reached = until;
	return 0;
}

int merge_finish(struct merge *m, struct kerf_err *err)
{
	for (size_t i = 0; i < m->count; i++) {
		const struct tracefs_ring *ring = m->rings[i];
		AUTO_FREE char *stats = read_stats(ring);
		int64_t count = MAX(procfs_value(stats, "commit overrun:"), 0) +
				MAX(procfs_value(stats, "dropped events:"), 0);
		if (count)
			TRY(m->lost(m->context, ring, count, 0, ring->whole_until, err));
	}
	return 0;
}
