/* A query with --every on a stream: its intervals are answered as they end, and then forgotten. */
#pragma once

#include "analyze/query/answer.h"

/* Whether the input is such a stream. */
static inline bool query_may_go_live(const struct query *query, const struct input *input)
{
	return query->every_ns && input->count == 1 && input->traces->offset < 0;
}

/* For query.c: tells query->answer_live() of the intervals that have ended by then, if any have. */
int live_step(struct query *query, int64_t floor_ns);

/* Whether the row only adds to an interval that has been answered. */
static inline bool answer_is_late(const struct query *query, const struct answer *row)
{
	return row->interval < query->first_interval;
}

/* Whether pairs that began in its interval are still open, and so may come in a late row. */
bool answer_is_pending(const struct query *query, const struct formula *formula,
		       const struct answer *row);
