/* The file that a recording goes to, and the earlier one that it displaces. */
#pragma once

#include <stdbool.h>

#include "format/error.h"

struct destination {
	int fd;
	const char *path, *name; /* name is for messages */
	bool created;
	char *set_aside; /* the earlier file, until the command is known to run */
};

/* path is borrowed, and may be "-". */
int destination_open(struct destination *destination, const char *path, struct kerf_err *err);
/* The recording has begun: the earlier file becomes FILE.old. */
int destination_commit(struct destination *destination, struct kerf_err *err);
/* Without a commit, this puts back what was there. */
int destination_close(struct destination *destination, struct kerf_err *err);
