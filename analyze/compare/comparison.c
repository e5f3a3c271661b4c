#include "analyze/compare/comparison.h"

#include <inttypes.h>

#include "format/cleanup.h"

void comparison_free(struct comparison *c)
{
	free(c->rows);
	slots_free(&c->by_name);
	arena_free(&c->arena);
}

static uint64_t name_hash(const struct row *row)
{
	struct kerf_value metric = value_string(row->metric), scope = value_string(row->scope);
	uint64_t hash = value_hash(hash_word(row->kind, (uint64_t)row->node << 8), &metric);
	return row->node ? hash : value_hash(hash, &scope);
}

struct row *comparison_find(const struct comparison *c, const struct row *like)
{
	SLOTS_FOR_EACH (slot, &c->by_name, name_hash(like)) {
		struct row *row = slot->item;
		if (row->kind == like->kind && row->node == like->node &&
		    !strcmp(row->metric, like->metric) &&
		    (row->node || !strcmp(row->scope, like->scope)))
			return row;
	}
	return NULL;
}

static bool keep_text(struct comparison *c, const char **text)
{
	return !*text || (*text = arena_text(&c->arena, *text, strlen(*text)));
}

int comparison_row(struct comparison *c, const struct row *like, struct row **ret,
		   struct kerf_err *err)
{
	size_t runs = comparison_runs(c),
	       most = MIN(COMPARISON_MAX_VALUES / runs, COMPARISON_MAX_ROWS);
	if ((*ret = comparison_find(c, like)))
		return 0;
	if (c->count == most)
		return kerf_fail(
			err, E2BIG,
			"%zu runs can be compared in at most %zu rows; select less, or group by less",
			runs, most);

	struct row *row = *ret = ARENA_ARRAY(&c->arena, struct row, 1);
	if (!row)
		return kerf_no_memory(err);
	*row = *like;
	row->values = ARENA_ARRAY(&c->arena, double, runs);
	if (!row->values || !keep_text(c, &row->metric) || !keep_text(c, &row->scope) ||
	    !keep_text(c, &row->unit) || !ARRAY_RESERVE(c->rows, c->capacity, c->count + 1) ||
	    !slots_add(&c->by_name, name_hash(row), row))
		return kerf_no_memory(err);
	for (size_t i = 0; i < runs; i++)
		row->values[i] = NAN;
	c->rows[c->count++] = row;
	return 0;
}
