/* One file in the making: it gives blocks their id, their numbers and their place in time. */
#pragma once

#include "format/index.h"
#include "libtrace/block_sink.h"

/* The parts of one recording share the first, and the second tells how far into it each starts. */
#define PART_OF_FACT "part_of"
#define PART_START_FACT "part_start_ns"

/* Starts with the first two set, and the rest zero. */
struct tape {
	/* Gets one whole block at a time, the first with the magic number. */
	int (*write)(void *context, const void *bytes, size_t len, struct kerf_err *err);
	void *context;

	uint64_t recording, offset, sequence, events;
	int64_t origin_ns, wall_ns; /* of a part: the writer's time that is its 0, and the wall's */
	int64_t floor_ns;	    /* in the writer's time, as all others here */
	struct {
		uint64_t end_offset, bytes;
		int64_t time_ns;
	} checkpoint; /* the last one */
	struct index index;
	struct buffer primer, block;
};

void tape_free(struct tape *tape);

/* Begins a file, with a new id. */
int tape_start(struct tape *tape, struct kerf_err *err);
/* The same for one that starts with a piece that starts_part, which it writes. */
int tape_start_part(struct tape *tape, const struct piece *lead, struct kerf_err *err);

int tape_put(struct tape *tape, const struct piece *piece, struct kerf_err *err);
/* For a file whose writer has told its catalog to another. */
int tape_put_catalog(struct tape *tape, const struct catalog *catalog, struct kerf_err *err);
bool tape_checkpoint_is_due(const struct tape *tape);

/* As a tape's write(), with a pointer to the descriptor. */
int tape_write_to_fd(void *fd, const void *bytes, size_t len, struct kerf_err *err);

/* The sink that is one file. */
struct file_sink {
	struct block_sink sink;
	struct tape tape;
	int fd;
};

/* Borrows fd. */
int file_sink_open(struct file_sink *file, int fd, struct kerf_err *err);
void file_sink_free(struct file_sink *file);
