/* The figures that are derived from counters. Each is a formula of the query language. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "format/buffer.h"

/* Where CPUs differ, a metric has several rows. The first that a trace has the counters for counts.
 */
struct counter_metric {
	const char *name, *unit; /* the second may be NULL */
	const char *set;	 /* of -c, which has its counters */
	bool higher_is_better;
	const char *description;
	const char *formula;
};

/* It ends with a row without a name. */
extern const struct counter_metric counter_metrics[];

/* A metric as a trace has it. */
struct metric_binding {
	const struct counter_metric *metric;
	const char *ending; /* the modifiers of its counters: "" or ":u", say */
};

/* The first row whose name is these len bytes, in any case; NULL if there is none. */
const struct counter_metric *metric_find(const char *name, size_t len);

/*
 * Looks among the names of counters for those of a metric, which is its first row. ending may be
 * NULL for any, of which none at all is preferred. False if they are not all there.
 */
bool metric_bind(const struct counter_metric *metric, const char *ending, const char *const *names,
		 size_t count, struct metric_binding *ret);

/* Steps to the next metric that can be had, once for each ending. Start with *at = 0. */
bool metrics_next(const char *const *names, size_t count, size_t *at, struct metric_binding *ret);
