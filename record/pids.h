/* Lists of the ids of processes or threads. */
#pragma once

#include "record/procfs.h"

/* Starts as { 0 }. Adding gives false when memory ran out. */
struct pids {
	pid_t *list;
	size_t count, capacity;
};

void pids_free(struct pids *pids);
bool pids_add(struct pids *pids, pid_t pid);
/* Those that a text lists, with blanks between. It may be NULL. */
bool pids_add_words(struct pids *pids, const char *text);
/* A process's threads, or with a pid of 0 all processes. */
bool pids_add_listed(struct pids *pids, const struct procfs *procfs, pid_t pid);
