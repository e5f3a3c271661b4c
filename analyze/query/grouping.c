#include "analyze/query/grouping.h"

#include <stdio.h>

#include "analyze/model/blur.h"
#include "format/cleanup.h"

/* Of a heap, a library or a stack, where a statement has it as a plain number. */
#define LEAST_ADDRESS (UINT64_C(1) << 44)

void grouping_free(struct grouping *g)
{
	free(g->groups);
	slots_free(&g->by_keys);
	arena_free(&g->arena);
	arena_free(&g->blurred);
}

uint32_t grouping_names(const struct grouping *g)
{
	uint32_t bits = 0;
	for (unsigned i = 0; i < g->key_count; i++)
		bits |= 1u << g->names[i];
	return bits;
}

int grouping_option(struct grouping *g, struct syntax *syntax, const char *list,
		    struct kerf_err *err)
{
	for (const char *at = list;; at++) {
		at += strspn(at, " ");
		struct place place = { list, at };
		size_t len = strcspn(at, ", ");
		const char *word = arena_text(&syntax->arena, at, len);
		if (!word)
			return kerf_no_memory(err);
		if (!len || *word == '-')
			return place_fail(place, err,
					  "--by: expected a name, such as comm, key or a field's");

		int name = names_add(&syntax->names, word, false, place, err);
		if (name < 0)
			return name;
		if (!(grouping_names(g) >> name & 1)) {
			if (g->key_count == GROUPING_MAX_KEYS)
				return place_fail(place, err, "--by takes at most %d names",
						  GROUPING_MAX_KEYS);
			g->names[g->key_count++] = name;
			g->files = names_meaning(&syntax->names, MEANS_FILE);
		}
		at += len + strspn(at + len, " ");
		if (*at != ',')
			return *at ? place_fail((struct place){ list, at }, err,
						"--by: expected a comma")
				   : 0;
	}
}

int grouping_key(const struct grouping *g, const struct names *names, enum meaning meaning)
{
	for (unsigned i = 0; i < g->key_count; i++)
		if (names->list[g->names[i]].meaning == meaning &&
		    names->list[g->names[i]].end != ONLY_END)
			return (int)i;
	return -1;
}

static int add_group(struct grouping *g, const struct reading *reading, uint64_t hash,
		     struct kerf_err *err)
{
	if (g->count == GROUPING_MAX_GROUPS)
		return kerf_fail(err, E2BIG,
				 "--by gives more than %u groups; select fewer, or group by less",
				 GROUPING_MAX_GROUPS);

	struct kerf_value *keys = ARENA_ARRAY(&g->arena, struct kerf_value, g->key_count);
	bool kept = keys && ARRAY_RESERVE(g->groups, g->capacity, g->count + 1);
	for (unsigned i = 0; kept && i < g->key_count; i++) {
		keys[i] = reading->values[g->names[i]];
		kept = value_keep(&keys[i], &g->arena);
	}
	if (!kept || !slots_add_number(&g->by_keys, hash, g->count + 1))
		return kerf_no_memory(err);
	g->groups[g->count] = keys;
	return (int)g->count++;
}

/* False when memory ran out. */
static bool blur_key(struct arena *arena, struct kerf_value *key)
{
	AUTO(buffer_free) struct buffer text = { 0 };
	bool is_address = value_is_integer(key) && !value_is_negative(key) &&
			  key->u >= LEAST_ADDRESS && key->u % 8 == 0;
	if (is_address || (key->kind == KERF_POINTER && key->u)) {
		*key = value_string("0x*");
	} else if (key->kind == KERF_STRING) {
		blur_text(&text, key->text, key->size);
		*key = value_text(arena_text(arena, buffer_string(&text), text.len), text.len);
		return key->text && !text.failed;
	} else if (key->kind == KERF_ARRAY) {
		struct kerf_value *items = ARENA_ARRAY(arena, struct kerf_value, key->size);
		for (uint32_t i = 0; items && i < key->size; i++) {
			items[i] = key->items[i];
			if (!blur_key(arena, &items[i]))
				return false;
		}
		return (key->items = items);
	}
	return true;
}

int grouping_find(struct grouping *g, const struct reading *reading, struct kerf_err *err)
{
	uint64_t hash = 0;
	struct reading blurred;
	if (!g->key_count)
		return 0;
	if (g->blurs) {
		arena_reset(&g->blurred);
		for (unsigned i = 0; i < g->key_count; i++) {
			blurred.values[g->names[i]] = reading->values[g->names[i]];
			if (!blur_key(&g->blurred, &blurred.values[g->names[i]]))
				return kerf_no_memory(err);
		}
		reading = &blurred;
	}
	for (unsigned i = 0; i < g->key_count; i++)
		hash = value_hash(hash, &reading->values[g->names[i]]);

	SLOTS_FOR_EACH (slot, &g->by_keys, hash) {
		const struct kerf_value *keys = g->groups[slot->number - 1];
		unsigned same = 0;
		while (same < g->key_count &&
		       !value_compare(&keys[same], &reading->values[g->names[same]]))
			same++;
		if (same == g->key_count)
			return (int)slot->number - 1;
	}
	return add_group(g, reading, hash, err);
}

/* As a folder is listed: 9.kerf comes before 10.kerf. */
static int compare_files(const struct kerf_value *a, const struct kerf_value *b)
{
	char one[PATH_MAX], other[PATH_MAX];
	if (a->kind != KERF_STRING || b->kind != KERF_STRING)
		return 0;
	snprintf(one, sizeof(one), "%.*s", (int)a->size, a->text);
	snprintf(other, sizeof(other), "%.*s", (int)b->size, b->text);
	return strverscmp(one, other);
}

int grouping_compare(const struct grouping *g, uint32_t a, uint32_t b)
{
	int order = 0;
	for (unsigned i = 0; i < g->key_count && !order; i++)
		order = (g->files >> g->names[i] & 1
				 ? compare_files(&g->groups[a][i], &g->groups[b][i])
				 : 0)
				?: value_compare(&g->groups[a][i], &g->groups[b][i]);
	return order;
}
