/*
 * Corrects p for the number of rows, after Westfall and Young: how often, with the runs dealt out
 * to the sides anew, does any row stand out as much as this one does?
 *
 * Rows that move together, as CPU time and its counters do, are thus not paid for twice. And a few
 * runs can prove a large change among any number of rows, which no bound like Bonferroni's allows.
 */
#pragma once

#include <stddef.h>

#include "format/error.h"

struct shuffled {
	const double *values; /* for each run, the base's first; NAN for unknown */
	double rivals;	      /* it must stand out so many times as rarely as a row with 1 */
	double p;
};

/* Sets each row's p. The same rows always give the same. */
int shuffles_correct(struct shuffled *rows, size_t count, const size_t runs[2],
		     struct kerf_err *err);
