/* Conditions on a reading, as --where and the other selections make them. */
#pragma once

#include "analyze/query/names.h"

enum comparator {
	IS_EQUAL,
	IS_UNEQUAL,
	IS_LESS,
	IS_AT_MOST,
	IS_GREATER,
	IS_AT_LEAST,
	IS_LIKE,
	IS_UNLIKE
};

struct condition {
	enum {
		CONDITION_TEST,
		CONDITION_NOT,
		CONDITION_AND,
		CONDITION_OR
	} kind;
	struct condition *left, *right; /* a chain of one operator leans to the right */

	enum comparator relation;
	int name, other;	    /* places in the reading; other is -1 for a constant */
	struct kerf_value constant; /* its text ends with a NUL */
	const char *word;	    /* how a number was written: text is compared with that */
	regex_t *regex;
	bool of_event; /* the text is a type's name, which has short forms */

	/* The last text that was matched. */
	char matched[96];
	uint32_t matched_size;
	bool has_matched, was_like;
};

enum verdict {
	VERDICT_NO,
	VERDICT_OPEN,
	VERDICT_YES
};

/* NULL holds. A test of a name whose bit is in pending is open. */
enum verdict condition_judge(struct condition *condition, const struct reading *reading,
			     uint32_t pending);

static inline bool condition_holds(struct condition *condition, const struct reading *reading)
{
	return !condition || condition_judge(condition, reading, 0) == VERDICT_YES;
}

/* A bit for each name that it tests. */
uint32_t condition_names(const struct condition *condition);

/* For numbers, by the sign of their comparison. */
bool relation_holds(enum comparator relation, int order);
