/* Samples of each cgroup: all of them, or the one that is being recorded and those below it. */
#pragma once

#include "record/sources/sampler/series.h"

/* Starts as { .files.fd = -1 }. */
struct groups {
	struct recorder *recorder;
	struct procfs *sysfs;
	struct series_table series;
	struct procfs files; /* of the topmost */
	struct buffer name;  /* of the one that is being read */
	size_t top_len;	     /* of the topmost's */
	uint64_t sweeps;
};

/* -ENOENT where there is no cgroup2. Close them even if this fails. */
int groups_open(struct groups *groups, struct recorder *recorder, struct procfs *sysfs,
		struct kerf_err *err);
void groups_close(struct groups *groups);
int groups_sample(struct groups *groups, struct kerf_err *err);
