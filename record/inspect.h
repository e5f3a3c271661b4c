/* Measuring a thread through /proc, while it is stopped or a zombie. */
#pragma once

#include "record/life.h"

/* Keeps its name, and its id in its own PID namespace. Gives its status file, or NULL. */
const char *inspect_status(struct recorder *recorder, struct task *task);
/* It is about to give up its memory. Gives the same. */
const char *inspect_memory(struct recorder *recorder, struct task *task);
/* It is on its way out, and will use nothing more that is counted here. */
void inspect_usage(struct recorder *recorder, struct task *task);
/* It is a zombie that has not been reaped; a process's first stands for all. This frees it. */
int inspect_ended(struct recorder *recorder, struct task *task, const siginfo_t *info,
		  struct kerf_err *err);
