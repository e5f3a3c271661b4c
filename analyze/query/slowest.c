#include "analyze/query/slowest.h"

#include <stdlib.h>

/* A heap whose top is the first to be pushed out. */
struct extremes {
	struct extreme *items;
	size_t count, capacity;
	struct extremes *next;
};

/* Positive where a comes later in the answer. */
static int compare(const void *a, const void *b)
{
	const struct extreme *x = a, *y = b;
	return value_compare(&y->value, &x->value) ?: COMPARE(x->time_ns, y->time_ns);
}

static void swap(struct extreme *a, struct extreme *b)
{
	struct extreme kept = *a;
	*a = *b;
	*b = kept;
}

static void restore(struct extremes *heap, size_t at)
{
	struct extreme *items = heap->items;
	for (; at && compare(&items[at], &items[(at - 1) / 2]) > 0; at = (at - 1) / 2)
		swap(&items[at], &items[(at - 1) / 2]);
	for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
		child += child + 1 < heap->count && compare(&items[child + 1], &items[child]) > 0;
		if (compare(&items[child], &items[at]) <= 0)
			break;
		swap(&items[at], &items[child]);
	}
}

static int observe(void *context, struct measure *measure UNUSED, struct tally *tally,
		   const struct point *point)
{
	struct slowest *s = context;
	struct replay *replay = s->query->selection.replay;
	struct extremes *heap = tally->extra;
	if (!heap) {
		if (!(heap = tally->extra = ARENA_NEW(&s->query->arena, struct extremes, 1)))
			return kerf_no_memory(replay->err);
		heap->next = s->heaps;
		s->heaps = heap;
	}

	struct extreme candidate = { .value = point->value, .time_ns = point->subject->time_ns };
	bool full = heap->count == s->wanted;
	if (full && compare(&candidate, &heap->items[0]) >= 0)
		return 0;
	if (!full && s->total++ == QUERY_MAX_TALLIES)
		return kerf_fail(replay->err, E2BIG,
				 "--slowest gives more than %u rows; use fewer groups",
				 QUERY_MAX_TALLIES);
	if (!full && !ARRAY_RESERVE(heap->items, heap->capacity, heap->count + 1))
		return kerf_no_memory(replay->err);

	size_t at = full ? 0 : heap->count++;
	struct extreme *item = &heap->items[at];
	item->trace = replay->trace;
	item->value = candidate.value;
	item->time_ns = candidate.time_ns;
	item->origin = point->subject->origin;
	for (size_t i = 0; i < SLOWEST_DETAILS; i++)
		if (!held_set(&item->details[i], &point->reading->values[s->names[i]]))
			return kerf_no_memory(replay->err);
	restore(heap, at);
	return 0;
}

const char *const slowest_detail_names[SLOWEST_DETAILS] = { "comm", "name", "key", "args" };

int slowest_attach(struct slowest *s, struct query *query, size_t wanted, struct kerf_err *err)
{
	const char *const *words = slowest_detail_names;
	*s = (struct slowest){ .wanted = wanted, .query = query };
	for (size_t i = 0; i < SLOWEST_DETAILS; i++)
		TRY(s->names[i] = names_add(&query->selection.syntax.names, words[i], false,
					    (struct place){ words[i], words[i] }, err));
	query->observe = observe;
	query->context = s;
	return 0;
}

void slowest_free(struct slowest *s)
{
	for (struct extremes *heap = s->heaps; heap; heap = heap->next) {
		for (size_t i = 0; i < heap->count; i++)
			for (size_t d = 0; d < SLOWEST_DETAILS; d++)
				held_free(&heap->items[i].details[d]);
		free(heap->items);
	}
}

size_t slowest_of(const struct tally *tally, const struct extreme **ret)
{
	struct extremes *heap = tally ? tally->extra : NULL;
	if (!heap)
		return 0;
	qsort(heap->items, heap->count, sizeof(*heap->items), compare);
	*ret = heap->items;
	return heap->count;
}
