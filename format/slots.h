/*
 * The hash table of the hot paths: open addressing, with no allocation for an entry.
 *
 * It maps a hash to items, which are pointers or small numbers other than 0. The caller tells
 * apart the items that share a hash. A table starts as { 0 }.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct slot {
	uint64_t hash;
	union {
		uintptr_t number;
		void *item;
	};
};

struct slots {
	struct slot *table;
	size_t mask, count;
};

/* Distinct words give distinct results for one seed, so such a hash can stand for its word. */
static inline uint64_t hash_word(uint64_t seed, uint64_t word)
{
	uint64_t x = (seed + word) * UINT64_C(0x9e3779b97f4a7c15);
	x = (x ^ (x >> 32)) * UINT64_C(0xd6e8feb86659fd93);
	return x ^ (x >> 32);
}

/* The first slot with this hash at or after place at; NULL if none. */
static inline struct slot *slots_scan(const struct slots *slots, uint64_t hash, size_t at)
{
	if (!slots->table)
		return NULL;
	for (;; at++) {
		struct slot *slot = &slots->table[at & slots->mask];
		if (!slot->number)
			return NULL;
		if (slot->hash == hash)
			return slot;
	}
}

static inline struct slot *slots_find(const struct slots *slots, uint64_t hash)
{
	return slots_scan(slots, hash, (size_t)hash);
}

/* Visits the slots with this hash. The table may not change meanwhile. */
#define SLOTS_FOR_EACH(name, slots, wanted)                         \
	for (struct slot *name = slots_find(slots, wanted); (name); \
	     (name) = slots_scan(slots, (name)->hash, (size_t)((name) - (slots)->table) + 1))

/* False when memory ran out. */
bool slots_add_number(struct slots *slots, uint64_t hash, uintptr_t number);

static inline bool slots_add(struct slots *slots, uint64_t hash, void *item)
{
	return slots_add_number(slots, hash, (uintptr_t)item);
}

void slots_remove(struct slots *slots, uint64_t hash, const void *item);

/* For a walk over all items: the next one from *at, which starts as 0; NULL at the end. */
void *slots_next(const struct slots *slots, size_t *at);

void slots_clear(struct slots *slots);
void slots_free(struct slots *slots);
