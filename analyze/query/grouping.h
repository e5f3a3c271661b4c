/* The groups of --by: a number for each distinct row of keys. */
#pragma once

#include "analyze/query/parser.h"

#define GROUPING_MAX_KEYS 8
#define GROUPING_MAX_GROUPS (1u << 20)

/* Starts as { 0 }. Without keys, everything is in group 0. */
struct grouping {
	int names[GROUPING_MAX_KEYS]; /* places in a reading */
	unsigned key_count;
	uint32_t files;	      /* a bit for each name whose numbers are ordered by their value */
	bool blurs;	      /* keys that differ only in addresses and temporary names are one */
	struct arena blurred; /* for one reading */

	struct kerf_value **groups; /* each one's keys */
	size_t count, capacity;
	struct slots by_keys;
	struct arena arena;
};

void grouping_free(struct grouping *grouping);
/* Takes a list such as "comm,key". It is borrowed. */
int grouping_option(struct grouping *grouping, struct syntax *syntax, const char *list,
		    struct kerf_err *err);

/* The place among the keys of the one with this meaning, or -1. */
int grouping_key(const struct grouping *grouping, const struct names *names, enum meaning meaning);
uint32_t grouping_names(const struct grouping *grouping);

/* The group's number, or a negative errno. */
int grouping_find(struct grouping *grouping, const struct reading *reading, struct kerf_err *err);
int grouping_compare(const struct grouping *grouping, uint32_t a, uint32_t b);
