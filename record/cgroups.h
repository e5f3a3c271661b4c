/* The cgroup v2 hierarchy: where it is mounted, and which processes a cgroup has. */
#pragma once

#include <dirent.h>

#include "record/pids.h"

struct cgroup {
	char *path; /* as /proc/PID/cgroup shows it, but "" for the root; NULL where not open */
	int fd;
};

/* word is such a path, or the cgroup's folder. */
int cgroup_open(struct procfs *procfs, const char *word, struct cgroup *ret, struct kerf_err *err);
void cgroup_close(struct cgroup *cgroup);

/* Whether a path is that of this cgroup, or of one below it. */
bool cgroup_holds(const struct cgroup *cgroup, const char *path, size_t len);
/* A filter for the entries of a cgroup's folder: whether this is one below it. */
int cgroup_is_child(const struct dirent *entry);
/* Adds the processes in and below it. False when memory ran out. */
bool cgroup_list(const struct cgroup *cgroup, struct pids *pids);
