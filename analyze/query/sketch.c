#include "analyze/query/sketch.h"

#include <stdlib.h>
#include <string.h>

#include "format/compiler.h"

/* A bucket is the top of a double: its sign and exponent choose a page, and ten more bits a place.
 */
#define PLACE_BITS 10
#define PLACES (1 << PLACE_BITS)
#define DROPPED_BITS (52 - PLACE_BITS)
#define SHELF_PAGES 64
#define PAGES 4096
#define NEGATIVE_PAGES (PAGES / 2)

/* Integers of less than this size are counted apart, in less memory than their pages would take. */
#define SMALL 1024

struct sketch {
	uint64_t **shelves[PAGES / SHELF_PAGES];
	uint64_t small[2 * SMALL];
};

struct sketch *sketch_new(void)
{
	return calloc(1, sizeof(struct sketch));
}

void sketch_free(struct sketch *sketch)
{
	for (size_t s = 0; sketch && s < COUNT_OF(sketch->shelves); s++) {
		for (size_t p = 0; sketch->shelves[s] && p < SHELF_PAGES; p++)
			free(sketch->shelves[s][p]);
		free(sketch->shelves[s]);
	}
	free(sketch);
}

static inline bool add_real(struct sketch *sketch, double value, uint64_t times)
{
	uint64_t bucket;
	memcpy(&bucket, &value, sizeof(bucket));
	bucket >>= DROPPED_BITS;

	uint64_t page = bucket / PLACES, ***shelf = &sketch->shelves[page / SHELF_PAGES];
	if (UNLIKELY(!*shelf) && !(*shelf = calloc(SHELF_PAGES, sizeof(**shelf))))
		return false;
	uint64_t **counts = &(*shelf)[page % SHELF_PAGES];
	if (UNLIKELY(!*counts) && !(*counts = calloc(PLACES, sizeof(**counts))))
		return false;
	(*counts)[bucket % PLACES] += times;
	return true;
}

bool sketch_add_real(struct sketch *sketch, double value)
{
	return add_real(sketch, value, 1);
}

VECTORIZED bool sketch_add_integers(struct sketch *sketch, const int64_t *values, size_t count)
{
	/* Values on both sides of SMALL would make a test for each one a guess. */
	uint64_t bits = 0;
	for (size_t i = 0; i < count; i++)
		bits |= (uint64_t)values[i] + SMALL;
	for (size_t i = 0; bits < 2 * (uint64_t)SMALL && i < count; i++)
		sketch->small[values[i] + SMALL]++;
	for (size_t i = 0; bits >= 2 * (uint64_t)SMALL && i < count; i++)
		if (!add_real(sketch, (double)values[i], 1))
			return false;
	return true;
}

/* How many integers from this one up are sure to share its bucket. */
static inline uint64_t rest_of_bucket(int64_t value)
{
	uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
	/* Past 53 bits, the rounding to a double moves a bucket's edges. */
	if (size < PLACES || size >> 53)
		return 1;
	uint64_t width = UINT64_C(1) << (63 - __builtin_clzll(size) - PLACE_BITS),
		 inside = size & (width - 1);
	return value < 0 ? inside + 1 : width - inside;
}

VECTORIZED bool sketch_add_counts(struct sketch *sketch, int64_t least, const uint32_t *counts,
				  size_t range)
{
	for (size_t i = 0; i < range;) {
		int64_t value = least + (int64_t)i;
		if (value >= -SMALL && value < SMALL) {
			sketch->small[value + SMALL] += counts[i++];
			continue;
		}
		uint32_t times = 0;
		for (size_t end = i + MIN(rest_of_bucket(value), range - i); i < end; i++)
			times += counts[i];
		if (times && !add_real(sketch, (double)value, times))
			return false;
	}
	return true;
}

/* Takes the small integers up to a value off the rank. True if the rank is among them. */
static bool pass_small(const struct sketch *sketch, int *next, double up_to, uint64_t *rank)
{
	for (; *next < SMALL && *next <= up_to; ++*next) {
		if (*rank < sketch->small[*next + SMALL])
			return true;
		*rank -= sketch->small[*next + SMALL];
	}
	return false;
}

double sketch_at(struct sketch *sketch, uint64_t rank)
{
	int next_small = -SMALL;
	for (uint64_t order = 0; order < PAGES; order++) {
		bool negative = order < NEGATIVE_PAGES;
		uint64_t page = negative ? PAGES - 1 - order : order - NEGATIVE_PAGES;
		uint64_t *const *shelf = sketch->shelves[page / SHELF_PAGES];
		const uint64_t *counts = shelf ? shelf[page % SHELF_PAGES] : NULL;

		for (uint64_t i = 0; counts && i < PLACES; i++) {
			uint64_t place = negative ? PLACES - 1 - i : i,
				 bits = (page * PLACES + place) << DROPPED_BITS;
			double value;
			memcpy(&value, &bits, sizeof(value));
			if (counts[place] && pass_small(sketch, &next_small, value, &rank))
				return next_small;
			if (rank < counts[place])
				return value;
			rank -= counts[place];
		}
	}
	pass_small(sketch, &next_small, SMALL, &rank);
	return next_small;
}
