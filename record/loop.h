/* Waiting for descriptors, and calling whoever asked about them. */
#pragma once

#include "format/error.h"

/* The caller's, at one address until its descriptor is closed or removed. */
struct watch {
	int fd;
	int (*ready)(void *context, struct kerf_err *err);
	void *context;
};

/* loop is an epoll descriptor. */
int loop_add(int loop, struct watch *watch, struct kerf_err *err);
/* The same, but it is ready only when its writer says so, and not whenever it has data. */
int loop_add_edge(int loop, struct watch *watch, struct kerf_err *err);
void loop_remove(int loop, const struct watch *watch);
/* Waits up to timeout_ns, and serves all that is ready. A callback removes no watch but its own. */
int loop_turn(int loop, int64_t timeout_ns, struct kerf_err *err);
