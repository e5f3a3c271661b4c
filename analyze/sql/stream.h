/* The rows of one table over all the traces, one at a time. */
#pragma once

#include "analyze/sql/plan.h"

/* Starts as { 0 }, and does not move once it is open. */
struct row_stream {
	struct tabulator tabulator;
	size_t which; /* trace */
	bool is_open, has_answer;

	/* The rows of the last step. Each has its id, and then the columns that are used. */
	struct kerf_value *cells;
	size_t count, capacity, at, width;
	size_t *places, *columns; /* of each column in a row, and back */
};

int row_stream_open(struct row_stream *stream, const struct plan *plan, int64_t from_ns,
		    int64_t to_ns, struct kerf_err *err);
/* 0 at the end. */
int row_stream_next(struct row_stream *stream);
/* Leaves it as { 0 }. */
void row_stream_close(struct row_stream *stream);

static inline const struct kerf_value *row_stream_row(const struct row_stream *stream)
{
	return stream->cells + stream->at;
}
