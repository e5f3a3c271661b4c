/* The options that choose counters. The recorder obeys them, and the analyzer prepares them. */
#pragma once

#include <stdbool.h>

#include "format/arena.h"
#include "format/error.h"

struct counter_word {
	const char *name, *text;
	struct counter_word *next; /* an older one */
};

/* Starts as { 0 }. */
struct counter_choices {
	const char *list;  /* of each -c, with ; between. NULL for the default */
	bool is_inherited; /* the list is a configuration's, and the next -c replaces it */
	struct counter_word *sets, *aliases;
	struct counter_word *infos; /* their texts are paths */
};

/* Passes over an option that is not about counters. It borrows value. */
int counter_choices_take(struct counter_choices *choices, int option, const char *value,
			 struct arena *arena, struct kerf_err *err);

/* The newest word of that name, in any case; NULL if there is none. */
const struct counter_word *counter_word_find(const struct counter_word *words, const char *name);
