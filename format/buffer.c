#include "format/buffer.h"

#include <endian.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/cursor.h"

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

bool buffer_grow(struct buffer *buffer, size_t more)
{
	size_t capacity = MAX(buffer->len + more + 64, buffer->capacity * 2);
	char *data = buffer->failed || more > SIZE_MAX / 4 ? NULL : realloc(buffer->data, capacity);
	if (!data) {
		buffer->failed = true;
		return memory_note_lack();
	}
	buffer->data = data;
	buffer->capacity = capacity;
	return true;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	size_t room = 64;
	for (char *at; (at = buffer_reserve(buffer, room));) {
		va_list args;
		va_start(args, format);
		size_t len = (size_t)vsnprintf(at, room + 1, format, args);
		va_end(args);
		if (len <= room) {
			buffer->len += len;
			return;
		}
		room = len;
	}
}

void buffer_repeat(struct buffer *buffer, const char *text, size_t times)
{
	while (times--)
		buffer_text(buffer, text);
}

const char *buffer_string(struct buffer *buffer)
{
	char *end = buffer_reserve(buffer, 0);
	if (!end || buffer->failed)
		return "";
	*end = '\0';
	return buffer->data;
}

void buffer_fixed(struct buffer *buffer, uint64_t value, unsigned bytes)
{
	uint64_t little = htole64(value);
	buffer_add(buffer, &little, bytes);
}

void buffer_varint(struct buffer *buffer, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		buffer_byte(buffer, (uint8_t)(value | 0x80));
	buffer_byte(buffer, (uint8_t)value);
}

void buffer_svarint(struct buffer *buffer, int64_t value)
{
	buffer_varint(buffer, zigzag_encode((uint64_t)value));
}

void buffer_counted(struct buffer *buffer, const void *bytes, size_t len)
{
	buffer_varint(buffer, len);
	buffer_add(buffer, bytes, len);
}

bool array_grow(void *array, size_t *capacity, size_t count, size_t element_bytes)
{
	char *elements;
	memcpy(&elements, array, sizeof(elements));

	size_t grown = MAX(count, *capacity * 2);
	elements = reallocarray(elements, grown, element_bytes);
	if (!elements)
		return memory_note_lack();
	memset(elements + *capacity * element_bytes, 0, (grown - *capacity) * element_bytes);
	memcpy(array, &elements, sizeof(elements));
	*capacity = grown;
	return true;
}
