/* Turning sorted rows into the columns of one block. */
#pragma once

#include "format/batch.h"
#include "libtrace/rows.h"

/* A block ends before its rows pass this size, which keeps it within the format's limits. */
#define TRANSPOSE_MAX_BYTES (4u << 20)

/* Starts as { 0 }, and serves one block after another. */
struct transposer {
	struct arena arena;
	struct slots origins, series, texts;
	uint32_t *by_type; /* a count of rows and then a group; zero between blocks */
	size_t by_type_capacity;
};

void transposer_free(struct transposer *transposer);

/*
 * Takes as many rows from place on as a block holds, in the form that batch_encode() wants.
 * The batch borrows from rows, and is valid until the next call.
 */
int transpose(struct transposer *transposer, const struct catalog *catalog, const struct rows *rows,
	      size_t place, struct kerf_batch *ret, struct kerf_err *err);

/* Replaces the tagged values in a group's dictionaries by what they stand for. */
int transpose_untag(struct transposer *transposer, struct group *group, struct kerf_err *err);
