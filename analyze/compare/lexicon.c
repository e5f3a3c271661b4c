#include "analyze/compare/lexicon.h"

#include <stdlib.h>

void lexicon_free(struct lexicon *l)
{
	free(l->texts);
	slots_free(&l->numbers);
	arena_free(&l->arena);
}

uint32_t lexicon_number(struct lexicon *l, const void *bytes, size_t len)
{
	struct kerf_value text = value_text(len ? bytes : "", len);
	uint64_t hash = value_hash(0, &text);
	SLOTS_FOR_EACH (slot, &l->numbers, hash)
		if (!value_compare(&l->texts[slot->number], &text))
			return (uint32_t)slot->number;
	if (!(text.text = arena_text(&l->arena, text.text, len)) ||
	    !ARRAY_RESERVE(l->texts, l->capacity, l->count + 2) ||
	    !slots_add_number(&l->numbers, hash, l->count + 1))
		return 0;
	l->texts[++l->count] = text;
	return (uint32_t)l->count;
}
