/* Reaching tracefs, and the names that Kerf's things have in it. */
#pragma once

#include <stdbool.h>

#include "format/error.h"

/* Of an instance, and of the group of its probes. */
#define TRACEFS_PREFIX "kerf_"

/* Points libtracefs at it. Where it is not mounted, nobody sees it be. Call it before any other. */
int tracefs_reach(struct kerf_err *err);

/* Whether its top has such a file or folder. The library's own test looks only at mounts. */
bool tracefs_has(const char *path);

/* A descriptor whose closing lets other recorders make and remove instances again. */
int tracefs_lock(struct kerf_err *err);
/* With the lock: removes the instances that nobody has open, and their probes. */
void tracefs_remove_stale(void);
/* An instance that has been closed, and its probes. */
void tracefs_remove(const char *name);
