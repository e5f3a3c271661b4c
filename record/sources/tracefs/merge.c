#include "record/sources/tracefs/merge.h"

#include "format/cleanup.h"

void merge_free(struct merge *m)
{
	free(m->rings);
}

int merge_add(struct merge *m, struct merged_ring *ring, struct kerf_err *err)
{
	struct merged_ring **rings = reallocarray(m->rings, 2 * (m->count + 1), sizeof(void *));
	if (!rings)
		return kerf_no_memory(err);
	rings[m->count++] = ring;
	m->rings = rings;
	m->heap = rings + m->count;
	return 0;
}

static void sift_down(struct merged_ring **heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && heap[child + 1]->next.ts < heap[child]->next.ts;
		if (heap[at]->next.ts <= heap[child]->next.ts)
			return;
		heap[at] = TAKE(heap[child], heap[at]);
	}
}

static int step(struct merge *m, struct merged_ring *ring, struct kerf_err *err)
{
	TRY(ring->step(ring, m, err));
	if (!ring->next.data && m->until != UINT64_MAX)
		ring->whole_until = MAX(ring->whole_until, m->until);
	return 0;
}

int merge_read(struct merge *m, uint64_t until, size_t most, struct kerf_err *err)
{
	size_t count = 0;
	m->until = until;
	for (size_t i = 0; i < m->count; i++) {
		TRY(m->rings[i]->next.data ? 0 : step(m, m->rings[i], err));
		if (m->rings[i]->next.data)
			m->heap[count++] = m->rings[i];
	}
	for (size_t i = count / 2; i--;)
		sift_down(m->heap, count, i);

	while (count && m->heap[0]->next.ts < m->until) {
		struct merged_ring *ring = m->heap[0];
		if (!most--) {
			m->reached = MAX(m->reached, ring->next.ts);
			return 1;
		}
		TRY(m->event(m->context, &ring->next, err));
		ring->whole_until = ring->next.ts;
		TRY(step(m, ring, err));
		if (!ring->next.data)
			m->heap[0] = m->heap[--count];
		sift_down(m->heap, count, 0);
	}
	m->reached = MAX(m->reached, m->until);
	return 0;
}

int merge_finish(struct merge *m, struct kerf_err *err)
{
	for (size_t i = 0; i < m->count; i++)
		TRY(m->rings[i]->finish(m->rings[i], m, err));
	return 0;
}
