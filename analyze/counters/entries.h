/* The catalog as a list to search: sets, events, terms and metrics, and what this machine can
 * count. */
#pragma once

#include <stdlib.h>

#include "analyze/counters/catalog.h"

/* In the order of a topic's list. */
enum entry_kind {
	ENTRY_SET,
	ENTRY_GENERIC,
	ENTRY_ALIAS,
	ENTRY_SYSFS,
	ENTRY_FILE,
	ENTRY_LIBRARY,
	ENTRY_METRIC,
	ENTRY_TERM, /* of a PMU, between its slashes */
};

struct counter_entry {
	enum entry_kind kind;
	const char *name, *topic, *description;
	const char *alias;   /* may be NULL */
	const char *meaning; /* may be NULL; a list, a term's bits or a formula */
	const char *list;    /* of -c, that counts it; NULL where none does */
	size_t place;
};

/* Starts as { 0 }. Its texts are the catalog's. */
struct counter_entries {
	struct counter_entry *list;
	size_t count, capacity;
};

static inline void entries_free(struct counter_entries *entries)
{
	free(entries->list);
}

int entries_add(struct counter_entries *entries, struct counter_entry entry, struct kerf_err *err);
/* All but the metrics, which the query language knows. */
int entries_gather(struct counter_entries *entries, struct counter_catalog *catalog,
		   struct kerf_err *err);
/* By topic, and within each the common names first. */
void entries_sort(struct counter_entries *entries);

/* What the kernel says to a list, for this user. */
struct counter_trial {
	const struct counter_spec *specs; /* NULL if the list cannot be encoded */
	size_t count;
	const char *names[COUNTERS_MAX]; /* of those that can be counted */
	size_t name_count;
	bool is_whole, is_user_only, needs_privilege;
};

struct counter_trial counter_try(struct counter_catalog *catalog, const char *list);
