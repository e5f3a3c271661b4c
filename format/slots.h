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
/* NOLINTBEGIN(bugprone-macro-parentheses): name is being declared */
#define SLOTS_FOR_EACH(name, slots, wanted)                         \
	for (struct slot *name = slots_find(slots, wanted); (name); \
	     (name) = slots_scan(slots, (name)->hash, (size_t)((name) - (slots)->table) + 1))

/* NOLINTEND(bugprone-macro-parentheses) */

bool slots_grow(struct slots *slots);

static inline void slots_place(struct slots *slots, struct slot slot)
{
	size_t at = slot.hash & slots->mask;
	while (slots->table[at].number)
		at = (at + 1) & slots->mask;
	slots->table[at] = slot;
}

/* False when memory ran out. */
static inline bool slots_add_number(struct slots *slots, uint64_t hash, uintptr_t number)
{
	/* A small table is kept sparse: each collision costs a mispredicted branch. */
	size_t spread = slots->mask < 4095 ? 16 : 2;
	if (slots->count * spread >= slots->mask && !slots_grow(slots))
		return false;
	slots_place(slots, (struct slot){ .hash = hash, .number = number });
	slots->count++;
	return true;
}

static inline bool slots_add(struct slots *slots, uint64_t hash, void *item)
{
	return slots_add_number(slots, hash, (uintptr_t)item);
}

static inline void slots_vacate(struct slots *slots, const struct slot *slot)
{
	/* Close the hole with each later entry that would be out of reach behind it. */
	size_t mask = slots->mask, hole = (size_t)(slot - slots->table);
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

void slots_remove(struct slots *slots, uint64_t hash, const void *item);

/* For a walk over all items: the next one from *at, which starts as 0; NULL at the end. */
void *slots_next(const struct slots *slots, size_t *at);

void slots_clear(struct slots *slots);
void slots_free(struct slots *slots);
