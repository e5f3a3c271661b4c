/* Reading the CPUs' rings of records as one, in the order of time. */
#pragma once

#include <event-parse.h>

#include "format/buffer.h"

struct merge;

/* The start of each kind of ring. Stamps are the kernel's CLOCK_MONOTONIC. */
struct merged_ring {
	/* Moves to the following record, or leaves its data NULL where there is none yet. */
	int (*step)(struct merged_ring *ring, struct merge *merge, struct kerf_err *err);
	/* Tells of the drops that are left to tell. */
	int (*finish)(struct merged_ring *ring, struct merge *merge, struct kerf_err *err);
	const struct instance *instance;
	struct tep_record next; /* with its ts, cpu, data and size */
	uint64_t whole_until;	/* no event before this stamp has been lost unseen */
};

/* Starts as { 0 }, but for the first three. */
struct merge {
	/* The record is borrowed. */
	int (*event)(void *context, struct tep_record *record, struct kerf_err *err);
	/* Events of this ring are missing between two stamps. count is -1 if it is unknown. */
	int (*lost)(void *context, const struct merged_ring *ring, int64_t count, uint64_t from,
		    uint64_t until, struct kerf_err *err);
	void *context;

	struct merged_ring **rings, **heap;
	size_t count;
	uint64_t until;	  /* of the present read; a ring may lower it */
	uint64_t reached; /* all before this has been handed over */
};

void merge_free(struct merge *merge);
/* Borrows the ring. */
int merge_add(struct merge *merge, struct merged_ring *ring, struct kerf_err *err);

/* Hands over the events before a stamp that has passed. 1 if it has stopped after so many. */
int merge_read(struct merge *merge, uint64_t until, size_t most, struct kerf_err *err);
/* After the last read: tells of the events that the kernel has dropped at no known time. */
int merge_finish(struct merge *merge, struct kerf_err *err);
