/*
 * What still holds of earlier events, beside processes and variables: each key's last gauges and
 * totals, and the losses that reach past the present. A part of a trace starts with these.
 */
#pragma once

#include "libtrace/state/processes.h"

#define LEVELS_MAX (1u << 16)

struct level {
	const struct kerf_type *type;
	int64_t time_ns;
	int64_t until_ns; /* of a loss; else INT64_MAX */
	struct kerf_origin origin;
	struct held values; /* an array, with one for each field */
	uint64_t key;
};

/* Starts as { 0 }. It borrows the types. */
struct levels {
	struct slots by_key;
	size_t prune_count; /* from so many on, it looks for those that are over */
	uint64_t losses;
	const struct kerf_type *of_threads[4]; /* the types whose key is a thread */
	struct kerf_value values[KERF_MAX_FIELDS];
};

void levels_free(struct levels *levels);
bool levels_want(const struct kerf_type *type);
/* The run is of a type that is wanted, with all its fields. Past the limit, no key is added. */
int levels_run(struct levels *levels, const struct processes *processes, const struct run *run,
	       struct kerf_err *err);
/* Forgets the losses that are over by then, and the processes that have ended. */
void levels_prune(struct levels *levels, const struct processes *processes, int64_t time_ns);
