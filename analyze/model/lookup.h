/* The variables that a path names in a set as it stands. */
#pragma once

#include "libtrace/state/statement.h"
#include "libtrace/state/variables.h"

/* Calls found() for each one at or below the path, once, in the order of their keys. */
int lookup_path(const struct variables *set, const struct path *path,
		int (*found)(void *context, const struct variable *variable), void *context,
		struct kerf_err *err);
