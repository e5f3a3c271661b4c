/* Rows of figures, one for each run of two sides, and what they show. doc/statistics.md says how.
 */
#pragma once

#include <math.h>

#include "analyze/compare/ranks.h"
#include "analyze/model/losses.h"
#include "format/slots.h"

#define COMPARISON_MAX_RUNS 10000
#define COMPARISON_MAX_VALUES (UINT64_C(1) << 26)
#define COMPARISON_MAX_ROWS (1u << 21)

enum {
	BASE,
	NEW
};

/* What a row is about. The kinds share the chance of a false alarm evenly, however many rows each
 * has. */
enum row_kind {
	OF_RUN,
	OF_MEASURE,
	OF_SPAN,
	OF_GROUP,
	OF_PROGRAM,
	OF_PROCESS,
	OF_BRANCH, /* a process with its descendants */
	OF_FUNCTION,
	ROW_KINDS
};

enum outcome {
	IS_INCONCLUSIVE,
	IS_SAME,
	IS_WORSE,
	IS_BETTER,
	IS_NEW,
	IS_GONE
};

struct row {
	enum row_kind kind;
	uint32_t node;		    /* of a process or a branch */
	const char *metric, *scope; /* the second is safe for a terminal */
	const char *unit;	    /* may be NULL */
	struct kerf_value *keys;    /* of --by; may be NULL */
	double *values;		    /* for each run, the base's first; NAN for unknown */
	uint32_t present[2];	    /* the runs that have such a scope */
	struct lost lost;
	double whole; /* of a function: what all have in a run, on average */
	bool adds_up; /* a run without it has 0 of it */
	bool of_processes;
	bool higher_is_better;
	bool is_asked;	 /* by -m or a gate */
	bool has_failed; /* a gate */

	/* From comparison_judge(). A number that cannot be had is NAN. */
	bool is_judged; /* it has runs enough for some result to be significant */
	enum outcome outcome;
	int direction;
	size_t counts[2];
	double medians[2], low, high;
	double spread; /* the standard deviation within the sides */
	double p_alone, p;
	size_t runs_needed; /* on each side, for an inconclusive one; else 0 */
};

/* Starts as { 0 }, but for the first three. */
struct comparison {
	size_t runs[2];
	double margin; /* a row is the same if it is known to be within this share of its base */
	size_t rounds; /* how many comparisons, with this one, share the chance of a false alarm */

	struct row **rows; /* in the order of their making */
	size_t count, capacity;
	struct slots by_name;
	struct arena arena;
};

void comparison_free(struct comparison *comparison);

static inline size_t comparison_runs(const struct comparison *comparison)
{
	return comparison->runs[BASE] + comparison->runs[NEW];
}

static inline int comparison_side(const struct comparison *comparison, size_t run)
{
	return run >= comparison->runs[BASE];
}

/* By the kind, node, metric and scope of like. NULL if there is none. */
struct row *comparison_find(const struct comparison *comparison, const struct row *like);
/* The same, or else a new row: a copy of like, with its texts, that has no value yet. */
int comparison_row(struct comparison *comparison, const struct row *like, struct row **ret,
		   struct kerf_err *err);

int comparison_judge(struct comparison *comparison, struct kerf_err *err);
/* After that: p for these rows, corrected for them alone. NAN for one that is not judged. */
int comparison_judge_among(const struct comparison *comparison, struct row *const *rows,
			   size_t count, double *ret_p, struct kerf_err *err);
/* Whether some result could be significant with so many runs. */
bool comparison_is_enough(const struct comparison *comparison, size_t base_runs, size_t new_runs);
/* On each side, before anything can be significant. */
size_t comparison_least_runs(const struct comparison *comparison);

/* How much worse a row may be. */
struct tolerance {
	double limit; /* a share of the base, or an amount */
	bool is_share, includes_limit;
	bool on_fall; /* a fall is what counts, whichever way is better */
};

bool row_is_past(const struct row *row, const struct tolerance *tolerance, double difference);
/* Past it, and significant by this p. */
bool row_fails(const struct row *row, const struct tolerance *tolerance, double p);

static inline bool row_has_changed(const struct row *row)
{
	return row->outcome == IS_WORSE || row->outcome == IS_BETTER;
}

static inline bool row_is_one_sided(const struct row *row)
{
	return row->outcome == IS_NEW || row->outcome == IS_GONE;
}

static inline double row_difference(const struct row *row)
{
	if (row_is_one_sided(row) && row->adds_up)
		return row->outcome == IS_NEW ? row->medians[NEW] : -row->medians[BASE];
	return row->medians[NEW] - row->medians[BASE];
}

/* An amount as a share of the base: infinite where that is 0 and the amount is not. */
static inline double row_share(const struct row *row, double amount)
{
	return amount == 0 && !isnan(row->medians[BASE]) ? 0 : amount / fabs(row->medians[BASE]);
}
