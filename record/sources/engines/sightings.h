/*
 * Bare notices of forks, execs and exits, from a buffer for each CPU. They are put in order, and
 * filled in from /proc where the process is still there to be asked.
 */
#pragma once

#include "record/sources/engines/reports.h"

/* Programs that last longer than this have their argv read. */
#define SIGHTINGS_POLL_NS (20 * NS_PER_MS)

struct sighting {
	enum {
		SAW_FORK,
		SAW_THREAD,
		SAW_EXEC,
		SAW_MAPPING,
		SAW_EXIT
	} kind;
	struct when when;
	pid_t pid, tid; /* the first is 0 where only the workload can tell it */
	pid_t child;
	char comm[COMM_BYTES];
	char *filename; /* may be NULL; the list takes it over */
	uint64_t order;
};

/* Starts with its first four fields set, and the others zero. */
struct sightings {
	struct recorder *recorder;
	/* Adds all that the kernel has. */
	int (*gather)(void *context, struct kerf_err *err);
	void *context;
	/* An exit between an exec and its first mapping is the kernel turning the engine out. */
	bool sees_mappings;

	struct sighting *list;
	size_t count, capacity;
	uint64_t total;
	bool is_reporting;
	struct slots renewals; /* meanwhile: by pid, the places of its forks and execs, from 1 */
	struct arena arena;
};

void sightings_free(struct sightings *sightings);
int sightings_add(struct sightings *sightings, const struct sighting *sighting,
		  struct kerf_err *err);
/* Gathers, and reports all that happened before the call. The engine starts with its sightings. */
int sightings_collect(void *engine, struct kerf_err *err);
