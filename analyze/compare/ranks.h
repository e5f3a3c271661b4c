/* Two samples by their ranks: the Mann-Whitney test, and the interval for a shift that goes with
 * it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "format/error.h"

/* Of all that is said about a comparison: the chance of a false alarm. */
#define ALARM_CHANCE 0.05

/* Each side is sorted, and has at least one value. */
struct samples {
	const double *values[2];
	size_t counts[2];
};

/* How often each sum of ranks comes about, kept from one test to the next. Starts as { 0 }. */
struct rank_table {
	size_t counts[2];
	double *at_most; /* by twice the rank sum of the smaller side */
};

struct rank_result {
	double p;	  /* two-sided */
	int direction;	  /* 1 if the second side tends to be greater, -1 if less, or 0 */
	double low, high; /* of the shift, at 95%; NAN with too few values */
};

void rank_table_free(struct rank_table *table);
/* Prepares exact tests for untied samples of these sizes, where they are small enough. */
int rank_table_fill(struct rank_table *table, const size_t counts[2], struct kerf_err *err);
int ranks_test(const struct samples *samples, const struct rank_table *table,
	       struct rank_result *ret, struct kerf_err *err);

/* In how many ways so many values can fall on the two sides. */
double ranks_splits(size_t one, size_t other);

/* The least p that samples of these sizes can give. */
static inline double ranks_least_p(size_t one, size_t other)
{
	return 2 / ranks_splits(one, other);
}

/* The z that a standard normal value is above with this chance. */
double normal_bound(double chance);
