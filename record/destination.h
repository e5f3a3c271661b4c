/* Where a recording goes: a file, which displaces an earlier one, or an outlet. */
#pragma once

#include "record/outputs/outlet.h"

struct destination {
	int fd;
	const char *path, *name; /* name is for messages */
	struct outlet *outlet;	 /* may be NULL */
	uint64_t outlet_bytes;	 /* once it is closed */
	bool created, is_committed;
	char *set_aside; /* the earlier file, until the command is known to run */
};

/* path is borrowed, and may be "-". */
int destination_open(struct destination *destination, const char *path, struct kerf_err *err);
/* The one that a recording's options name. Close it even if this fails. */
int destination_choose(struct destination *destination, struct recorder *recorder,
		       struct kerf_err *err);
/* "-", a device, a pipe or a name such as /dev/fd/3. It is written as it is. */
bool destination_is_stream(const char *path);
/* The recording has begun: the earlier file becomes FILE.old. */
int destination_commit(struct destination *destination, struct kerf_err *err);
/* Without a commit, this puts back what was there. */
int destination_close(struct destination *destination, struct kerf_err *err);
