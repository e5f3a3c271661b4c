/* The folder that a listener fills: its files' names, and its limit. */
#pragma once

#include "libtrace/stream/wire.h"

/* Starts with the first two set, and the rest zero. */
struct depot {
	const char *path;
	uint64_t most_bytes;
	uint64_t bytes;	    /* of the traces in it */
	int64_t counted_ns; /* when they were last counted */
};

/* Makes the folder if there is none. */
int depot_open(struct depot *depot, struct kerf_err *err);
bool depot_has_room(struct depot *depot, uint64_t bytes);

/* The path of a recording's file, to be freed: the one that it has, or else a new one. */
int depot_name(const struct depot *depot, const struct hello *hello, char **ret,
	       struct kerf_err *err);
