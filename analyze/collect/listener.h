/* Collecting the traces of many senders, on one thread. */
#pragma once

#include <signal.h>

#include "analyze/collect/caller.h"

#define LISTENER_MAX_SENDERS 16384

/* Starts with its first group set, fd as -1, and the rest zero. */
struct listener {
	struct depot depot;
	size_t most_senders;
	int64_t idle_ns;
	size_t wanted; /* it ends after so many whole traces; 0 for never */
	PRINTF(1, 2) void (*note)(const char *format, ...);
	/* A trace is whole. */
	int (*finished)(const struct caller *caller, struct kerf_err *err);
	int fd;

	struct caller *callers;
	size_t count, capacity, whole;
	int64_t hushed_until_ns;
	unsigned recent_notes;
};

/* address is as wire_resolve() takes it. Tells where it listens. */
int listener_open(struct listener *listener, const char *address, struct kerf_err *err);
void listener_close(struct listener *listener);
/* Until it has what it wants, or a signal comes that the mask lets through. */
int listener_run(struct listener *listener, const sigset_t *mask, struct kerf_err *err);
