/* The lists of -c that this user has last recorded with, kept in $XDG_STATE_HOME/kerf/counters. */
#pragma once

#include "format/arena.h"

#define RECENT_MAX 8

/* The newest first, in the arena. Gives how many. */
size_t recent_read(struct arena *arena, const char *ret[RECENT_MAX]);
/* It is a convenience, so a failure is none. */
void recent_add(const char *list);
