#include "libtrace/transpose.h"

#include <stdlib.h>

/* The writable side of a column and of a group. */
struct filling {
	uint64_t *cells;
	uint8_t *present;
	struct kerf_value *dictionary;
	uint32_t dictionary_size;
	bool is_key;
};

struct builder {
	struct group *group;
	struct filling *columns;
	uint16_t *series_of;
	struct kerf_origin *series_origins;
	uint32_t filled, field_count, keyed_by;
};

void transposer_free(struct transposer *t)
{
	arena_free(&t->arena);
	slots_free(&t->origins);
	slots_free(&t->series);
	slots_free(&t->texts);
	free(t->by_type);
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Sets the batch's rows and group_count, and lists its types in rising order. */
static void count_rows(struct transposer *t, const struct rows *rows, size_t place, uint32_t *types,
		       struct kerf_batch *batch)
{
	size_t end = MIN(rows->count, place + BLOCK_MAX_ROWS), bytes = 0, i;
	for (i = place; i < end && (bytes += rows->refs[i].bytes) <= TRANSPOSE_MAX_BYTES; i++) {
		uint32_t type = rows_at(rows, i)->type;
		if (!t->by_type[type]) {
			if (batch->group_count == BLOCK_MAX_TYPES)
				break;
			types[batch->group_count++] = type;
		}
		t->by_type[type]++;
	}
	batch->rows = (uint32_t)(i - place);
	qsort(types, batch->group_count, sizeof(*types), compare_ids);
}

static bool start_group(struct arena *arena, struct builder *b, struct group *group)
{
	const struct kerf_type *type = group->type;
	*b = (struct builder){
		.group = group,
		.columns = ARENA_NEW(arena, struct filling, type->field_count),
		.field_count = type->field_count,
		.keyed_by = type->keyed_by,
	};
	group->columns = ARENA_NEW(arena, struct kerf_column, type->field_count);
	if (!b->columns || !group->columns)
		return false;
	if (type_is_keyed(type)) {
		group->series.of = b->series_of = ARENA_ARRAY(arena, uint16_t, group->rows);
		b->series_origins = ARENA_ARRAY(arena, struct kerf_origin, group->rows);
		if (!b->series_of || !b->series_origins)
			return false;
	}
	for (uint32_t i = 0; i < type->field_count; i++) {
		struct filling *column = &b->columns[i];
		column->is_key = type->fields[i].role == KERF_KEY;
		column->cells = ARENA_ARRAY(arena, uint64_t, group->rows);
		column->present = ARENA_ARRAY(arena, uint8_t, group->rows);
		if (!column->cells || !column->present)
			return false;
		if (!kind_is_scalar(type->fields[i].kind) &&
		    !(column->dictionary = ARENA_ARRAY(arena, struct kerf_value, group->rows)))
			return false;
	}
	return true;
}

static bool same_origin(const struct kerf_origin *a, const struct kerf_origin *b)
{
	return a->pid == b->pid && a->tid == b->tid && a->cpu == b->cpu;
}

static uint64_t hash_origin(uint64_t seed, const struct kerf_origin *origin)
{
	uint64_t task = (uint64_t)(uint32_t)origin->pid << 32 | (uint32_t)origin->tid;
	return hash_word(hash_word(seed, task), (uint32_t)origin->cpu);
}

/* Each of the three that follow gives a place in its dictionary, or -1 when memory ran out. */
static int place_origin(struct transposer *t, const struct kerf_origin *origin,
			struct kerf_origin *origins, uint32_t *count)
{
	uint64_t hash = hash_origin(0, origin);
	SLOTS_FOR_EACH (slot, &t->origins, hash)
		if (same_origin(&origins[slot->number - 1], origin))
			return (int)slot->number - 1;
	origins[*count] = *origin;
	return slots_add_number(&t->origins, hash, *count + 1) ? (int)(*count)++ : -1;
}

static int place_text(struct transposer *t, struct filling *column, const struct row *row,
		      uint64_t cell)
{
	struct kerf_value text = value_text((const char *)row + (cell >> 32), (uint32_t)cell);
	struct kerf_value *first = column->dictionary, *end = first + column->dictionary_size;
	uint64_t hash = value_hash((uintptr_t)column, &text);
	SLOTS_FOR_EACH (slot, &t->texts, hash) {
		const struct kerf_value *entry = slot->item;
		if (entry >= first && entry < end && !value_compare(entry, &text))
			return (int)(entry - first);
	}
	*end = text;
	return slots_add(&t->texts, hash, end) ? (int)column->dictionary_size++ : -1;
}

static bool same_key(const struct builder *b, uint32_t one, uint32_t other)
{
	for (uint32_t i = 0; i < b->field_count; i++) {
		const struct filling *column = &b->columns[i];
		if (column->is_key && (column->cells[one] != column->cells[other] ||
				       column->present[one] != column->present[other]))
			return false;
	}
	return !b->keyed_by || same_origin(&b->series_origins[one], &b->series_origins[other]);
}

/* The row's key stands in the cells behind the last series, and stays there if it is new. */
static int place_series(struct transposer *t, struct builder *b, const struct kerf_origin *origin,
			uint64_t hash)
{
	uint32_t fresh = b->group->series.count;
	if (b->keyed_by) {
		b->series_origins[fresh] = (struct kerf_origin){
			b->keyed_by & KERF_BY_PID ? origin->pid : 0,
			b->keyed_by & KERF_BY_TID ? origin->tid : 0,
			b->keyed_by & KERF_BY_CPU ? origin->cpu : 0,
		};
		hash = hash_origin(hash, &b->series_origins[fresh]);
	}
	SLOTS_FOR_EACH (slot, &t->series, hash)
		if (slot->number <= fresh && same_key(b, (uint32_t)slot->number - 1, fresh))
			return (int)slot->number - 1;
	return slots_add_number(&t->series, hash, fresh + 1) ? (int)b->group->series.count++ : -1;
}

static bool fill_row(struct transposer *t, struct builder *b, const struct row *row)
{
	const uint64_t *cells = row->words + (b->field_count + 63) / 64;
	uint32_t event = b->filled++, fresh = b->group->series.count;
	uint64_t hash = (uintptr_t)b << 16;

	for (uint32_t i = 0; i < b->field_count; i++) {
		struct filling *column = &b->columns[i];
		bool present = !(row->words[i / 64] >> (i % 64) & 1);
		uint64_t cell = cells[i];
		if (column->dictionary && present) {
			int place = place_text(t, column, row, cell);
			if (place < 0)
				return false;
			cell = (uint64_t)place;
		}
		if (column->is_key)
			hash = hash_word(hash, cell);
		column->cells[column->is_key ? fresh : event] = cell;
		column->present[column->is_key ? fresh : event] = present;
	}
	if (!b->series_of)
		return true;

	int series = place_series(t, b, &row->origin, hash);
	b->series_of[event] = (uint16_t)series;
	return series >= 0;
}

/* An absent cell repeats a neighbour, which costs least to store. */
static void pad_absent(struct filling *column, uint32_t count)
{
	const uint8_t *first = memchr(column->present, 1, count);
	uint64_t padding = first ? column->cells[first - column->present] : 0;
	for (uint32_t i = 0; i < count; i++)
		padding = column->cells[i] = column->present[i] ? column->cells[i] : padding;
}

static void finish_group(struct builder *b)
{
	for (uint32_t i = 0; i < b->field_count; i++) {
		struct filling *column = &b->columns[i];
		uint32_t count = group_cells(b->group, i);
		bool whole = !memchr(column->present, 0, count);
		if (!whole)
			pad_absent(column, count);
		b->group->columns[i] = (struct kerf_column){
			.index = column->is_key ? b->series_of : NULL,
			.cells = column->cells,
			.present = whole ? NULL : column->present,
			.dictionary = column->dictionary,
			.dictionary_size = column->dictionary_size,
		};
	}
}

static bool fill_rows(struct transposer *t, const struct rows *rows, size_t place,
		      struct builder *builders, struct kerf_batch *batch)
{
	int64_t *times = ARENA_ARRAY(&t->arena, int64_t, batch->rows);
	uint16_t *group_of = ARENA_ARRAY(&t->arena, uint16_t, batch->rows);
	uint16_t *origin_of = ARENA_ARRAY(&t->arena, uint16_t, batch->rows);
	struct kerf_origin *origins = ARENA_ARRAY(&t->arena, struct kerf_origin, batch->rows);
	if (!times || !group_of || !origin_of || !origins)
		return false;

	int origin = -1;
	for (uint32_t i = 0; i < batch->rows; i++) {
		const struct row *row = rows_at(rows, place + i);
		if (origin < 0 || !same_origin(&origins[origin], &row->origin))
			origin = place_origin(t, &row->origin, origins, &batch->origin_count);
		times[i] = rows->refs[place + i].time_ns;
		origin_of[i] = (uint16_t)origin;
		group_of[i] = (uint16_t)t->by_type[row->type];
		if (origin < 0 || !fill_row(t, &builders[group_of[i]], row))
			return false;
	}
	batch->times_ns = times;
	batch->group_of = group_of;
	batch->origin_of = origin_of;
	batch->origins = origins;
	return true;
}

static bool fill_groups(struct transposer *t, const struct catalog *catalog,
			const struct rows *rows, size_t place, const uint32_t *types,
			struct kerf_batch *batch)
{
	struct builder *builders = ARENA_ARRAY(&t->arena, struct builder, batch->group_count);
	batch->groups = ARENA_NEW(&t->arena, struct group, batch->group_count);
	if (!builders || !batch->groups)
		return false;
	for (uint32_t i = 0; i < batch->group_count; i++) {
		batch->groups[i].type = catalog_type(catalog, types[i]);
		batch->groups[i].rows = t->by_type[types[i]];
		t->by_type[types[i]] = i;
		if (!start_group(&t->arena, &builders[i], &batch->groups[i]))
			return false;
	}
	if (!fill_rows(t, rows, place, builders, batch))
		return false;
	for (uint32_t i = 0; i < batch->group_count; i++)
		finish_group(&builders[i]);
	return true;
}

int transpose(struct transposer *t, const struct catalog *catalog, const struct rows *rows,
	      size_t place, struct kerf_batch *ret, struct kerf_err *err)
{
	arena_reset(&t->arena);
	slots_clear(&t->origins);
	slots_clear(&t->series);
	slots_clear(&t->texts);
	uint32_t *types = ARENA_ARRAY(&t->arena, uint32_t, BLOCK_MAX_TYPES);
	if (!types || !ARRAY_RESERVE(t->by_type, t->by_type_capacity, catalog->type_count))
		return kerf_no_memory(err);

	*ret = (struct kerf_batch){ 0 };
	count_rows(t, rows, place, types, ret);
	bool filled = fill_groups(t, catalog, rows, place, types, ret);
	for (uint32_t i = 0; i < ret->group_count; i++)
		t->by_type[types[i]] = 0;
	return filled ? 0 : kerf_no_memory(err);
}

int transpose_untag(struct transposer *t, struct group *group, struct kerf_err *err)
{
	size_t budget = BLOCK_MAX_ITEMS;
	for (uint32_t i = 0; i < group->type->field_count; i++) {
		const struct kerf_column *column = &group->columns[i];
		struct kerf_value *entries = (struct kerf_value *)column->dictionary;
		if (kind_is_text(group->type->fields[i].kind))
			continue;
		for (uint32_t e = 0; e < column->dictionary_size; e++) {
			struct cursor tagged = cursor_over(entries[e].text, entries[e].size);
			TRY(value_decode(&tagged, &t->arena, &budget, &entries[e], err));
		}
	}
	return 0;
}
