#include "libtrace/rows.h"

#include <stdlib.h>

#include "format/value.h"

void rows_free(struct rows *rows)
{
	buffer_free(&rows->bytes);
	free(rows->refs);
	free(rows->spare);
	*rows = (struct rows){ 0 };
}

void rows_clear(struct rows *rows)
{
	rows->bytes.len = 0;
	rows->count = 0;
}

static bool fits(const struct kerf_field *field, uint64_t bits)
{
	unsigned spare = 64 - field->width;
	if (field->kind == KERF_SIGNED)
		return (int64_t)(bits << spare) >> spare == (int64_t)bits;
	if (field->kind == KERF_UNSIGNED)
		return bits << spare >> spare == bits;
	return field->kind != KERF_BOOL || bits <= 1;
}

static int refuse(const struct kerf_type *type, uint32_t field, int code, const char *why,
		  struct kerf_err *err)
{
	return kerf_fail(err, code, "field '%.80s' of '%.80s': the value %s",
			 type->fields[field].name, type->name, why);
}

/* Appends a value that is not a scalar, and gives its cell. */
static int add_bytes(struct buffer *bytes, size_t row_start, const struct kerf_field *field,
		     const struct kerf_value *value, uint64_t *ret, struct kerf_err *err)
{
	size_t start = bytes->len;
	if (value->size > KERF_MAX_EVENT_BYTES && !kind_is_scalar(value->kind))
		return kerf_fail(err, E2BIG, "an event is larger than %u bytes",
				 KERF_MAX_EVENT_BYTES);
	if (kind_is_text(field->kind))
		buffer_add(bytes, value->text, value->size);
	else
		TRY(value_encode(bytes, value, err));
	if (bytes->len - row_start > KERF_MAX_EVENT_BYTES)
		return kerf_fail(err, E2BIG, "an event is larger than %u bytes",
				 KERF_MAX_EVENT_BYTES);
	*ret = (uint64_t)(start - row_start) << 32 | (bytes->len - start);
	return buffer_check(bytes, err);
}

static int add_values(struct buffer *bytes, struct row *row, size_t start,
		      const struct kerf_type *type, const struct kerf_value *values,
		      struct kerf_err *err)
{
	size_t mask_words = row_mask_words(type);
	uint64_t absent = 0;
	for (uint32_t i = 0; i < type->field_count; i++) {
		const struct kerf_field *field = &type->fields[i];
		uint64_t cell = 0;
		if (LIKELY(values[i].kind == field->kind && kind_is_scalar(field->kind))) {
			cell = values[i].u;
			if (UNLIKELY(!fits(field, cell)))
				return refuse(type, i, ERANGE, "does not fit its width", err);
		} else if (values[i].kind == KERF_ABSENT) {
			absent |= UINT64_C(1) << (i % 64);
		} else if (values[i].kind == field->kind || field->kind == KERF_NESTED) {
			TRY(add_bytes(bytes, start, field, &values[i], &cell, err));
			row = (struct row *)(bytes->data + start); /* it may have moved */
		} else {
			return refuse(type, i, EINVAL, "is of another kind", err);
		}

		row->words[mask_words + i] = cell;
		row->words[i / 64] = absent;
		if (i % 64 == 63)
			absent = 0;
	}
	return 0;
}

int rows_add(struct rows *rows, const struct kerf_type *type, int64_t time_ns,
	     const struct kerf_origin *origin, const struct kerf_value *values,
	     struct kerf_err *err)
{
	struct buffer *bytes = &rows->bytes;
	size_t start = bytes->len;
	size_t fixed = sizeof(struct row) + (row_mask_words(type) + type->field_count) * 8;
	struct row *row = (struct row *)buffer_reserve(bytes, fixed);
	if (UNLIKELY(!row || !ARRAY_RESERVE(rows->refs, rows->capacity, rows->count + 1)))
		return kerf_no_memory(err);

	row->type = type->id;
	row->origin = *origin;
	bytes->len += fixed;
	int r = add_values(bytes, row, start, type, values, err);
	if (UNLIKELY(r == 0 && bytes->len % 8)) {
		buffer_fixed(bytes, 0, 8 - bytes->len % 8);
		r = buffer_check(bytes, err);
	}
	if (UNLIKELY(r < 0)) {
		bytes->len = start;
		return r;
	}
	rows->refs[rows->count++] =
		(struct row_ref){ time_ns, (uint32_t)start, (uint32_t)(bytes->len - start) };
	return 0;
}

static size_t run_end(const struct row_ref *refs, size_t from, size_t count)
{
	size_t end = MIN(from + 1, count);
	while (end < count && refs[end].time_ns >= refs[end - 1].time_ns)
		end++;
	return end;
}

static void merge(const struct row_ref *left, const struct row_ref *middle,
		  const struct row_ref *end, struct row_ref *out)
{
	const struct row_ref *right = middle;
	while (left < middle && right < end)
		*out++ = right->time_ns < left->time_ns ? *right++ : *left++;
	out = mempcpy(out, left, (size_t)(middle - left) * sizeof(*out));
	memcpy(out, right, (size_t)(end - right) * sizeof(*out));
}

/* Each source delivers in order, so merging the runs that are there beats a general sort. */
int rows_sort(struct rows *rows, struct kerf_err *err)
{
	size_t count = rows->count;
	for (size_t middle; (middle = run_end(rows->refs, 0, count)) < count;) {
		if (!ARRAY_RESERVE(rows->spare, rows->spare_capacity, count))
			return kerf_no_memory(err);

		struct row_ref *refs = rows->refs;
		for (size_t from = 0; from < count; middle = run_end(refs, from, count)) {
			size_t end = run_end(refs, middle, count);
			merge(refs + from, refs + middle, refs + end, rows->spare + from);
			from = end;
		}
		size_t capacity = rows->capacity;
		rows->refs = rows->spare;
		rows->capacity = rows->spare_capacity;
		rows->spare = refs;
		rows->spare_capacity = capacity;
	}
	return 0;
}

size_t rows_until(const struct rows *rows, int64_t time_ns)
{
	size_t low = 0, high = rows->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (rows->refs[middle].time_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The rest is usually the smaller part, so the memory changes hands and the rest is copied. */
int rows_split(struct rows *rows, size_t count, struct rows *front, struct kerf_err *err)
{
	struct rows rest = *front;
	size_t bytes = 0;
	for (size_t i = count; i < rows->count; i++)
		bytes += rows->refs[i].bytes;
	bool reserved = buffer_reserve(&rest.bytes, bytes) &&
			ARRAY_RESERVE(rest.refs, rest.capacity, rows->count - count);
	*front = rest;
	if (!reserved)
		return kerf_no_memory(err);

	for (size_t i = count; i < rows->count; i++) {
		struct row_ref ref = rows->refs[i];
		ref.offset = (uint32_t)rest.bytes.len;
		buffer_add(&rest.bytes, rows_at(rows, i), ref.bytes);
		rest.refs[rest.count++] = ref;
	}
	*front = *rows;
	front->count = count;
	front->spare = rest.spare;
	front->spare_capacity = rest.spare_capacity;
	rest.spare = rows->spare;
	rest.spare_capacity = rows->spare_capacity;
	*rows = rest;
	return 0;
}
