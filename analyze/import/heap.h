/* Which of some streams has the earliest event. Of equal times, the lowest place comes first. */
#pragma once

#include <stdlib.h>

#include "format/buffer.h"

/* Starts as { 0 }. */
struct heap {
	struct heap_entry {
		int64_t time_ns;
		size_t place;
	} * entries;
	size_t count, capacity;
};

static inline void heap_free(struct heap *heap)
{
	free(heap->entries);
}

static inline bool heap_precedes(struct heap_entry a, struct heap_entry b)
{
	return a.time_ns < b.time_ns || (a.time_ns == b.time_ns && a.place < b.place);
}

static inline int heap_add(struct heap *heap, int64_t time_ns, size_t place, struct kerf_err *err)
{
	struct heap_entry entry = { time_ns, place };
	if (!ARRAY_RESERVE(heap->entries, heap->capacity, heap->count + 1))
		return kerf_no_memory(err);
	size_t at = heap->count++;
	for (; at && heap_precedes(entry, heap->entries[(at - 1) / 2]); at = (at - 1) / 2)
		heap->entries[at] = heap->entries[(at - 1) / 2];
	heap->entries[at] = entry;
	return 0;
}

/* The first stream has come to an event of this time, or to its end. */
static inline void heap_step(struct heap *heap, bool has_more, int64_t time_ns)
{
	struct heap_entry *all = heap->entries,
			  entry = has_more ? (struct heap_entry){ time_ns, all->place }
					   : all[--heap->count];
	size_t at = 0;
	for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
		child += child + 1 < heap->count && heap_precedes(all[child + 1], all[child]);
		if (!heap_precedes(all[child], entry))
			break;
		all[at] = all[child];
	}
	all[at] = entry;
}
