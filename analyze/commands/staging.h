/* An output that gets its name only when it is whole. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "format/error.h"

/* Starts as { .fd = -1 }. There is one at a time. */
struct staging {
	const char *path;
	char part[PATH_MAX]; /* empty for a stream */
	int fd;		     /* of a file */
};

/* "-" is standard output. */
int staging_open_file(struct staging *staging, const char *path, struct kerf_err *err);
/* The path is new, or an empty folder. */
int staging_open_folder(struct staging *staging, const char *path, struct kerf_err *err);
int staging_commit(struct staging *staging, struct kerf_err *err);
/* Removes what has not been committed, as a fatal signal also does. */
void staging_close(struct staging *staging);
