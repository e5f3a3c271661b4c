#include "format/slots.h"

#include <stdlib.h>
#include <string.h>

#include "format/error.h"

#define LEAST_SLOTS 16

bool slots_grow(struct slots *slots)
{
	struct slots old = *slots;
	size_t size = old.table ? 2 * (old.mask + 1) : LEAST_SLOTS;
	struct slot *table = calloc(size, sizeof(*table));
	if (!table)
		return memory_note_lack();

	slots->table = table;
	slots->mask = size - 1;
	for (size_t i = 0; old.table && i <= old.mask; i++)
		if (old.table[i].number)
			slots_place(slots, old.table[i]);
	free(old.table);
	return true;
}

void slots_remove(struct slots *slots, uint64_t hash, const void *item)
{
	SLOTS_FOR_EACH (slot, slots, hash)
		if (slot->item == item) {
			slots_vacate(slots, slot);
			return;
		}
}

void *slots_next(const struct slots *slots, size_t *at)
{
	while (slots->table && *at <= slots->mask)
		if (slots->table[(*at)++].number)
			return slots->table[*at - 1].item;
	return NULL;
}

void slots_clear(struct slots *slots)
{
	/* Wiping a table that an earlier, larger use left would cost more than this use did. */
	if (slots->mask > 64 * slots->count + 256)
		slots_free(slots);
	else if (slots->count)
		memset(slots->table, 0, (slots->mask + 1) * sizeof(*slots->table));
	slots->count = 0;
}

void slots_free(struct slots *slots)
{
	free(slots->table);
	*slots = (struct slots){ 0 };
}
