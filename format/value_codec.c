/* The tagged form of a value: a byte for its kind, and then what that kind needs. */
#include "format/value.h"

static bool is_structure(const struct kerf_value *value)
{
	for (uint32_t i = 0; i < value->size; i += 2)
		if (value->items[i].kind != KERF_STRING)
			return false;
	return value->size % 2 == 0;
}

static int encode(struct buffer *out, const struct kerf_value *value, unsigned depth,
		  struct kerf_err *err)
{
	buffer_byte(out, (uint8_t)value->kind);
	switch (value->kind) {
	case KERF_ABSENT:
		return 0;
	case KERF_SIGNED:
		buffer_svarint(out, value->i);
		return 0;
	case KERF_UNSIGNED:
	case KERF_POINTER:
		buffer_varint(out, value->u);
		return 0;
	case KERF_BOOL:
		buffer_varint(out, value->u != 0);
		return 0;
	case KERF_FLOAT:
		buffer_fixed(out, value->u, 8);
		return 0;
	case KERF_STRING:
	case KERF_BYTES:
		buffer_counted(out, value->text, value->size);
		return 0;
	case KERF_STACK:
		buffer_varint(out, value->size);
		/* From the outside in, so that stacks with the same callers start alike. */
		for (uint64_t i = value->size, last = 0; i--; last = value->frames[i])
			buffer_svarint(out, (int64_t)(value->frames[i] - last));
		return 0;
	case KERF_NESTED:
	case KERF_ARRAY:
		if (depth == KERF_MAX_NESTING)
			return kerf_fail(err, EINVAL, "a value is nested more than %d deep",
					 KERF_MAX_NESTING);
		if (value->kind == KERF_NESTED && !is_structure(value))
			return kerf_fail(err, EINVAL, "a structure needs names and values in turn");
		buffer_varint(out, value->size);
		for (uint32_t i = 0; i < value->size; i++)
			TRY(encode(out, &value->items[i], depth + 1, err));
		return 0;
	}
	return kerf_fail(err, EINVAL, "%d is not a kind of value", (int)value->kind);
}

int value_encode(struct buffer *out, const struct kerf_value *value, struct kerf_err *err)
{
	TRY(encode(out, value, 0, err));
	return buffer_check(out, err);
}

struct decoding {
	struct cursor *c;
	struct arena *arena;
	size_t *budget;
	bool no_memory;
};

static void *take_list(struct decoding *d, struct kerf_value *list, size_t element_bytes)
{
	uint32_t size = cursor_count(d->c, MIN(*d->budget, cursor_left(d->c)));
	void *elements = arena_take(d->arena, size * element_bytes);
	*d->budget -= size;
	d->no_memory |= !elements;
	list->size = elements ? size : 0;
	return elements;
}

static struct kerf_value decode(struct decoding *d, unsigned depth)
{
	struct cursor *c = d->c;
	struct kerf_value value = { .kind = cursor_count(c, KERF_NESTED) };

	if (value.kind == KERF_SIGNED) {
		value.i = cursor_svarint(c);
	} else if (value.kind == KERF_UNSIGNED || value.kind == KERF_POINTER) {
		value.u = cursor_varint(c);
	} else if (value.kind == KERF_BOOL) {
		value.u = cursor_count(c, 1);
	} else if (value.kind == KERF_FLOAT) {
		value.u = cursor_fixed(c, 8);
	} else if (kind_is_text(value.kind)) {
		struct cursor text = cursor_counted(c, KERF_MAX_EVENT_BYTES);
		value.text = (const char *)text.base;
		value.size = (uint32_t)text.len;
	} else if (value.kind == KERF_STACK) {
		uint64_t *frames = take_list(d, &value, sizeof(*frames));
		for (uint64_t i = value.size, last = 0; i--;)
			frames[i] = last += (uint64_t)cursor_svarint(c);
		value.frames = frames;
	} else if (value.kind != KERF_ABSENT) {
		if (depth == KERF_MAX_NESTING)
			cursor_reject(c, "it is nested too deep");
		struct kerf_value *items = take_list(d, &value, sizeof(*items));
		for (uint32_t i = 0; i < value.size; i++)
			items[i] = decode(d, depth + 1);
		value.items = items;
		if (value.kind == KERF_NESTED && !is_structure(&value))
			cursor_reject(c, "a structure lacks a name");
	}
	return value;
}

int value_decode(struct cursor *c, struct arena *arena, size_t *budget, struct kerf_value *ret,
		 struct kerf_err *err)
{
	struct decoding d = { .c = c, .arena = arena, .budget = budget };
	*ret = decode(&d, 0);
	return d.no_memory ? kerf_no_memory(err) : cursor_check(c, "a value", err);
}
