/* The grammar of assignments, whose paths queries share. doc/instrumenting.md gives it. */
#pragma once

#include "libtrace/state/scan.h"

#define PATH_MAX_STEPS 16
#define PATH_MAX_NESTING 8
#define STATEMENT_MAX_ARGUMENTS 16

/* The type of a statement that was put together at run time; its first field is the text. */
#define STATEMENT_TYPE "emit:statement"

struct path {
	struct term *steps;
	uint32_t count;
};

struct term {
	enum {
		TERM_LITERAL,
		TERM_FIELD,
		TERM_PATH,
		TERM_ANY
	} kind;
	union {
		struct kerf_value literal;
		int field; /* the place of its conversion in the format */
		struct path path;
	};
};

struct statement {
	struct path target;
	int key_fields; /* how many conversions the target has; they are the first */
	int fields;
	enum {
		ASSIGN_SET,
		ASSIGN_ADD,
		ASSIGN_SUBTRACT,
		ASSIGN_NIL,
		ASSIGN_CONSTRUCT
	} action;
	struct term *values; /* one; none for nil; a constructor's name and then its arguments */
	uint32_t value_count;
};

/* What these give points into the scan's text and arena. A mistake is left in the scan. */
struct path path_parse(struct scan *scan);
/* The text starts with #. */
struct statement statement_parse(struct scan *scan);

/*
 * Checks a statement; is_format says whether it may have conversions. Gives the count of its
 * key fields, -EINVAL with the mistake and its column, or -ENOMEM.
 */
int statement_check(const char *text, bool is_format, struct kerf_err *err);

bool path_has_inner_path(const struct path *path);

/* The length of a plain format's stem: its words before the first field. */
size_t format_stem(const char *format, size_t len);
