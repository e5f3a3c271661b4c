/*
 * Growing memory: a string of bytes to append to, and arrays of any element.
 *
 * A buffer starts as { 0 }. When memory runs out it sets failed and ignores what follows, so a
 * caller appends freely and checks once.
 */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "format/error.h"

struct buffer {
	char *data;
	size_t len, capacity;
	bool failed;
};

void buffer_free(struct buffer *buffer);
bool buffer_grow(struct buffer *buffer, size_t more);

/* Room for more bytes at the end, not yet counted in len; NULL on failure. */
static inline char *buffer_reserve(struct buffer *buffer, size_t more)
{
	if (UNLIKELY(buffer->capacity - buffer->len <= more) && !buffer_grow(buffer, more))
		return NULL;
	return buffer->data + buffer->len;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t len)
{
	char *at = buffer_reserve(buffer, len);
	if (at && len) {
		memcpy(at, bytes, len);
		buffer->len += len;
	}
}

static inline void buffer_byte(struct buffer *buffer, uint8_t byte)
{
	buffer_add(buffer, &byte, 1);
}

static inline void buffer_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

static inline int buffer_check(const struct buffer *buffer, struct kerf_err *err)
{
	return buffer->failed ? kerf_no_memory(err) : 0;
}

PRINTF(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);
void buffer_repeat(struct buffer *buffer, const char *text, size_t times);

/* The contents with a NUL after them, valid until the buffer changes; "" after a failure. */
const char *buffer_string(struct buffer *buffer);

/* The encodings that cursor.h reads. */
void buffer_fixed(struct buffer *buffer, uint64_t value, unsigned bytes);
void buffer_varint(struct buffer *buffer, uint64_t value);
void buffer_svarint(struct buffer *buffer, int64_t value);
void buffer_counted(struct buffer *buffer, const void *bytes, size_t len);

bool array_grow(void *array, size_t *capacity, size_t count, size_t element_bytes);

/* Makes room for count elements; new ones are zero. False when memory ran out. */
#define ARRAY_RESERVE(array, capacity, count) \
	((size_t)(count) <= (capacity) ||     \
	 array_grow(&(array), &(capacity), count, sizeof(__typeof__(*(array)))))
