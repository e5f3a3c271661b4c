/*
 * Reading the words, numbers and strings of a statement or a query.
 *
 * Like a cursor, a scan keeps its first fault and then finds nothing more. Each function first
 * skips white space.
 */
#pragma once

#include "format/value.h"

struct scan {
	const char *text, *at; /* ends with a NUL */
	struct arena *arena;   /* for all that is parsed */
	const char *fault, *fault_at;
	bool no_memory;
	unsigned depth;

	bool conversions; /* the text is a printf format, */
	int fields;	  /* of which so many conversions have been read */
	bool wildcards;	  /* a path may have * */
};

static inline struct scan scan_over(const char *text, struct arena *arena)
{
	return (struct scan){ .text = text, .at = text, .arena = arena };
}

/* fault is a static string, and is about the place where the scan stands. */
void scan_reject(struct scan *scan, const char *fault);
/* Cleared memory, or NULL and a fault. */
void *scan_alloc(struct scan *scan, size_t bytes);
const char *scan_copy(struct scan *scan, const char *text, size_t len);

/* The next character; NUL at the end or after a fault. */
char scan_peek(struct scan *scan);
/* Takes these characters, if they are next. */
bool scan_take(struct scan *scan, const char *characters);
void scan_expect(struct scan *scan, const char *characters, const char *fault);

bool scan_is_name_char(char c);
/* Each of these takes its item if one is next, and gives an absent value if not. */
struct kerf_value scan_name(struct scan *scan);
struct kerf_value scan_number(struct scan *scan);
/* Between double quotes, with the escapes \" \\ \n \t \r and \xNN. The text ends with a NUL. */
struct kerf_value scan_string(struct scan *scan);
