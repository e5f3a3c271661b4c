/* What -e can take: its words, and this kernel's tracepoints. */
#pragma once

#include "record/sources/kernel/kernel.h"

/* A word of -e that is no tracepoint. */
struct offering {
	const char *word;
	const char *form; /* of what follows its colon; NULL where nothing does */
	const char *summary;
	wish_granter *grant; /* or else: */
	const char *members; /* globs; the kernel must have the first */
	const char *needs;   /* of the kernel */
};

/* Ends with a row without a word. */
extern const struct offering offerings[];

/* The row of a word of -e; NULL for a tracepoint or a glob. */
const struct offering *inventory_find(const char *word);

/* "SYSTEM:EVENT" for each tracepoint, up to a NULL. Free it with tracefs_list_free(). */
int inventory_read(char ***ret, struct kerf_err *err);
/* A line for each of both, with tabs between the kind, the name and the summary or fields. */
int inventory_print(struct kerf_err *err);
