/* Warning of programs that do not work as they should under ptrace. */
#pragma once

#include "record/recorder.h"

/* The process has just gone on from its exec. */
int hindrances_at_exec(struct recorder *recorder, pid_t pid, const struct image *image,
		       struct kerf_err *err);
/* It stands at its exit, and this is its status file, or NULL. */
int hindrances_at_exit(struct recorder *recorder, pid_t pid, const char *status,
		       struct kerf_err *err);
