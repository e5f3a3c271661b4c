/* The ways to name event types: in full, in short, or by a regular expression. */
#pragma once

#include <regex.h>

#include "format/value.h"

/* Where in a query something was written, for a message with a caret. */
struct place {
	const char *text, *at;
};

/* Describes a mistake, and shows the query with a caret under the place. */
PRINTF(3, 4) void place_describe(struct place place, struct kerf_err *err, const char *format, ...);
#define place_fail(...) (place_describe(__VA_ARGS__), -EINVAL)

#define PATTERN_MAX_SPELLINGS 4

struct pattern {
	struct place place;
	const char *word; /* or the regular expression's text */
	bool quoted;
	regex_t *regex;

	/* What it has matched in the traces so far. */
	bool declared;
	const char *spellings[PATTERN_MAX_SPELLINGS]; /* distinct names of types that had events */
	unsigned spelling_count;
};

/*
 * Whether test holds for a type's name in one of its forms: whole, without the part up to the
 * colon, or either of those cut to its stem. The text that test gets ends with a NUL.
 */
bool type_answers(const char *name, size_t len, bool (*test)(const char *form, const void *context),
		  const void *context);

bool pattern_matches(const struct pattern *pattern, const struct kerf_type *type);
/* Notes that a type which it matched had events. */
int pattern_saw(struct pattern *pattern, const struct kerf_type *type, struct arena *arena,
		struct kerf_err *err);

/* A name as a query must write it to mean just that type. */
void type_spell(struct buffer *out, const char *name);
