/*
 * Asking a flight recorder for what it holds. The request is how many ns are wanted, as a u64, or 0
 * for all. The answer is a trace that starts at or before that.
 */
#pragma once

#include <sys/un.h>

#include "format/units.h"

int snapshot_address(const char *path, struct sockaddr_un *ret, struct kerf_err *err);
/* Writes the trace to fd. name is that file's, for messages. */
int snapshot_fetch(const char *socket_path, int64_t last_ns, int fd, const char *name,
		   struct kerf_err *err);

/* As in 20260131T031245.250Z, for the name of a file. */
struct short_text snapshot_stamp(int64_t wall_ns);
int64_t wall_now_ns(void);
