/* The bins of a histogram: round edges, on a scale that suits the values. */
#pragma once

#include "analyze/query/query.h"

#define BINS_MAX 200

enum scale {
	SCALE_AUTO,
	SCALE_LINEAR,
	SCALE_LOG
};

/* Bin N holds the values from edges[N] up to, but without, edges[N + 1]. */
struct bins {
	long double edges[2 * BINS_MAX + 4];
	size_t count;
	bool is_log;
	struct query *query; /* set by the caller; its arena holds the counts */
};

/* For a list of settled tallies that keep their percentiles. wanted is about how many, or 0. */
int bins_choose(struct bins *bins, const struct tally *tallies, const char *unit, enum scale scale,
		size_t wanted, struct kerf_err *err);
int bins_count(const struct bins *bins, struct tally *tally, const struct kerf_value *value,
	       struct kerf_err *err);
/* Runs the query again to count its values, so that the counts are exact however many there are. */
int bins_fill(struct bins *bins, struct kerf_err *err);

/* A count for each bin; NULL for a tally without values. */
static inline const uint64_t *bins_counts(const struct tally *tally)
{
	return tally ? tally->extra : NULL;
}
