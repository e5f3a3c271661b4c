/* Sets of CPUs. */
#pragma once

#include <sched.h>

#include "format/error.h"

/* As many as a kernel can be built for. */
#define MAX_CPUS 8192

/* Holds the calling thread to a list such as "0-3,8", all of which it must be able to use. */
int cpus_confine(const char *list, struct kerf_err *err);
/* How many a process may use; -1 if that is unknown. */
int cpus_allowed(pid_t pid);
