/* What list.c, which reads a list's structure, shares with words.c, which looks its words up. */
#pragma once

#include "libtrace/counters/list.h"

struct parsing {
	const struct counter_inventory *inventory;
	struct counter_spec *specs;
	size_t count, capacity;
	unsigned groups, words; /* so far */
	bool is_described;	/* the failure names its word */
	struct kerf_err *err;
};

/* What a word takes over from the group, set or alias that it stands in. */
struct setting {
	const char *modifiers;
	const char *name;	 /* of the alias; NULL outside one */
	const char *name_ending; /* the modifiers that were written outside it */
	bool in_set, in_group;
	bool is_on_trial; /* in a row of a built-in set, which an unknown name rules out */
	unsigned depth;
};

int parsing_take_list(struct parsing *p, const char *list, struct setting setting);
/* -ENOENT for one that this machine does not know. */
int parsing_take_word(struct parsing *p, const char *word, struct setting setting);
/* Adds modifiers to a setting. */
int parsing_modify(struct parsing *p, const char *modifiers, struct setting *setting);
