/* The events that found no room, counted by source until they can be told as losses. */
#pragma once

#include "format/batch.h"
#include "libtrace/rows.h"

/* Starts as { 0 }. The last source stands for any that finds no place. */
struct spill {
	struct spilled {
		char source[24];
		int64_t count; /* or KERF_UNKNOWN */
		int64_t from_ns, until_ns;
	} sources[12];
	size_t count;
	uint64_t events; /* ever, less the rows that have stood in for them */
	uint64_t lost;	 /* ever, without those that told of a loss */
};

void spill_add(struct spill *spill, const struct kerf_batch *batch);
/* One that is no loss itself counts for the source that stands for any. */
void spill_add_event(struct spill *spill, const struct kerf_type *type, int64_t time_ns,
		     const struct kerf_value *values);
/* Adds a row of this type for each source, none later than floor_ns, and starts anew. */
int spill_admit(struct spill *spill, const struct kerf_type *loss, int64_t floor_ns,
		struct rows *rows, struct kerf_err *err);
/* Moves what has found no room from one count to the other. */
void spill_count(const struct spill *spill, uint64_t *events, uint64_t *lost);
