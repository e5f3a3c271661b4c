/*
 * The newest blocks of a recording, in memory. They come in stretches, each of which starts with a
 * checkpoint, and the oldest stretch goes when there is no room.
 */
#pragma once

#include <pthread.h>

#include "libtrace/tape.h"

/* Starts as STORE(size). One thread puts, and any takes snapshots. */
struct store {
	uint64_t most_bytes;
	pthread_mutex_t lock;
	struct catalog catalog;
	struct buffer primer; /* the latest one's record */
	struct stored *oldest, *newest;
	uint64_t bytes;
	unsigned stretches;
	int64_t floor_ns;
	struct {
		uint64_t lead_bytes, event_bytes;
		int64_t from_ns;
	} stretch; /* the newest */
};

#define STORE(size) \
	((struct store){ .most_bytes = (size), .lock = PTHREAD_MUTEX_INITIALIZER, .stretches = 1 })

void store_free(struct store *store);
bool store_wants_stretch(const struct store *store, int64_t floor_ns);
int store_put(struct store *store, const struct piece *piece, struct kerf_err *err);
int64_t store_floor(struct store *store);

/* Writes all as a trace, or what covers the last so many ns. reason may be NULL. */
int store_write(struct store *store, int64_t last_ns, const char *reason, int fd,
		uint64_t *ret_bytes, struct kerf_err *err);
