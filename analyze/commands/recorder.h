/* Running kerf-record, which does the work of the commands that are about this machine. */
#pragma once

#include <sys/types.h>

#include "format/arena.h"
#include "format/error.h"

#define EXIT_NO_RECORDER 125

/* Becomes the recorder, whose name it puts into argv[0]. It returns only if that fails. */
int recorder_exec(char **argv, struct kerf_err *err);
/* The same in a child that does not outlive this process. output_fd may be -1 to share ours. */
int recorder_start(char **argv, int output_fd, pid_t *ret, struct kerf_err *err);
/* Hands over each line that it prints for one option. 1 if it has failed, and said why. */
int recorder_ask(const char *option, void (*take)(void *context, char *line), void *context,
		 struct kerf_err *err);

/* For recorder_exec(): adds their offsets to the probes of -e. New arguments are in the arena. */
int recorder_place_probes(char **argv, struct arena *arena, struct kerf_err *err);
/* The same: puts an alias for each of the vendors' names of counters before them. */
int recorder_name_counters(char ***argv, struct arena *arena, struct kerf_err *err);
