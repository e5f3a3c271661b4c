/* Files that are named by their time, of which only the newest are kept. */
#pragma once

#include <limits.h>

#include "format/buffer.h"

struct shelf {
	char stem[PATH_MAX]; /* a file's path is this, its time, and ".kerf" */
	size_t keep;	     /* 0 for all */
	char **paths;	     /* the oldest first */
	size_t count, capacity;
	int64_t last_ns;
};

/* output is a folder, or a file's name. What earlier recordings have left there counts too. */
int shelf_open(struct shelf *shelf, const char *output, size_t keep, struct kerf_err *err);
void shelf_close(struct shelf *shelf);

/* The path for a new file, which counts as the newest. It is valid until the next call. */
int shelf_name(struct shelf *shelf, int64_t wall_ns, const char **ret, struct kerf_err *err);
/* Removes the oldest files that are too many. */
void shelf_tidy(struct shelf *shelf);
/* A descriptor for a file that must be new, or -1 and errno. */
int shelf_create(const char *path);
