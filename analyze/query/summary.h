/*
 * Statistics over any number of values, in bounded memory.
 *
 * Count, least, greatest and an integer sum are exact. So are percentiles, until the summaries
 * that share a budget hold a million values. Then each large one counts its values in buckets
 * that are less than 0.1% wide.
 */
#pragma once

#include "format/value.h"

#define SUMMARY_EXACT_VALUES 1000000
#define SUMMARY_MAX_KEPT (128u << 20)

/* Starts as { 0 }. */
struct summary_budget {
	uint64_t kept;
	bool spent;
};

/* Starts as { .budget = ... }, or as { 0 } where no percentile will be asked for. */
struct summary {
	int64_t *integers;
	uint32_t integer_count, integer_capacity, integers_folded;
	uint32_t real_count, real_capacity;
	long double *reals; /* floats, and integers that int64_t cannot hold */
	struct summary_budget *budget;
	struct sketch *sketch;
	long double reference,
		shift; /* their sum is the mean so far, to more digits than one holds */

	/* These are right after summary_settle(). */
	uint64_t count;
	struct kerf_value min, max;
	long double mean, squares; /* the second: of the distances from the mean */
	__int128 integer_sum;
	long double real_sum;
	bool has_reals;
};

void summary_free(struct summary *summary);
/* The same, and its budget gets back what it has kept. It is settled, and then empty. */
void summary_release(struct summary *summary);
int summary_make_room(struct summary *summary, struct kerf_err *err);

static inline int summary_add_integer(struct summary *summary, int64_t value, struct kerf_err *err)
{
	if (UNLIKELY(summary->integer_count == summary->integer_capacity))
		TRY(summary_make_room(summary, err));
	summary->integers[summary->integer_count++] = value;
	return 0;
}

int summary_add_integers(struct summary *summary, const int64_t *values, size_t count,
			 struct kerf_err *err);

static inline bool summary_keeps_none(const struct summary *summary)
{
	return summary->sketch || !summary->budget;
}

/* For such a one: a block's values, as how often each from the least to the greatest occurs. */
int summary_add_counts(struct summary *summary, int64_t least, const uint32_t *counts,
		       uint32_t range, struct kerf_err *err);
/* number is finite. */
int summary_add(struct summary *summary, const struct kerf_value *number, struct kerf_err *err);
int summary_settle(struct summary *summary, struct kerf_err *err);

/* Absent with fewer than two values. */
struct kerf_value summary_stddev(const struct summary *summary);
/* For each share from 0 to 1, interpolated between ranks. The summary is settled and not empty. */
int summary_percentiles(const struct summary *summary, const double *shares, size_t count,
			struct kerf_value *ret, struct kerf_err *err);

/* An integer if it is one, and else a float. */
struct kerf_value number_from(long double number);
