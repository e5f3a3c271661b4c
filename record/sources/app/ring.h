/* The recorder's end of one ring. The workload can write anything into it, at any time. */
#pragma once

#include "libtrace/emit/protocol.h"
#include "record/sources/app/sites.h"
#include "record/sources/app/timebase.h"

/* What all rings share. */
struct ring_context {
	struct recorder *recorder;
	struct sites sites;
	struct timebase timebase;
};

struct ring {
	struct ring_header *header;
	uint64_t size, tail;
	pid_t pid, own_pid; /* as the recorder and as the process sees it */
	pid_t tid;
	const struct site **sites; /* by the emitter's id */
	size_t site_capacity;

	/* As ring_look() found it. */
	uint64_t head, dropped;
	int32_t dropped_tid;
	bool busy;

	uint64_t counted_dropped;
	int64_t last_ns;    /* of its last event */
	int64_t floor_ns;   /* whatever it still gives is no earlier, or is late */
	int64_t stalled_ns; /* since when it has been busy with one record; 0 if it is not */
	bool is_followed;   /* the engine will tell of its process's end */
	bool ended;	    /* nobody writes to it any more */
};

/* Borrows fd. -EPROTO if that is not sealed memory of the right size. */
int ring_open(int fd, uint64_t size, struct ring **ret, struct kerf_err *err);
void ring_close(struct ring *ring);

/* Fixes how far ring_drain() may read. The timebase is updated after this and before that. */
void ring_look(struct ring *ring, int64_t now_ns);

static inline bool ring_has_more(const struct ring *ring)
{
	return ring->tail != ring->head || ring->dropped != ring->counted_dropped;
}

/* Moves some of what ring_look() found into the writer: little enough for rings to take turns. */
int ring_drain(struct ring *ring, struct ring_context *context, struct kerf_err *err);
