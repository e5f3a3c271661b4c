#include "format/cursor.h"

void cursor_reject(struct cursor *c, const char *fault)
{
	if (!c->fault)
		c->fault = fault;
	c->pos = c->len;
}

const uint8_t *cursor_bytes(struct cursor *c, size_t len)
{
	if (c->fault || len > cursor_left(c)) {
		cursor_reject(c, "it ends too soon");
		return NULL;
	}
	c->pos += len;
	return c->base + c->pos - len;
}

uint64_t cursor_fixed(struct cursor *c, unsigned bytes)
{
	const uint8_t *at = cursor_bytes(c, bytes);
	uint64_t value = 0;
	for (unsigned i = 0; at && i < bytes; i++)
		value |= (uint64_t)at[i] << (8 * i);
	return value;
}

uint64_t cursor_varint(struct cursor *c)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint64_t byte = cursor_fixed(c, 1);
		if (shift == 63 && byte > 1)
			break;
		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return c->fault ? 0 : value;
	}
	cursor_reject(c, "a number has more than 64 bits");
	return 0;
}

int64_t cursor_svarint(struct cursor *c)
{
	return (int64_t)zigzag_decode(cursor_varint(c));
}

uint32_t cursor_count(struct cursor *c, size_t limit)
{
	uint64_t count = cursor_varint(c);
	if (count <= limit && count <= UINT32_MAX)
		return (uint32_t)count;
	cursor_reject(c, "a length or count is past its limit");
	return 0;
}

struct cursor cursor_counted(struct cursor *c, size_t limit)
{
	uint32_t len = cursor_count(c, limit);
	const uint8_t *bytes = cursor_bytes(c, len);
	if (!bytes)
		return (struct cursor){ .base = (const uint8_t *)"", .fault = c->fault };
	return cursor_over(bytes, len);
}
