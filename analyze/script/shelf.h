/* Where scripts are kept: the user's folder, and then the installed one. */
#pragma once

#include <limits.h>

#include "format/arena.h"
#include "format/error.h"

enum {
	SHELF_USER,
	SHELF_INSTALLED,
	SHELVES
};

/* Each is empty where it is not known. */
struct shelves {
	char folders[SHELVES][PATH_MAX];
};

/* What the comments at a script's top say; empty where they do not. */
struct heading {
	char summary[200], usage[200], needs[200];
};

void shelves_find(struct shelves *ret);
/* A word with a slash or the ending .lua is a path. ret has PATH_MAX bytes. */
int shelves_resolve(const struct shelves *shelves, const char *word, char *ret,
		    struct kerf_err *err);
/* Visits the scripts of one, in the order of their names. */
void shelves_list(const struct shelves *shelves, int shelf,
		  void (*visit)(void *context, int shelf, const char *name, const char *path),
		  void *context);
void heading_read(const char *path, struct heading *ret);
