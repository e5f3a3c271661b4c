/*
 * The rows of one type of system sample, from one sweep to the next. It undoes wraps, notices what
 * has gone or begun anew, and leaves out the rows that have not changed.
 */
#pragma once

#include "record/recorder.h"

#define SAMPLER_SOURCE "sampler"
#define SERIES_MAX_NUMBERS 20

/* Starts with its first three fields set, and the others zero. */
struct series_table {
	struct kerf_writer *writer;
	const struct kerf_type *type; /* its name, then numbers, and perhaps a flag */
	const int64_t *scales;	      /* from the file's units, for each number; 0 for 1 */
	bool is_wide; /* its totals have 64 bits on every machine, so one that falls is new */
	struct slots rows;
	uint64_t round;
};

void series_free(struct series_table *series);

/* A row as the file has it: -1 for a number that it lacks. */
struct series_row {
	struct kerf_value name;
	int64_t numbers[SERIES_MAX_NUMBERS];
	/* May be NULL. Gives the flag, once for each series. */
	struct kerf_value (*flag)(void *context, struct kerf_value name);
	void *context;
};

/* 1 if the row is new or has changed, and so was written. */
int series_put(struct series_table *series, int64_t time_ns, const struct series_row *row,
	       struct kerf_err *err);
/* A number as it was last put; -1 where there is none. */
int64_t series_last(const struct series_table *series, struct kerf_value name, size_t place);
/* Ends the series that have had no row since the last call, each with a row of unknowns. */
int series_end_round(struct series_table *series, int64_t time_ns, struct kerf_err *err);
