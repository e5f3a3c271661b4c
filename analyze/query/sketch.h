/* Counts of values in buckets: one for each small integer, and 1,024 for each power of two. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sketch;

struct sketch *sketch_new(void);
void sketch_free(struct sketch *sketch);

/* False when memory ran out. */
bool sketch_add_integers(struct sketch *sketch, const int64_t *values, size_t count);
bool sketch_add_real(struct sketch *sketch, double value);
/* The counts are a block's, so their sum fits 32 bits. */
bool sketch_add_counts(struct sketch *sketch, int64_t least, const uint32_t *counts, size_t range);

/* The value with this rank, from 0: the edge of its bucket that is nearer to zero. */
double sketch_at(struct sketch *sketch, uint64_t rank);
