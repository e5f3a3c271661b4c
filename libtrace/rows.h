/* Events as rows, in the order that they came, while they wait to be sorted into blocks. */
#pragma once

#include "format/buffer.h"

/*
 * words holds a bit for each absent field, then a cell for each field, then the bytes of values
 * that are not scalars. Such a value's cell has its offset from the row above its length.
 */
struct row {
	uint32_t type;
	struct kerf_origin origin;
	uint64_t words[];
};

struct row_ref {
	int64_t time_ns;
	uint32_t offset, bytes;
};

/* Starts as { 0 }. */
struct rows {
	struct buffer bytes;
	struct row_ref *refs, *spare;
	size_t count, capacity, spare_capacity;
};

static inline const struct row *rows_at(const struct rows *rows, size_t place)
{
	return (const struct row *)(rows->bytes.data + rows->refs[place].offset);
}

static inline size_t row_mask_words(const struct kerf_type *type)
{
	return (type->field_count + 63) / 64;
}

void rows_free(struct rows *rows);
void rows_clear(struct rows *rows);

/* Checks the values against the type, as kerf_writer_add() describes. */
int rows_add(struct rows *rows, const struct kerf_type *type, int64_t time_ns,
	     const struct kerf_origin *origin, const struct kerf_value *values,
	     struct kerf_err *err);

/* By time; rows of one time keep their order. */
int rows_sort(struct rows *rows, struct kerf_err *err);

/* How many sorted rows are no later than time_ns. */
size_t rows_until(const struct rows *rows, int64_t time_ns);

/* Moves the first count rows into front, which is empty. */
int rows_split(struct rows *rows, size_t count, struct rows *front, struct kerf_err *err);
