/*
 * All the names that -c can take. The recorder knows the generic ones and those in sysfs. The
 * vendors' names are known only here, and are handed to it as aliases.
 */
#pragma once

#include "format/buffer.h"
#include "libtrace/counters/list.h"

struct vendor_event {
	const char *name, *description;
	const char *list;  /* the same in -c's own syntax; NULL with a fault */
	const char *fault; /* why it cannot be encoded */
	bool is_from_file;
};

/* Starts as { 0 }, and takes options with counter_catalog_take() before it is opened. */
struct counter_catalog {
	struct counter_choices choices;
	const char *sys, *proc;
	const char *sampled; /* the list of --stacks-on, or NULL */
	struct counter_inventory inventory;

	struct vendor_event *events; /* those of the files first */
	size_t count, capacity;
	struct counter_word *resolved; /* the vendors' names that lists have had, and their lists */
	struct arena arena;
};

void counter_catalog_free(struct counter_catalog *catalog);
/* One of the recorder's options. It borrows value, and passes over those about other things. */
int counter_catalog_take(struct counter_catalog *catalog, int option, const char *value,
			 struct kerf_err *err);
/* The options of a file. path may be NULL. */
int counter_catalog_take_config(struct counter_catalog *catalog, const char *path,
				struct kerf_err *err);
/* Reads sysfs and all of --counter-info. Then lists can be parsed with its inventory. */
int counter_catalog_open(struct counter_catalog *catalog, struct kerf_err *err);
int counter_catalog_add(struct counter_catalog *catalog, struct vendor_event event,
			struct kerf_err *err);

/* "cache", "branch", "memory" and so on, from the words of a name and else of a description. */
const char *counter_topic(const char *name, const char *description);

/* Adds the events of a vendor's JSON file. */
int vendor_file_read(struct counter_catalog *catalog, const char *path, struct kerf_err *err);
/* Adds those that libpfm4 has for this machine's PMUs. */
int vendor_library_list(struct counter_catalog *catalog, struct kerf_err *err);
/* Appends the list for one of its names, or nothing for another name. */
int vendor_library_encode(const struct counter_catalog *catalog, const char *name,
			  struct buffer *out, struct kerf_err *err);
