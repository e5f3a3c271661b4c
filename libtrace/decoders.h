/* A queue of blocks that threads decode ahead of the reader, and hand back in order. */
#pragma once

#include "format/batch.h"
#include "libtrace/kerf-file.h"

/* What is done with a batch on the thread that has decoded it. The function may be NULL. */
struct digester {
	void (*digest)(void *context, struct kerf_batch *batch, struct arena *arena);
	void *context;
};

struct job {
	/* What the reader puts in. A result other than 1 is passed through, with no decoding. */
	int result;
	struct kerf_damage damage;
	struct kerf_err err;
	struct block_header header;
	const struct wanted *wanted;
	const void *body;
	struct arena arena; /* holds those, and the batch */

	struct kerf_batch batch;
	struct digester digester;
	struct unpacker unpacker;
	bool done;
};

struct decoders;

/* Without read_ahead, the queue holds one job and no thread is started. */
int decoders_new(bool read_ahead, struct decoders **ret, struct kerf_err *err);
void decoders_free(struct decoders *decoders);

/* The cleared job that decoders_submit() will take; NULL while the queue is full. */
struct job *decoders_vacancy(struct decoders *decoders);
void decoders_submit(struct decoders *decoders);

/* The oldest job, finished; NULL if there is none. It is valid until the next vacancy is used. */
struct job *decoders_collect(struct decoders *decoders);
