/* The paths of cgroups, from the names and parents that the kernel tells by id. */
#pragma once

#include "format/slots.h"
#include "format/value.h"
#include "record/procfs.h"
#include "record/sources/engines/bpf/news.h"

/* Starts as { 0 }. */
struct cgroup_names {
	uint64_t root; /* that of the recorder's cgroup namespace; 0 for the kernel's own */
	struct slots by_id;
	struct buffer path;
};

void cgroup_names_open(struct cgroup_names *names, struct procfs *procfs);
void cgroup_names_close(struct cgroup_names *names);

/* False when memory ran out. */
bool cgroup_names_learn(struct cgroup_names *names, const struct cgroup_news *news);
/* As /proc would give it, until the next call. Absent for one that is unknown, or out of view. */
struct kerf_value cgroup_names_path(struct cgroup_names *names, uint64_t id);
