#include "format/slots.h"

#include <stdlib.h>
#include <string.h>

#define LEAST_SLOTS 16

static void place(struct slots *slots, struct slot slot)
{
	size_t at = slot.hash & slots->mask;
	while (slots->table[at].number)
		at = (at + 1) & slots->mask;
	slots->table[at] = slot;
}

static bool grow(struct slots *slots)
{
	struct slots old = *slots;
	size_t size = old.table ? 2 * (old.mask + 1) : LEAST_SLOTS;
	struct slot *table = calloc(size, sizeof(*table));
	if (!table)
		return false;

	slots->table = table;
	slots->mask = size - 1;
	for (size_t i = 0; old.table && i <= old.mask; i++)
		if (old.table[i].number)
			place(slots, old.table[i]);
	free(old.table);
	return true;
}

bool slots_add_number(struct slots *slots, uint64_t hash, uintptr_t number)
{
	/* A small table is kept sparse: each collision costs a mispredicted branch. */
	size_t spread = slots->mask < 4095 ? 16 : 2;
	if ((!slots->table || slots->count * spread > slots->mask) && !grow(slots))
		return false;
	place(slots, (struct slot){ .hash = hash, .number = number });
	slots->count++;
	return true;
}

void slots_remove(struct slots *slots, uint64_t hash, const void *item)
{
	size_t mask = slots->mask, hole = hash & mask;
	if (!slots->table)
		return;
	for (; slots->table[hole].item != item; hole = (hole + 1) & mask)
		if (!slots->table[hole].number)
			return;

	/* Close the hole with each later entry that would be out of reach behind it. */
	for (size_t at = (hole + 1) & mask; slots->table[at].number; at = (at + 1) & mask) {
		size_t home = slots->table[at].hash & mask;
		if (((at - home) & mask) >= ((at - hole) & mask)) {
			slots->table[hole] = slots->table[at];
			hole = at;
		}
	}
	slots->table[hole].number = 0;
	slots->count--;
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
