#include "analyze/model/code/code.h"

#include <inttypes.h>

#include "format/cleanup.h"

void code_free(struct code *c)
{
	size_t at = 0;
	for (struct binary *binary; (binary = slots_next(&c->binaries, &at));) {
		binary_close(binary);
		symbols_free(&binary->symbols);
		arena_free(&binary->arena);
	}
	struct slots *tables[] = { &c->binaries, &c->functions, &c->texts, &c->spots };
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		slots_free(tables[i]);
	symbols_free(&c->kernel);
	free(c->objects);
	arena_free(&c->arena);
}

void code_start(struct code *c, const struct kerf_reader *reader)
{
	c->reader = reader;
	c->facts_read = c->object_capacity = 0;
	free(TAKE_PTR(c->objects));
	symbols_free(&c->kernel);
	slots_free(&c->spots);
}

const char *code_text(struct code *c, const char *text, size_t len)
{
	struct kerf_value value = value_text(text, strnlen(text, len));
	uint64_t hash = value_hash(0, &value);
	SLOTS_FOR_EACH (slot, &c->texts, hash)
		if (value_is_text(&value, slot->item))
			return slot->item;
	char *copy = arena_text(&c->arena, text, value.size);
	return copy && slots_add(&c->texts, hash, copy) ? copy : NULL;
}

const struct function *code_function(struct code *c, const char *name, const char *object,
				     const char *path)
{
	struct function wanted = { code_text(c, name, SIZE_MAX), code_text(c, object, SIZE_MAX),
				   path, .number = (uint32_t)c->functions.count };
	uint64_t hash = hash_word(hash_word(0, (uintptr_t)wanted.name), (uintptr_t)wanted.object);
	SLOTS_FOR_EACH (slot, &c->functions, hash) {
		const struct function *known = slot->item;
		if (known->name == wanted.name && known->object == wanted.object)
			return known;
	}
	struct function *function = ARENA_NEW(&c->arena, struct function, 1);
	if (!wanted.name || !wanted.object || !function ||
	    !slots_add(&c->functions, hash, function))
		return NULL;
	size_t len = strlen(object);
	*function = wanted;
	function->is_named =
		strcmp(name, UNKNOWN_CODE) != 0 &&
		(strncmp(name, object, len) != 0 || strncmp(name + len, "+0x", 3) != 0);
	return function;
}

/* A version after @ is no part of a name. */
static const struct function *function_of(struct code *c, const char *symbol, const char *object,
					  const char *path)
{
	AUTO_FREE char *bare = strndup(symbol, strcspn(symbol, "@"));
	AUTO_FREE char *plain = bare ? binary_demangle(bare) : NULL;
	return bare ? code_function(c, plain ?: (*bare ? bare : UNKNOWN_CODE), object, path) : NULL;
}

static struct binary *object_of(const struct code *c, uint64_t address)
{
	return code_object(address) < c->object_capacity ? c->objects[code_object(address)] : NULL;
}

int code_binary(struct code *c, uint64_t address, struct binary **ret, struct kerf_err *err)
{
	if (!object_of(c, address))
		TRY(code_read_facts(c, err));
	struct binary *b = *ret = object_of(c, address);
	return !b || b->state != BINARY_UNOPENED ||
			       (b->is_made ? jit_map_open : binary_open)(b, &c->paths)
		       ? 0
		       : kerf_no_memory(err);
}

static const struct function *name_in_kernel(struct code *c, uint64_t address)
{
	const struct symbol *symbol = symbols_find(&c->kernel, address);
	return function_of(c, symbol ? symbol->name : "",
			   symbol && symbol->module ? symbol->module : KERNEL_CODE, NULL);
}

/* A function without a name goes by the address at which it starts. */
static const struct function *name_in(struct code *c, struct binary *b, uint64_t offset)
{
	if (b->is_made) {
		const struct symbol *symbol = symbols_find(&b->symbols, offset);
		return code_function(c, symbol ? symbol->name : UNKNOWN_CODE, JIT_CODE, NULL);
	}
	uint64_t start;
	const char *name = binary_name(b, offset, &start);
	if (name || !start)
		return function_of(c, name ?: "", b->name, b->path);
	AUTO(buffer_free) struct buffer text = { 0 };
	buffer_printf(&text, "%s+%#" PRIx64, b->name, start);
	return text.failed ? NULL : code_function(c, buffer_string(&text), b->name, b->path);
}

int code_find(struct code *c, uint64_t address, struct spot **ret, struct kerf_err *err)
{
	uint64_t hash = hash_word(0, address);
	const struct slot *slot = slots_find(&c->spots, hash);
	if (!slot) {
		TRY(code_read_facts(c, err));
		slot = slots_find(&c->spots, hash);
	}
	struct spot *spot = *ret = slot ? slot->item : ARENA_NEW(&c->arena, struct spot, 1);
	if (slot)
		return 0;
	TRY(spot ? code_binary(c, address, &spot->binary, err) : kerf_no_memory(err));
	spot->address = address;
	spot->own.function = code_object(address) == KERNEL_OBJECT ? name_in_kernel(c, address)
			     : spot->binary ? name_in(c, spot->binary, code_offset(address))
					    : code_function(c, UNKNOWN_CODE, UNKNOWN_CODE, NULL);
	return spot->own.function && slots_add(&c->spots, hash, spot) ? 0 : kerf_no_memory(err);
}

/* libdw puts the folder of the compilation in front, unless that is relative too. */
static bool put_source(struct code *c, const struct source_place *place, struct frame *frame)
{
	AUTO(buffer_free) struct buffer path = { 0 };
	if (!place->file || place->line <= 0)
		return true;
	bool is_within = *place->file != '/' && place->folder && *place->folder == '/';
	buffer_printf(&path, "%s%s%s", is_within ? place->folder : "", is_within ? "/" : "",
		      place->file);
	frame->line = place->line;
	return !path.failed && (frame->source = code_text(c, path.data, path.len));
}

int code_detail(struct code *c, struct spot *spot, struct kerf_err *err)
{
	struct source_place places[BINARY_MAX_INLINED];
	const struct function *own = spot->own.function;
	if (spot->count)
		return 0;
	size_t count =
		spot->binary ? binary_places(spot->binary, code_offset(spot->address), places) : 0;
	struct frame *frames = count > 1 ? ARENA_NEW(&c->arena, struct frame, count) : &spot->own;
	for (size_t i = 0; i < count; i++) {
		if (!frames || !put_source(c, &places[i], &frames[i]) ||
		    !(frames[i].function = places[i].function ? function_of(c, places[i].function,
									    own->object, own->path)
							      : own))
			return kerf_no_memory(err);
		spot->own = frames[i];
	}
	spot->frames = frames;
	spot->count = (uint32_t)MAX(count, 1);
	return 0;
}
