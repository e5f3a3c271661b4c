/* A trace's times as wall times, in the local time zone, and back. */
#pragma once

#include "format/units.h"
#include "format/value.h"

/* Starts as { 0 }. From each pair's time on, wall time is trace time plus its offset. */
struct wall {
	struct wall_pair {
		int64_t time_ns, offset_ns;
	} * pairs;
	size_t count, capacity;
};

void wall_free(struct wall *wall);
/* start is the fact wall_ns, or NULL. What is known already is passed over. */
int wall_start(struct wall *wall, const struct kerf_value *start, struct kerf_err *err);
int wall_add(struct wall *wall, int64_t time_ns, int64_t wall_ns, struct kerf_err *err);

/* Since the epoch, and the same as the local zone counts. The trace must have a wall time. */
int64_t wall_at(const struct wall *wall, int64_t time_ns);
int64_t wall_local_ns(const struct wall *wall, int64_t time_ns);
/* ISO 8601 with nanoseconds and the zone; empty if the trace has no wall time. */
struct short_text wall_show(const struct wall *wall, int64_t time_ns);

/* A time as it was typed. */
struct moment {
	enum {
		MOMENT_NONE,
		MOMENT_TRACE,
		MOMENT_WALL,
		MOMENT_OF_DAY
	} kind;
	int64_t ns; /* from the trace's start, the epoch or midnight */
};

/* "1.5s", "03:12:45" or "2026-01-31T03:12:45.5+01:00". what names the option. */
int moment_parse(const char *text, const char *what, struct moment *ret, struct kerf_err *err);

/* Leaves *ret_ns as it is for no moment. A time of day is the one nearest to the trace. */
int moment_resolve(const struct moment *moment, const struct wall *wall, int64_t end_ns,
		   int64_t *ret_ns, struct kerf_err *err);
