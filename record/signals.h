/*
 * The signals that reach the recorder in the command's stead.
 *
 * A terminal's go to the command too, and another sender's are passed on to it, so the command
 * sees what it would alone.
 */
#pragma once

#include <pthread.h>

#include "record/recorder.h"

struct signals {
	struct recorder *recorder;
	struct watch watch;
	bool children_changed;
	int stop; /* the recorder is to stop with this, once the command has */

	_Atomic int ending; /* the first that asks for an end; 0 for none */
	bool from_terminal;
	int64_t deadline_ns; /* for the recording to end by */
};

/* Blocks them, before any thread is started, and saves what the command must get back. */
void signals_block(struct inheritance *ret);
int signals_open(struct signals *signals, struct recorder *recorder, struct kerf_err *err);
void signals_close(struct signals *signals);

/* Stops the recorder, and returns when it has been continued. */
void signals_stop(struct signals *signals);
/* After the recording: the command's end is all that the recorder still waits for. */
void signals_wait_for_command(struct signals *signals, siginfo_t *ret);
/* Waits for a thread. False if, after SIGINT or SIGTERM, the output takes nothing for seconds. */
bool signals_join(struct signals *signals, pthread_t thread, int output_fd);
/* Dies of SIGINT, which is how a shell knows to end its loop. */
void signals_die_interrupted(void);
