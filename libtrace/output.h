/* The far end of a writer: it turns parcels of sorted rows into blocks, and writes them. */
#pragma once

#include "libtrace/rows.h"

struct parcel {
	struct buffer catalog; /* records that are new since the last parcel */
	struct rows rows;
	int64_t floor_ns; /* no earlier than any row here or any earlier floor */
	bool checkpoint;  /* one was asked for */
	bool last;
};

struct output;

/* Borrows fd. */
int output_new(int fd, struct output **ret, struct kerf_err *err);
void output_free(struct output *output);
int output_write(struct output *output, const struct parcel *parcel, struct kerf_err *err);
uint64_t output_bytes(const struct output *output);
