/*
 * The one bounds-checked way to read bytes.
 *
 * The first read that fails sets fault, and every later one gives zero. So a parser reads a group
 * of values and checks once, before it trusts any of them as more than a bounded number.
 */
#pragma once

#include <stdbool.h>

#include "format/error.h"

struct cursor {
	const uint8_t *base;
	size_t len, pos;
	const char *fault;
};

static inline struct cursor cursor_over(const void *bytes, size_t len)
{
	return (struct cursor){ .base = bytes, .len = len };
}

static inline size_t cursor_left(const struct cursor *c)
{
	return c->len - c->pos;
}

static inline uint64_t zigzag_encode(uint64_t value)
{
	return (value << 1) ^ (0 - (value >> 63));
}

static inline uint64_t zigzag_decode(uint64_t value)
{
	return (value >> 1) ^ (0 - (value & 1));
}

/* Marks the input as bad. fault is a static string. */
void cursor_reject(struct cursor *c, const char *fault);

/* -EBADMSG that names what was being read, if any read failed. */
static inline int cursor_check(const struct cursor *c, const char *what, struct kerf_err *err)
{
	return c->fault ? kerf_fail(err, EBADMSG, "%s: %s", what, c->fault) : 0;
}

/* The next len bytes, borrowed; NULL if there are fewer. */
const uint8_t *cursor_bytes(struct cursor *c, size_t len);
/* A little-endian integer of 1 to 8 bytes. */
uint64_t cursor_fixed(struct cursor *c, unsigned bytes);
uint64_t cursor_varint(struct cursor *c);
int64_t cursor_svarint(struct cursor *c);
/* A varint that may not exceed limit. */
uint32_t cursor_count(struct cursor *c, size_t limit);
/* A length of at most limit, and that many bytes. */
struct cursor cursor_counted(struct cursor *c, size_t limit);
