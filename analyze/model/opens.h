/* The open begins of one kind of pair, by key and by owner. Inline, as each event comes here. */
#pragma once

#include "analyze/model/pairs.h"

/* The open begins that end with one process, or under KERF_UNKNOWN those that end with none. */
struct owner {
	int32_t pid;
	struct open *first;
};

/* NULL where there is none. */
struct owner *opens_owner(const struct pairs *pairs, int32_t pid);
/* Sees to it that there is a spare begin, and that recent_owner is this pid's. */
int opens_prepare(struct pairs *pairs, int32_t owner);

/* Adds the thread or process to a key. */
static inline struct pair_key opens_narrow(struct pair_key key, enum pair_reach reach,
					   const struct kerf_origin *origin)
{
	uint64_t task = (uint64_t)(uint32_t)origin->pid << 32 |
			(reach == IN_THREAD ? (uint32_t)origin->tid : 0);
	return reach == IN_TRACE
		       ? key
		       : (struct pair_key){ key.hash + (task ^ task >> 32) *
							       UINT64_C(0x9e3779b97f4a7c15),
					    key.check + task };
}

/* The slot holds the oldest begin of a key; NULL if none is open. */
static inline struct slot *opens_find(const struct pairs *p, struct pair_key key)
{
	SLOTS_FOR_EACH (slot, &p->by_key, key.hash)
		if (((struct open *)slot->item)->check == key.check)
			return slot;
	return NULL;
}

static inline struct open *opens_choose(const struct pairs *p, const struct slot *slot)
{
	struct open *oldest = slot->item;
	return p->fifo ? oldest : oldest->older;
}

/* slot is what opens_find() gave. */
static inline int opens_add(struct pairs *p, const struct slot *slot, struct pair_key key,
			    enum pair_reach reach, int64_t time_ns,
			    const struct kerf_origin *origin, struct open **ret)
{
	int32_t pid = reach == IN_TRACE ? KERF_UNKNOWN : origin->pid;
	if (UNLIKELY(!p->spare || !p->recent_owner || p->recent_owner->pid != pid))
		TRY(opens_prepare(p, pid));

	struct owner *owner = p->recent_owner;
	struct open *open = *ret = p->spare;
	p->spare = open->next;
	open->time_ns = time_ns;
	open->number = p->begins++;
	open->origin = *origin;
	open->hash = key.hash;
	open->check = key.check;
	open->in_thread = reach == IN_THREAD;
	if ((open->next = owner->first))
		open->next->previous = &open->next;
	*(open->previous = &owner->first) = open;

	if (LIKELY(!slot)) {
		open->newer = open->older = open;
		return slots_add(&p->by_key, key.hash, open) ? 0 : kerf_no_memory(p->replay->err);
	}
	open->newer = slot->item;
	open->older = open->newer->older;
	open->newer->older = open->older->newer = open;
	return 0;
}

/* The begin can still be read, until the next is added. */
static inline void opens_remove(struct pairs *p, struct slot *slot, struct open *open)
{
	if (LIKELY(open->newer == open)) {
		slots_vacate(&p->by_key, slot);
	} else {
		slot->item = slot->item == open ? open->newer : slot->item;
		open->newer->older = open->older;
		open->older->newer = open->newer;
	}
	if ((*open->previous = open->next))
		open->next->previous = open->previous;
	open->next = p->spare;
	p->spare = open;
}
