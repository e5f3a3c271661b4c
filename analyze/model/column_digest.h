/*
 * What a measure needs of one column of integers in a steady batch. The thread that has decoded the
 * column makes it, since handing the column to another CPU costs more than reading it.
 */
#pragma once

#include "format/batch.h"

#define DIGESTED_TYPES 1024

struct column_digest {
	int field;
	/* For each series: its values as a level, from the first to the last. */
	struct level_course {
		int64_t first_ns, last_ns;
		double last, weighted; /* the second: each earlier value times how long it held */
	} * courses;
	/* How often each value from the least on occurs; NULL where they lie too far apart. */
	const uint32_t *counts;
	int64_t least;
	uint32_t range;
};

/* Which to make in advance. Starts as { 0 }. */
struct digest_orders {
	_Atomic uint16_t fields[DIGESTED_TYPES]; /* by type id: a field's place, from 1 */
};

/* For reader_set_digest(), on any thread. */
void column_digests_make(void *orders, struct kerf_batch *batch, struct arena *arena);
/*
 * The group's own, or else one in the arena, and the later ones of its type are ordered. Every
 * series has an event, and every event the field. NULL when memory ran out.
 */
const struct column_digest *column_digest_of(struct digest_orders *orders,
					     const struct kerf_batch *batch, uint32_t group,
					     int field, struct arena *arena);
