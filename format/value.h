/* Making, comparing, copying and encoding values. */
#pragma once

#include "format/arena.h"
#include "format/buffer.h"
#include "format/cursor.h"

#define VALUE_ABSENT ((struct kerf_value){ .kind = KERF_ABSENT })

static inline struct kerf_value value_signed(int64_t i)
{
	return (struct kerf_value){ .kind = KERF_SIGNED, .i = i };
}

static inline struct kerf_value value_unsigned(uint64_t u)
{
	return (struct kerf_value){ .kind = KERF_UNSIGNED, .u = u };
}

/* For quantities where a negative number stands for unknown. */
static inline struct kerf_value value_if_known(int64_t i)
{
	return i < 0 ? VALUE_ABSENT : value_unsigned((uint64_t)i);
}

static inline struct kerf_value value_float(double f)
{
	return (struct kerf_value){ .kind = KERF_FLOAT, .f = f };
}

static inline struct kerf_value value_bool(bool b)
{
	return (struct kerf_value){ .kind = KERF_BOOL, .u = b };
}

static inline struct kerf_value value_text(const char *text, size_t len)
{
	return (struct kerf_value){ .kind = KERF_STRING, .size = (uint32_t)len, .text = text };
}

/* NULL gives an absent value. */
static inline struct kerf_value value_string(const char *text)
{
	return text ? value_text(text, strlen(text)) : VALUE_ABSENT;
}

static inline struct kerf_value value_array(const struct kerf_value *items, size_t count)
{
	return (struct kerf_value){ .kind = KERF_ARRAY, .size = (uint32_t)count, .items = items };
}

/* Whether a value of this kind is whole in its 64 bits. */
static inline bool kind_is_scalar(enum kerf_kind kind)
{
	return kind <= KERF_POINTER;
}

static inline bool kind_is_text(enum kerf_kind kind)
{
	return kind == KERF_STRING || kind == KERF_BYTES;
}

static inline bool value_is_integer(const struct kerf_value *value)
{
	return value->kind != KERF_ABSENT && value->kind != KERF_FLOAT &&
	       kind_is_scalar(value->kind);
}

static inline bool value_is_number(const struct kerf_value *value)
{
	return value->kind != KERF_ABSENT && kind_is_scalar(value->kind);
}

static inline bool value_is_negative(const struct kerf_value *value)
{
	return value->kind == KERF_SIGNED && value->i < 0;
}

static inline bool value_is_text(const struct kerf_value *value, const char *text)
{
	return value->kind == KERF_STRING && value->size == strlen(text) &&
	       (!value->size || !memcmp(value->text, text, value->size));
}

static inline long double value_real(const struct kerf_value *number)
{
	if (number->kind == KERF_FLOAT)
		return number->f;
	return number->kind == KERF_SIGNED ? (long double)number->i : (long double)number->u;
}

/* An integer that fits an int64_t, or else otherwise. */
static inline int64_t value_integer(const struct kerf_value *value, int64_t otherwise)
{
	return value_is_integer(value) && (value->kind == KERF_SIGNED || value->i >= 0) ? value->i
											: otherwise;
}

/* a + b or a - b: exact for integers while the result fits 64 bits, and a float beyond. */
struct kerf_value value_add(const struct kerf_value *a, const struct kerf_value *b, bool subtract);

/* A total order: absent, numbers by value whatever their kind, text, and then lists. */
int value_compare(const struct kerf_value *a, const struct kerf_value *b);
/* Values that compare equal hash alike. */
uint64_t value_hash(uint64_t seed, const struct kerf_value *value);

static inline uint64_t hash_string(uint64_t seed, const char *text)
{
	struct kerf_value value = value_string(text);
	return value_hash(seed, &value);
}

/* How much memory a value points to; a multiple of 8. */
size_t value_extent(const struct kerf_value *value);
/* A copy that points only into *memory, which has value_extent() bytes and is moved past them. */
struct kerf_value value_copy(const struct kerf_value *value, char **memory);
/* The same into an arena. False when memory ran out. */
bool value_keep(struct kerf_value *value, struct arena *arena);

/* A value that owns its memory, and uses it again for the next. It starts as { 0 }. */
struct held {
	struct kerf_value value;
	char *memory;
	size_t capacity;
};

/* The capacity that it has at least, once it has held this value. */
size_t held_need(const struct kerf_value *value);
bool held_set_deep(struct held *held, const struct kerf_value *value);
void held_free(struct held *held);

/* value may not point into held. False when memory ran out. */
static inline bool held_set(struct held *held, const struct kerf_value *value)
{
	if (!kind_is_scalar(value->kind))
		return held_set_deep(held, value);
	/* Part by part: a wide load of what was just stored in parts stalls. */
	held->value.kind = value->kind;
	held->value.u = value->u;
	return true;
}

/* Appends the tagged form. -EINVAL for an unknown kind, a bad structure or too deep a nesting. */
int value_encode(struct buffer *out, const struct kerf_value *value, struct kerf_err *err);

/*
 * Reads the tagged form. Text points into the cursor's bytes and lists into the arena. Each
 * element of a list takes one from *budget. Returns 0, -EBADMSG or -ENOMEM.
 */
int value_decode(struct cursor *c, struct arena *arena, size_t *budget, struct kerf_value *ret,
		 struct kerf_err *err);
