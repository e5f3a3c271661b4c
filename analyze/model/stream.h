/* Input that comes while it is read: a pipe, or a file that is still growing. */
#pragma once

#include <stdbool.h>

#include "format/error.h"

/* Gives a pipe that has all that fd has or gets, up to the trace's end. It borrows fd. */
int stream_follow(int fd, struct kerf_err *err);

/* From here to the second call, Ctrl-C ends the input and not the program. */
void stream_catch_interrupt(void);
void stream_release_interrupt(void);

/* Waits for so many ms at most. */
enum stream_state {
	STREAM_SILENT,
	STREAM_READY,
	STREAM_INTERRUPTED
} stream_wait(int fd, int most_ms);
