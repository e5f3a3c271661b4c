/* A parsed measure, and arithmetic on the figures of measures. */
#pragma once

#include "analyze/query/condition.h"
#include "analyze/query/metrics.h"

/* A series of values. Where its text can be read in several ways, the trace decides. */
struct measure_spec {
	size_t index; /* among the query's */
	struct place place;
	enum {
		MEASURE_VALUES,
		MEASURE_DURATION,
		MEASURE_DEPTH
	} kind;
	enum {
		CHANGE_NONE,
		CHANGE_DELTA,
		CHANGE_RATE
	} change;
	bool only_counted; /* any value counts as 1 */
	bool needs_percentiles;
	bool needs_no_values; /* its figure is a count, which may well be 0 */

	bool has_path;
	struct path path;
	bool has_field;
	struct pattern field_type;
	const char *field;
	const char
		*counter; /* or NULL. With it, the field is that of this counter's reads, scaled */
	bool has_events;  /* each event of a type is a value */
	struct pattern event_type;

	struct pair_spec *pair;
};

enum figure {
	FIGURE_COUNT,
	FIGURE_MIN,
	FIGURE_MEAN,
	FIGURE_STDDEV,
	FIGURE_MAX,
	FIGURE_SUM,
	FIGURE_TIME_MEAN,
	FIGURE_LOST,
	FIGURE_UNMATCHED_BEGIN,
	FIGURE_UNMATCHED_END,
	FIGURE_PERCENTILE,
	FIGURE_COUNT_RATE,
};

struct formula {
	/* As an operand, a whole measure stands for its figure: a sum for delta, else a mean. */
	enum {
		FORMULA_MEASURE,
		FORMULA_FIGURE,
		FORMULA_NUMBER,
		FORMULA_OPERATION
	} kind;
	struct measure_spec *measure;
	enum figure figure;
	double share; /* of a percentile */

	struct kerf_value number;
	const char *unit;

	char operation;
	struct formula *left, *right;

	const struct counter_metric *metric; /* that it is the whole of; may be NULL */
};

static inline long double formula_operate(char operation, long double left, long double right)
{
	return operation == '+'	  ? left + right
	       : operation == '-' ? left - right
	       : operation == '*' ? left * right
				  : left / right;
}

/* Fails where the relation holds. */
struct gate {
	const char *text, *subject; /* the whole, and its left side */
	struct formula *formula;
	enum comparator relation;
	struct formula *limit;
};
