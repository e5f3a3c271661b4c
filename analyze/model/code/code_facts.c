/* The facts about code, whose forms doc/format.md has: reading them, and writing embedded ones. */
#include <stdio.h>

#include "analyze/model/code/code.h"
#include "format/cleanup.h"

#define KERNEL_PARTS 4
#define FRAME_PARTS 3
/* Well below what a fact may take. */
#define EMBEDDED_BYTES (256u << 10)
#define MOST_NAME_BYTES 1024

static struct kerf_value member_of(const struct kerf_value *fact, const char *name)
{
	for (uint32_t i = 0; i + 1 < fact->size; i += 2)
		if (value_is_text(&fact->items[i], name))
			return fact->items[i + 1];
	return VALUE_ABSENT;
}

static int64_t number_in(const struct kerf_value *fact, const char *name)
{
	struct kerf_value value = member_of(fact, name);
	return value_integer(&value, -1);
}

static struct kerf_value bytes_in(const struct kerf_value *fact, const char *name)
{
	struct kerf_value value = member_of(fact, name);
	return value.kind == KERF_BYTES && value.size ? value : VALUE_ABSENT;
}

/* Gives otherwise for what is no text. Sets *failed when memory ran out. */
static const char *text_of(struct code *c, struct kerf_value value, const char *otherwise,
			   bool *failed)
{
	const char *text = value.kind == KERF_STRING && value.size
				   ? code_text(c, value.text, value.size)
				   : otherwise;
	*failed |= !text && value.kind == KERF_STRING && value.size;
	return text ?: otherwise;
}

/* A short process of a container may have ended before its files were looked for. */
static void learn_root(struct code *c, const struct binary *b)
{
	size_t outer = strlen(b->outer_path ?: ""), inner = strlen(b->path);
	struct search_paths *paths = &c->paths;
	if (outer <= inner || strcmp(b->outer_path + outer - inner, b->path) != 0)
		return;
	const char *root = code_text(c, b->outer_path, outer - inner);
	for (size_t i = 0; i < paths->root_count; i++)
		root = paths->roots[i] == root ? NULL : root;
	if (root && paths->root_count < BINARY_MAX_FOLDERS)
		paths->roots[paths->root_count++] = root;
}

static bool take_object(struct code *c, unsigned long number, const struct kerf_value *fact)
{
	uint64_t hash = value_hash(0, fact);
	const struct slot *known = slots_find(&c->binaries, hash);
	if (fact->kind != KERF_NESTED || number == NO_OBJECT || number >= KERNEL_OBJECT)
		return true;
	struct binary *b = known ? known->item : ARENA_NEW(&c->arena, struct binary, 1);
	if (!b || !ARRAY_RESERVE(c->objects, c->object_capacity, number + 1))
		return false;
	c->objects[number] = b;
	if (known)
		return true;

	bool failed = false;
	*b = (struct binary){ .path = text_of(c, member_of(fact, "path"), UNKNOWN_CODE, &failed),
			      .outer_path =
				      text_of(c, member_of(fact, "outer_path"), NULL, &failed),
			      .build_id = bytes_in(fact, "build_id"),
			      .image = bytes_in(fact, "image"),
			      .file_bytes = number_in(fact, "file_bytes"),
			      .modified_ns = number_in(fact, "modified_ns"),
			      .offset = number_in(fact, "offset"),
			      .mapped_bytes = number_in(fact, "mapped_bytes"),
			      .is_made = number_in(fact, "made_by") >= 0 };
	b->name = strrchr(b->path, '/') ? strrchr(b->path, '/') + 1 : b->path;
	learn_root(c, b);
	return !failed && value_keep(&b->build_id, &c->arena) && value_keep(&b->image, &c->arena) &&
	       slots_add(&c->binaries, hash, b);
}

static bool take_kernel(struct code *c, const struct kerf_value *fact)
{
	bool failed = false;
	for (uint32_t i = 0; fact->kind == KERF_ARRAY && i + KERNEL_PARTS <= fact->size && !failed;
	     i += KERNEL_PARTS) {
		const struct kerf_value *parts = &fact->items[i];
		struct symbol symbol = { parts[0].u, parts[0].u + parts[1].u,
					 text_of(c, parts[2], "", &failed),
					 text_of(c, parts[3], NULL, &failed),
					 .rank = c->kernel.count };
		failed |= value_is_integer(&parts[0]) && value_is_integer(&parts[1]) &&
			  !symbols_add(&c->kernel, symbol);
	}
	return !failed;
}

/* Its address, its object's name, and each frame's function, source and line. */
static bool take_spot(struct code *c, const struct kerf_value *parts, uint32_t count)
{
	uint64_t hash = hash_word(0, parts[0].u);
	struct spot *spot = ARENA_NEW(&c->arena, struct spot, 1);
	struct frame *frames = ARENA_NEW(&c->arena, struct frame, count);
	bool failed = !spot || !frames;
	const char *object = text_of(c, parts[1], UNKNOWN_CODE, &failed);
	uint32_t number = code_object(parts[0].u);
	const struct binary *b = number < c->object_capacity ? c->objects[number] : NULL;
	for (size_t i = 0; i < count && !failed; i++) {
		const struct kerf_value *own = parts + 2 + FRAME_PARTS * i;
		frames[i] =
			(struct frame){ code_function(c, text_of(c, own[0], UNKNOWN_CODE, &failed),
						      object, b && !b->is_made ? b->path : NULL),
					text_of(c, own[1], NULL, &failed),
					(int)value_integer(&own[2], 0) };
		failed |= !frames[i].function;
	}
	if (failed)
		return false;
	*spot = (struct spot){ parts[0].u, NULL, frames[count - 1], frames, count };
	return slots_find(&c->spots, hash) || slots_add(&c->spots, hash, spot);
}

static bool take_embedded(struct code *c, const struct kerf_value *fact)
{
	for (uint32_t i = 0; fact->kind == KERF_ARRAY && i < fact->size; i++) {
		const struct kerf_value *spot = &fact->items[i];
		if (spot->kind == KERF_ARRAY && spot->size >= 2 + FRAME_PARTS &&
		    value_is_integer(spot->items) &&
		    !take_spot(c, spot->items,
			       MIN((spot->size - 2) / FRAME_PARTS, BINARY_MAX_INLINED)))
			return false;
	}
	return true;
}

static const char *after(const char *name, const char *start)
{
	return strncmp(name, start, strlen(start)) ? NULL : name + strlen(start);
}

int code_read_facts(struct code *c, struct kerf_err *err)
{
	for (const char *name; (name = kerf_reader_fact_name(c->reader, c->facts_read));
	     c->facts_read++) {
		const struct kerf_value *fact = kerf_reader_fact(c->reader, name) ?: &VALUE_ABSENT;
		if (after(name, OBJECT_FACT)
			    ? !take_object(c, strtoul(after(name, OBJECT_FACT), NULL, 10), fact)
		    : after(name, KERNEL_SYMBOLS_FACT)
			    ? !take_kernel(c, fact)
			    : after(name, EMBEDDED_FACT) && !take_embedded(c, fact))
			return kerf_no_memory(err);
	}
	return 0;
}

static struct kerf_value short_text_of(const char *text)
{
	return text ? value_text(text, strnlen(text, MOST_NAME_BYTES)) : VALUE_ABSENT;
}

/* Absent when memory ran out. */
static struct kerf_value describe(const struct spot *spot, struct arena *arena)
{
	size_t count = 2 + FRAME_PARTS * (size_t)spot->count;
	struct kerf_value *parts = ARENA_ARRAY(arena, struct kerf_value, count), *at = parts;
	if (!parts)
		return VALUE_ABSENT;
	*at++ = value_unsigned(spot->address);
	*at++ = short_text_of(spot->own.function->object);
	for (const struct frame *frame = spot->frames; frame < spot->frames + spot->count;
	     frame++) {
		*at++ = short_text_of(frame->function->name);
		*at++ = short_text_of(frame->source);
		*at++ = value_if_known(frame->source ? frame->line : -1);
	}
	return value_array(parts, count);
}

static int compare_spots(const void *a, const void *b)
{
	return COMPARE(((const struct kerf_value *)a)->items[0].u,
		       ((const struct kerf_value *)b)->items[0].u);
}

/* One whose binary is not here is left out, so that it can be named where that is. */
int code_embed(struct code *c, int (*put)(void *context, const char *name, struct kerf_value fact),
	       void *context, struct kerf_err *err)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct kerf_value *list = ARENA_ARRAY(&arena, struct kerf_value, c->spots.count + 1);
	size_t at = 0, count = 0;
	TRY(list ? 0 : kerf_no_memory(err));
	for (struct spot *spot; (spot = slots_next(&c->spots, &at));) {
		if (spot->binary ? spot->binary->state != BINARY_FOUND
				 : code_object(spot->address) == KERNEL_OBJECT ||
					   code_object(spot->address) == NO_OBJECT)
			continue;
		TRY(code_detail(c, spot, err));
		TRY((list[count++] = describe(spot, &arena)).kind ? 0 : kerf_no_memory(err));
	}
	qsort(list, count, sizeof(*list), compare_spots);

	for (size_t first = 0, end = 0, number = 1; first < count; first = end, number++) {
		char name[64];
		for (size_t bytes = 0; end < count && bytes < EMBEDDED_BYTES; end++)
			bytes += value_extent(&list[end]);
		struct kerf_value fact = value_array(list + first, end - first);
		snprintf(name, sizeof(name), EMBEDDED_FACT "%zu", number);
		TRY(put(context, name, fact));
	}
	return 0;
}
