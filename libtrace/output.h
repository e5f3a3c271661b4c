/* The far end of a writer: it turns parcels of sorted rows into blocks, for its sink. */
#pragma once

#include "libtrace/block_sink.h"
#include "libtrace/state/checkpoint.h"

struct parcel {
	struct buffer catalog; /* records that are new since the last parcel */
	struct rows rows;
	struct rows state; /* if any: the state after those rows, whatever came before */
	int64_t floor_ns;  /* no earlier than any row here or any earlier floor */
	bool checkpoint;   /* one was asked for */
	bool last;
};

struct output;

/* Borrows the sink. */
int output_new(struct block_sink *sink, struct output **ret, struct kerf_err *err);
void output_free(struct output *output);
void output_set_level(struct output *output, int level);
int output_write(struct output *output, struct parcel *parcel, struct kerf_err *err);
/* As spill_count(), for what a full sink has not taken. */
void output_count_spilled(const struct output *output, uint64_t *events, uint64_t *lost);
