/*
 * A run of 64-bit numbers, stored as what is left after a prediction, in byte planes.
 *
 * The encoder picks the prediction that leaves least: none, the previous number, or the previous
 * number of the same series. It divides out a common factor, such as a tick or a page.
 */
#pragma once

#include "format/frames.h"

/* The series that each number belongs to. of is NULL where there are none. */
struct series {
	const uint16_t *of;
	uint32_t count;
};

#define NO_SERIES ((struct series){ 0 })

/* About how many bits a number would take. scratch has room for series.count numbers. */
unsigned numbers_cost(const uint64_t *numbers, size_t count, struct series series,
		      uint64_t *scratch);

/* What is stored counts from origin. scratch has room for count + series.count numbers. */
void numbers_encode(struct packer *out, const uint64_t *numbers, size_t count, struct series series,
		    uint64_t origin, uint64_t *scratch);

/* scratch has room for series.count numbers. On bad input the cursor has a fault. */
void numbers_decode(struct cursor *c, uint64_t *numbers, size_t count, struct series series,
		    uint64_t origin, uint64_t *scratch);

/* The same for numbers that must be below limit, at most 65536. scratch has room for count. */
void numbers_decode_places(struct cursor *c, uint16_t *places, size_t count, uint32_t limit,
			   uint64_t *scratch);

void numbers_find_extremes(const int64_t *values, size_t count, int64_t *ret_least,
			   int64_t *ret_greatest);
