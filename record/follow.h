/* The event loop: from the start of a recording to its end. */
#pragma once

#include "record/destination.h"
#include "record/signals.h"

struct following {
	struct recorder *recorder;
	struct destination *destination;
	struct signals *signals;

	enum {
		NOT_RELEASED,
		RELEASED,
		CANNOT_RUN,
		RUNNING
	} stage;
	int64_t end_ns;
	int result;
	struct kerf_err err;

	struct watch launch;
	int64_t flush_ns, flushed_ns, renewed_ns;
};

/*
 * Opens the engine and the sources, releases the command, and records. It does so on a thread of
 * its own, whose end lets go of every process that is still traced. False if that thread is
 * stuck on the output and has been given up; the program must then exit.
 */
bool follow(struct following *following);
