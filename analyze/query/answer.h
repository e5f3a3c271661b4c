/* The rows of a query that has run, and the figures in them. */
#pragma once

#include "analyze/query/query.h"

/* One formula, for one group and interval. */
struct answer {
	size_t question; /* the place of its formula */
	uint32_t group;
	int64_t interval;
};

/* Starts as { 0 }. */
struct answers {
	struct answer *rows; /* by interval, then question, then group */
	size_t count, capacity;
};

void answers_free(struct answers *answers);
/* A formula of counts has a row for every interval; any other, only where it has data. */
int answers_list(const struct query *query, struct formula *const *formulas, size_t count,
		 struct answers *ret, struct kerf_err *err);

/* Absent where the row has none, as for a division by zero. */
int answer_value(const struct query *query, const struct formula *formula, const struct answer *row,
		 struct kerf_value *ret, struct kerf_err *err);
/* The same for a plot, where a level stands at its mean over time, even if it was not assigned. */
int answer_course(const struct query *query, const struct formula *formula,
		  const struct answer *row, struct kerf_value *ret, struct kerf_err *err);
/* What may be missing from the row, or with NULL, from any. */
struct lost answer_lost(const struct query *query, const struct formula *formula,
			const struct answer *row);

static inline int64_t answer_time(const struct query *query, const struct answer *row)
{
	return query->origin_ns + row->interval * query->every_ns;
}

/* Any but a percentile, a rate and lost. tally may be NULL. */
struct kerf_value tally_figure(const struct measure *measure, const struct tally *tally,
			       enum figure figure);

/* NULL for a plain number. It lives in the query's arena. */
const char *formula_unit(struct query *query, const struct formula *formula);
const char *measure_unit(struct query *query, const struct measure *measure);
bool formula_is_lower_bound(const struct query *query, const struct formula *formula);

struct counter_caveats {
	bool has_counters, is_estimate, is_user_only;
	uint32_t least_uncounted, most_uncounted; /* over its counters; 0 without a row */
};

/* Of the row, or with NULL, of any. */
struct counter_caveats answer_caveats(const struct query *query, const struct formula *formula,
				      const struct answer *row);
