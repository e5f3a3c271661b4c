/* --snapshot-on: noticing the spans that last too long. */
#pragma once

#include "format/batch.h"
#include "record/options.h"

/* Starts with the first three set, and the rest zero. */
struct slow_spans {
	const struct span_limit *limits;
	void (*tell)(void *context, const char *reason);
	void *context;

	struct slots open; /* the newest begin of each thread and name */
	size_t open_count;
	int64_t looked_ns;
	struct runs runs;
	struct span_side {
		const char *name; /* NULL for a type that is no begin or end */
		uint64_t name_hash;
		bool begins, is_scope, is_named_by_field, ends_process;
	} sides[BLOCK_MAX_TYPES]; /* by group */
};

void slow_spans_free(struct slow_spans *spans);
int slow_spans_take(struct slow_spans *spans, const struct kerf_batch *batch, int64_t floor_ns,
		    struct kerf_err *err);
