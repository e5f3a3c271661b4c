/* The figures of the machine and its devices, as iostat and sar name them, over some samples. */
#pragma once

#include "analyze/model/history.h"

struct vital {
	enum series_kind kind;
	enum {
		VITAL_PERCENT, /* of the time */
		VITAL_LOAD,    /* the same, with 1 for all of it */
		VITAL_RATE,
		VITAL_LEVEL,
		VITAL_LESS, /* one level less another */
		VITAL_EACH, /* a time for each of a count */
	} form;
	const char *name, *unit; /* the unit may be NULL */
	const char *field;	 /* or NULL, and then: */
	int figure;
	const char *other;
};

/* Those of one kind are together, the most telling first. The last has no name. */
extern const struct vital vitals[];
extern const char *const vital_kind_names[SERIES_KINDS];

const struct vital *vitals_of(enum series_kind kind);

/* NAN where unknown. */
struct spread {
	double min, mean, max;
};

/* Over those of the samples from first to before end in which it is known. */
struct spread vital_spread(const struct vital *vital, const struct history *history,
			   const struct time_series *series, int64_t first, int64_t end);

/* Whether it was there in any of these samples, or with if_busy, did anything in them. */
bool vitals_apply(const struct time_series *series, int64_t first, int64_t end, bool if_busy);
