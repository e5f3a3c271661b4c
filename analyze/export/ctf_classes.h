/*
 * Events as libbabeltrace2's. CTF has no unknown value and no field of any kind, so there is a
 * class for each set of the fields that a type's events have, and of their kinds.
 */
#pragma once

#include <babeltrace2/babeltrace.h>

#include "format/batch.h"

/* Starts as { 0 }, but for the first two. */
struct ctf_classes {
	bt_trace_class *trace;
	bt_stream_class *stream;
	struct slots by_shape;
	struct buffer text;
};

/* Borrowed; NULL when memory ran out. */
bt_event_class *ctf_class_of(struct ctf_classes *classes, const struct run *event);
/* False when memory ran out. */
bool ctf_fill(struct ctf_classes *classes, bt_field *payload, const struct run *event);
bool ctf_set_text(struct ctf_classes *classes, bt_field *field, struct kerf_value text);
/* It takes the member's class, which may be NULL after a failure. */
bool ctf_add_member(bt_field_class *structure, const char *name, bt_field_class *member);
