/* The events of the type counter:read, and what their raw counts stand for. */
#pragma once

#include "analyze/model/replay.h"

#define COUNTER_TYPE "counter:read"

enum counter_field {
	COUNTER_NAME,
	COUNTER_VALUE,
	COUNTER_ENABLED,
	COUNTER_RUNNING,
	COUNTER_USER_ONLY,
	COUNTER_SCALE,
	COUNTER_UNIT,
	COUNTER_FIELDS
};

/* Where a type has each; -1 for one that it lacks. */
struct counter_plan {
	int fields[COUNTER_FIELDS];
};

/* Totals since the counter was started. Its texts are the event's. */
struct counter_read {
	int64_t value; /* -1 where the counter has not run, or could not be read */
	int64_t enabled_ns, running_ns;
	double scale; /* what a count is worth in the unit */
	struct kerf_value unit;
	bool is_user_only;
};

/* Marks the fields as wanted. False for another type. */
bool counter_plan_make(struct counter_plan *ret, const struct kerf_type *type, bool *fields);
/* Absent unless it is a string. */
struct kerf_value counter_name_of(const struct counter_plan *plan, const struct run *event);
struct counter_read counter_read_of(const struct counter_plan *plan, const struct run *event);

/* Safe for a terminal, and in the arena. *ret is NULL for a plain count. False without memory. */
bool counter_keep_unit(const struct counter_read *read, const char *name, struct arena *arena,
		       const char **ret);

/*
 * The raw count between two reads, as if the counter had run for all the time that it was enabled.
 * before may be all 0. *ret_is_estimate tells that it has not.
 */
long double counter_between(const struct counter_read *before, const struct counter_read *now,
			    bool *ret_is_estimate);
