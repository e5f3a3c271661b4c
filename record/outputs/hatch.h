/* The socket at which a flight recorder is asked for snapshots. */
#pragma once

#include "format/error.h"

/* Listens at a path, in place of a socket that nobody serves any more. Gives the descriptor. */
int hatch_open(const char *path, struct kerf_err *err);
/* Takes the next caller, and what it asks for. -1 for none, or one who is not the owner or root. */
int hatch_accept(int hatch, int64_t *ret_last_ns);
