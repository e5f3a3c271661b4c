/* Which end belongs to which begin, decided once, so that a number can stand for it. */
#include "analyze/import/sink.h"

/* An end looks for its name among so many of its key's begins. */
#define MOST_PASSED 256
#define MOST_OPEN (1 << 20)

struct open_span {
	uint64_t number, name_hash;
	struct open_span *older;
};

void spans_free(struct sink *s)
{
	size_t at = 0;
	for (struct open_span *span; (span = slots_next(&s->open_spans, &at));)
		while (span)
			free(TAKE(span, span->older));
	slots_free(&s->open_spans);
}

static int open_span(struct sink *s, struct slot *slot, uint64_t key, uint64_t name_hash)
{
	if (s->open_count++ == MOST_OPEN)
		return kerf_fail(s->err, E2BIG,
				 "over %d spans are open at once; are their ends missing?",
				 MOST_OPEN);
	AUTO_FREE struct open_span *span = malloc(sizeof(*span));
	if (!span || (!slot && !slots_add(&s->open_spans, key, span)))
		return kerf_no_memory(s->err);
	*span = (struct open_span){ ++s->span_count, name_hash, slot ? slot->item : NULL };
	if (slot)
		slot->item = span;
	TAKE_PTR(span);
	return 0;
}

/* One without a name ends the newest. */
static uint64_t close_span(struct sink *s, struct slot *slot, bool is_named, uint64_t name_hash)
{
	struct open_span *newest = slot->item, **link = &newest;
	for (int passed = 0; is_named && (*link)->name_hash != name_hash; passed++)
		if (passed == MOST_PASSED || !*(link = &(*link)->older))
			return 0;
	AUTO_FREE struct open_span *span = TAKE(*link, (*link)->older);
	s->open_count--;
	if (newest)
		slot->item = newest;
	else
		slots_vacate(&s->open_spans, slot);
	return span->number;
}

int spans_number(struct sink *s, struct arrival *event)
{
	const struct kerf_value *name = &event->values[0];
	struct kerf_value *key = &event->values[1];
	if (key->i >= 0) /* it is a number already */
		return 0;
	struct slot *slot = slots_find(&s->open_spans, key->u);
	if (event->type->flags & CLOSES_SPAN) {
		key->u = slot ? close_span(s, slot, name->size, value_hash(0, name)) : 0;
		return 0;
	}
	TRY(open_span(s, slot, key->u, value_hash(0, name)));
	key->u = s->span_count;
	return 0;
}
