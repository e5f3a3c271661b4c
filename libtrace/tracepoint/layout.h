/* A tracepoint's format as the fields of a type, and its records as their values. */
#pragma once

#include <event-parse.h>

#include "format/value.h"

/* So many more fields and attributes can be added to a layout. */
#define LAYOUT_SPARE 4

/* Where a field is in a record. */
struct part {
	enum part_form {
		PART_NUMBER,
		PART_TEXT,
		PART_BYTES,
		PART_NUMBERS,
		PART_ADDED, /* it is not in the record, and is left absent */
	} form;
	enum {
		PART_FIXED,
		PART_TO_END,
		PART_APART,    /* its place and size stand here */
		PART_RELATIVE, /* the same, counted from the end of that */
	} where;
	uint16_t offset, size;
	uint8_t item_size;
	uint8_t spare_bits; /* the upper ones of 64, which mean nothing */
	bool is_signed;
};

struct layout {
	struct kerf_type type;
	struct kerf_field *fields;	   /* the type's */
	struct kerf_attribute *attributes; /* the same */
	struct part *parts;		   /* for each field */
	bool swaps;			   /* the records have the other byte order */
};

/* Everything is in the arena, or borrowed from the event. The type is named SYSTEM:EVENT. */
int layout_make(struct tep_event *event, struct arena *arena, struct layout *ret,
		struct kerf_err *err);
/* Gives its place. */
int layout_add_field(struct layout *layout, const char *name, enum kerf_kind kind);
/* Those whose names start so. */
void layout_drop_fields(struct layout *layout, const char *prefix);
void layout_add_attribute(struct layout *layout, const char *name, const char *value);
/* Takes a field from another place, and as text if that is text. */
void layout_move_field(struct layout *layout, int field, const struct tep_format_field *place);

/*
 * Says that its labels are bits, where that of 0 holds while none of zero_mask is set, or with NULL
 * that they are not. False when memory ran out.
 */
bool layout_mark_flags(struct layout *layout, int field, const char *zero_mask,
		       struct arena *arena);
/* For layout.c: the labels that the event's own way of printing has. */
bool layout_find_labels(struct layout *layout, const struct tep_event *event, struct arena *arena);

/* A value for each field. They point into the record and the arena. What it lacks is absent. */
void layout_read(const struct layout *layout, const struct tep_record *record, struct arena *arena,
		 struct kerf_value *ret);
