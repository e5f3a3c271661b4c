/* Reading the CPUs' buffers of some instances as one, in the order of time. */
#pragma once

#include "record/sources/tracefs/instance.h"

/* Starts as { 0 }, but for the first three. Stamps are the kernel's CLOCK_MONOTONIC. */
struct merge {
	/* The record is borrowed, and has its ts, cpu, data and size. */
	int (*event)(void *context, struct tep_record *record, struct kerf_err *err);
	/* Events of this ring are missing between two stamps. count is -1 if it is unknown. */
	int (*lost)(void *context, const struct tracefs_ring *ring, int64_t count, uint64_t from,
		    uint64_t until, struct kerf_err *err);
	void *context;

	struct tracefs_ring **rings, **heap;
	size_t count;
	uint64_t reached; /* all before this has been handed over */
};

void merge_free(struct merge *merge);
/* Borrows the instance, and opens its rings. */
int merge_add(struct merge *merge, struct instance *instance, struct kerf_err *err);

/* Hands over the events before a stamp that has passed. 1 if it has stopped after so many. */
int merge_read(struct merge *merge, uint64_t until, size_t most, struct kerf_err *err);
/* After the last read: tells of the events that the kernel has dropped at no known time. */
int merge_finish(struct merge *merge, struct kerf_err *err);
