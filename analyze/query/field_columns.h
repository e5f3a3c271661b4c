/* A field's integers, or the count of events, from a steady batch's columns and all at once. */
#pragma once

#include "analyze/query/query.h"

/* For a group of a batch: a field's place, or one of these. */
enum {
	COUNT_EVENTS = -1,
	LEAVE_GROUP = -2
};

/* None of the values is a level or a change. 1 if it has taken them, and 0 if they must go one by
 * one. */
int field_columns_take(struct measure *measure, const struct kerf_batch *batch, const int *fields);
