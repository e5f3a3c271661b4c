/* The measures that a command was given, from their text to their rows. */
#pragma once

#include "analyze/commands/rows.h"

/* The formulas of one call, and their rows once the query has run. */
struct questions {
	const char *texts[QUERY_MAX_MEASURES], *units[QUERY_MAX_MEASURES];
	struct formula *formulas[QUERY_MAX_MEASURES];
	size_t count;
	struct answers answers;
};

static inline void questions_free(struct questions *questions)
{
	answers_free(&questions->answers);
}

/* text is borrowed. With percentiles, a whole measure keeps what they need. */
int questions_add(struct call *call, struct questions *questions, const char *text,
		  bool percentiles);
/* Runs the query, and fails where a measure has no answer. */
int questions_answer(struct call *call, struct questions *questions);
/* Only lists the rows, of a query that has run or is live. */
int questions_list(struct call *call, struct questions *questions);
/* For an answer that has no place to mark a scaled count, or one of user mode. */
void questions_note_estimates(const struct call *call, const struct questions *questions);
