#include "format/value.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#include "format/slots.h"

static bool is_list(enum kerf_kind kind)
{
	return kind == KERF_ARRAY || kind == KERF_NESTED;
}

static size_t flat_bytes(const struct kerf_value *value)
{
	return value->kind == KERF_STACK ? value->size * sizeof(uint64_t) : value->size;
}

/* The builtins work in unbounded precision, whatever the types of their operands. */
#define EXACTLY(subtract, x, y, result) \
	((subtract) ? !__builtin_sub_overflow(x, y, result) : !__builtin_add_overflow(x, y, result))
#define EXACTLY_WITH(subtract, x, b, result)                             \
	((b)->kind == KERF_SIGNED ? EXACTLY(subtract, x, (b)->i, result) \
				  : EXACTLY(subtract, x, (b)->u, result))
#define FITS(subtract, a, b, result)                                          \
	((a)->kind == KERF_SIGNED ? EXACTLY_WITH(subtract, (a)->i, b, result) \
				  : EXACTLY_WITH(subtract, (a)->u, b, result))

struct kerf_value value_add(const struct kerf_value *a, const struct kerf_value *b, bool subtract)
{
	if (value_is_integer(a) && value_is_integer(b)) {
		int64_t i;
		uint64_t u;
		if (FITS(subtract, a, b, &i))
			return value_signed(i);
		if (FITS(subtract, a, b, &u))
			return value_unsigned(u);
	}
	double x = (double)value_real(a), y = (double)value_real(b);
	return value_float(subtract ? x - y : x + y);
}

static int rank(enum kerf_kind kind)
{
	if (kind_is_scalar(kind))
		return kind != KERF_ABSENT;
	return kind_is_text(kind) ? KERF_STRING : (int)kind;
}

static int compare_numbers(const struct kerf_value *a, const struct kerf_value *b)
{
	if (a->kind == KERF_FLOAT || b->kind == KERF_FLOAT) {
		long double x = value_real(a), y = value_real(b);
		if (isnan(x) || isnan(y))
			return !!isnan(x) - !!isnan(y);
		return COMPARE(x, y);
	}
	if (value_is_negative(a) != value_is_negative(b))
		return value_is_negative(a) ? -1 : 1;
	return COMPARE(a->u, b->u);
}

int value_compare(const struct kerf_value *a, const struct kerf_value *b)
{
	if (a->kind == KERF_SIGNED && b->kind == KERF_SIGNED)
		return COMPARE(a->i, b->i);
	int order = rank(a->kind) - rank(b->kind);
	if (order || a->kind == KERF_ABSENT)
		return order;
	if (kind_is_scalar(a->kind))
		return compare_numbers(a, b);

	uint32_t common = MIN(a->size, b->size);
	if (kind_is_text(a->kind))
		order = common ? memcmp(a->text, b->text, common) : 0;
	else
		for (uint32_t i = 0; i < common && !order; i++)
			order = a->kind == KERF_STACK ? COMPARE(a->frames[i], b->frames[i])
						      : value_compare(&a->items[i], &b->items[i]);
	return order ? order : COMPARE(a->size, b->size);
}

static uint64_t float_word(const struct kerf_value *value)
{
	double f = value->f;
	if (f >= -0x1p63 && f < 0 && (double)(int64_t)f == f)
		return (uint64_t)(int64_t)f;
	if (f >= 0 && f < 0x1p64 && (double)(uint64_t)f == f)
		return (uint64_t)f;
	return isnan(f) ? 0 : value->u;
}

uint64_t value_hash(uint64_t seed, const struct kerf_value *value)
{
	if (value->kind == KERF_ABSENT)
		return hash_word(~seed, 0);
	if (kind_is_scalar(value->kind))
		return hash_word(seed, value->kind == KERF_FLOAT ? float_word(value) : value->u);
	if (!is_list(value->kind))
		return XXH3_64bits_withSeed(value->text, flat_bytes(value), seed);
	for (uint32_t i = 0; i < value->size; i++)
		seed = value_hash(seed, &value->items[i]);
	return hash_word(seed, value->size);
}

size_t value_extent(const struct kerf_value *value)
{
	if (kind_is_scalar(value->kind))
		return 0;
	if (!is_list(value->kind))
		return roundup(flat_bytes(value), 8);

	size_t bytes = value->size * sizeof(*value);
	for (uint32_t i = 0; i < value->size; i++)
		bytes += value_extent(&value->items[i]);
	return bytes;
}

struct kerf_value value_copy(const struct kerf_value *value, char **memory)
{
	struct kerf_value copy = *value;
	if (kind_is_scalar(value->kind))
		return copy;
	if (!value->size) {
		copy.text = "";
	} else if (is_list(value->kind)) {
		struct kerf_value *items = (struct kerf_value *)*memory;
		*memory += value->size * sizeof(*items);
		for (uint32_t i = 0; i < value->size; i++)
			items[i] = value_copy(&value->items[i], memory);
		copy.items = items;
	} else {
		copy.text = memcpy(*memory, value->text, flat_bytes(value));
		*memory += roundup(flat_bytes(value), 8);
	}
	return copy;
}

bool value_keep(struct kerf_value *value, struct arena *arena)
{
	if (kind_is_scalar(value->kind))
		return true;
	char *memory = arena_take(arena, value_extent(value));
	if (memory)
		*value = value_copy(value, &memory);
	return memory;
}

size_t held_need(const struct kerf_value *value)
{
	return kind_is_scalar(value->kind) ? 0 : value_extent(value) + 8;
}

bool held_set_deep(struct held *held, const struct kerf_value *value)
{
	size_t bytes = held_need(value);
	if (bytes > held->capacity) {
		char *grown = malloc(bytes);
		if (!grown)
			return memory_note_lack();
		free(held->memory);
		held->memory = grown;
		held->capacity = bytes;
	}
	char *memory = held->memory;
	held->value = value_copy(value, &memory);
	return true;
}

void held_free(struct held *held)
{
	free(held->memory);
	*held = (struct held){ 0 };
}
