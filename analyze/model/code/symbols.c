#include "analyze/model/code/symbols.h"

#include <stdlib.h>

#include "format/buffer.h"

/* A JIT compiler can use one address again and again. */
#define MOST_OVERLAPS 4096

void symbols_free(struct symbols *s)
{
	free(s->list);
	*s = (struct symbols){ 0 };
}

bool symbols_add(struct symbols *s, struct symbol symbol)
{
	if (!ARRAY_RESERVE(s->list, s->capacity, s->count + 1))
		return false;
	s->list[s->count++] = symbol;
	s->is_sorted = false;
	return true;
}

static int compare_symbols(const void *a, const void *b)
{
	const struct symbol *x = a, *y = b;
	return COMPARE(x->start, y->start) ?: COMPARE(x->rank, y->rank) ?: strcmp(y->name, x->name);
}

const struct symbol *symbols_find(struct symbols *s, uint64_t address)
{
	if (!s->is_sorted && s->count) {
		qsort(s->list, s->count, sizeof(*s->list), compare_symbols);
		for (size_t i = 0; i < s->count; i++)
			s->list[i].reach = MAX(s->list[i].end, i ? s->list[i - 1].reach : 0);
		s->is_sorted = true;
	}
	size_t low = 0, high = s->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (s->list[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	const struct symbol *best = NULL;
	for (size_t i = low; i-- && s->list[i].reach > address && low - i <= MOST_OVERLAPS;)
		if (s->list[i].end > address && (!best || s->list[i].rank > best->rank))
			best = &s->list[i];
	return best;
}
