/* A field's integers, or the count of events, from a steady batch's columns and all at once. */
#pragma once

#include "analyze/query/query.h"

/* For a group of a batch: a field's place, or one of these. */
enum {
	COUNT_EVENTS = -1,
	LEAVE_GROUP = -2
};

/* Whether each event of the group has the field, and its cell is an integer that int64_t holds. */
bool column_fits_int64(const struct group *group, int field);

/* For values that are no levels or changes. 1 if it has taken them, and 0 if it cannot. */
int field_columns_take(struct measure *measure, const struct kerf_batch *batch, const int *fields);
