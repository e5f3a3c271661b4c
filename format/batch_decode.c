#include "format/batch.h"

struct decoder {
	struct unpacker *body;
	struct arena *arena;
	struct cursor directory;
	size_t offset;	   /* of the next column */
	uint64_t first_ns; /* that times count from */
	uint64_t *scratch;
	size_t item_budget;
	struct kerf_err *err;
};

static int open_directory(struct decoder *d)
{
	size_t end = d->body->raw_bytes - 4;
	struct cursor tail;
	TRY(unpacker_read(d->body, end, 4, &tail, d->err));
	size_t len = (size_t)cursor_fixed(&tail, 4);
	return unpacker_read(d->body, end - len, len, &d->directory, d->err);
}

/* Steps over the next column, and expands it if ret is given. */
static int next_column(struct decoder *d, struct cursor *ret)
{
	size_t len = cursor_count(&d->directory, d->body->raw_bytes - d->offset);
	TRY(cursor_check(&d->directory, "the directory of columns", d->err));
	d->offset += len;
	return ret ? unpacker_read(d->body, d->offset - len, len, ret, d->err) : 0;
}

static int take_numbers(struct decoder *d, struct cursor *c, size_t count, struct series series,
			uint64_t origin, uint64_t **ret)
{
	if (!(*ret = ARENA_ARRAY(d->arena, uint64_t, count)))
		return kerf_no_memory(d->err);
	numbers_decode(c, *ret, count, series, origin, d->scratch);
	return cursor_check(c, "a column", d->err);
}

static int take_places(struct decoder *d, struct cursor *c, size_t count, uint32_t limit,
		       const uint16_t **ret)
{
	static uint16_t zeros[BLOCK_MAX_ROWS]; /* never written, so it takes no room in the file */
	*ret = zeros;
	if (limit != 1) {
		uint16_t *places = ARENA_ARRAY(d->arena, uint16_t, count);
		if (!places)
			return kerf_no_memory(d->err);
		numbers_decode_places(c, places, count, limit, d->scratch);
		*ret = places;
	}
	return cursor_check(c, "a column", d->err);
}

VECTORIZED static bool is_rising(const uint64_t *times, size_t count)
{
	uint64_t backwards = 0;
	for (size_t i = 1; i < count; i++)
		backwards |= (times[i] - times[i - 1]) | (times[i] - times[0]);
	return !(backwards >> 63);
}

static int take_times(struct decoder *d, const struct block_header *header,
		      struct kerf_batch *batch)
{
	struct cursor c;
	uint64_t *times;
	TRY(next_column(d, &c));
	TRY(take_numbers(d, &c, batch->rows, NO_SERIES, d->first_ns, &times));
	batch->times_ns = (const int64_t *)times;

	if (!is_rising(times, batch->rows) || batch->times_ns[0] != header->first_ns ||
	    batch->times_ns[batch->rows - 1] != header->last_ns)
		return kerf_fail(d->err, EBADMSG, "its times are out of order");
	return 0;
}

/* scratch has room for a number a group. */
VECTORIZED static bool has_its_counts(const struct kerf_batch *batch, uint64_t *scratch)
{
	enum {
		FEW_GROUPS = 16
	}; /* for which a vector pass each beats one pass that counts all */
	const uint16_t *group_of = batch->group_of;
	size_t rows = batch->rows, count = batch->group_count;
	memset(scratch, 0, count * sizeof(*scratch));
	for (size_t i = 0; count > FEW_GROUPS && i < rows; i++)
		scratch[group_of[i]]++;

	for (size_t group = 0; group < count; group++) {
		uint16_t seen = (uint16_t)scratch[group];
		for (size_t i = 0; count <= FEW_GROUPS && i < rows; i++)
			seen += group_of[i] == (uint16_t)group;
		if (seen != batch->groups[group].rows)
			return false;
	}
	return true;
}

static int take_types(struct decoder *d, struct kerf_batch *batch)
{
	struct cursor c;
	TRY(next_column(d, &c));
	TRY(take_places(d, &c, batch->rows, batch->group_count, &batch->group_of));
	if (batch->group_count == 1)
		return 0;

	if (!has_its_counts(batch, d->scratch))
		return kerf_fail(d->err, EBADMSG, "its types differ from its header's");
	return 0;
}

static int32_t origin_part(struct cursor *c, uint64_t number)
{
	if ((int64_t)number < KERF_UNKNOWN || (int64_t)number > INT32_MAX)
		cursor_reject(c, "a pid, tid or CPU is out of range");
	return (int32_t)number;
}

static int take_origins(struct decoder *d, struct kerf_batch *batch)
{
	struct cursor c;
	uint64_t *parts[3];
	TRY(next_column(d, &c));
	batch->origin_count = cursor_count(&c, batch->rows);
	for (unsigned i = 0; i < 3; i++)
		TRY(take_numbers(d, &c, batch->origin_count, NO_SERIES, 0, &parts[i]));

	struct kerf_origin *origins =
		ARENA_ARRAY(d->arena, struct kerf_origin, batch->origin_count);
	if (!origins)
		return kerf_no_memory(d->err);
	for (uint32_t i = 0; i < batch->origin_count; i++)
		origins[i] = (struct kerf_origin){ origin_part(&c, parts[0][i]),
						   origin_part(&c, parts[1][i]),
						   origin_part(&c, parts[2][i]) };
	batch->origins = origins;
	return take_places(d, &c, batch->rows, batch->origin_count, &batch->origin_of);
}

static int take_entry(struct decoder *d, struct cursor *c, enum kerf_kind kind, uint64_t len,
		      struct kerf_value *ret)
{
	const uint8_t *bytes = cursor_bytes(c, (size_t)MIN(len, KERF_MAX_EVENT_BYTES + 1));
	if (!bytes || len > KERF_MAX_EVENT_BYTES)
		return kerf_fail(d->err, EBADMSG, "a value is longer than its column or its limit");
	if (kind_is_text(kind)) {
		*ret = value_text((const char *)bytes, (size_t)len);
		ret->kind = kind;
		return 0;
	}

	struct cursor tagged = cursor_over(bytes, (size_t)len);
	TRY(value_decode(&tagged, d->arena, &d->item_budget, ret, d->err));
	if (kind != KERF_NESTED && ret->kind != kind)
		return kerf_fail(d->err, EBADMSG, "a value is not of its field's kind");
	return 0;
}

static int take_dictionary(struct decoder *d, struct cursor *c, enum kerf_kind kind,
			   const uint64_t *lengths, struct kerf_column *column)
{
	struct kerf_value *entries =
		ARENA_ARRAY(d->arena, struct kerf_value, column->dictionary_size);
	if (!entries)
		return kerf_no_memory(d->err);
	for (uint32_t i = 0; i < column->dictionary_size; i++)
		TRY(take_entry(d, c, kind, lengths[i], &entries[i]));
	column->dictionary = entries;
	return 0;
}

static int take_cells(struct decoder *d, struct cursor *c, enum kerf_kind kind, uint32_t count,
		      struct series series, struct kerf_column *column)
{
	uint64_t *entries, *cells;
	uint32_t size = cursor_count(c, count);
	TRY(take_numbers(d, c, size, NO_SERIES, 0, &entries));
	if (!kind_is_scalar(kind)) {
		column->dictionary_size = size;
		TRY(take_dictionary(d, c, kind, entries, column));
	}
	TRY(take_numbers(d, c, count, series, 0, &cells));
	for (uint32_t i = 0; i < count; i++) {
		if (cells[i] >= size)
			return kerf_fail(d->err, EBADMSG, "a column points outside its dictionary");
		if (kind_is_scalar(kind))
			cells[i] = entries[cells[i]];
	}
	column->cells = cells;
	return 0;
}

static int take_column(struct decoder *d, struct group *group, uint32_t place)
{
	const struct kerf_field *field = &group->type->fields[place];
	struct kerf_column *column = &group->columns[place];
	struct series series = field->role == KERF_KEY ? NO_SERIES : group->series;
	uint32_t count = group_cells(group, place);
	struct cursor c;
	TRY(next_column(d, &c));

	unsigned form = cursor_count(&c, 7);
	column->index = field->role == KERF_KEY ? group->series.of : NULL;
	if (form == COLUMN_ALL_ABSENT) {
		column->cells = ARENA_NEW(d->arena, uint64_t, count);
		column->present = (const uint8_t *)column->cells;
		return column->cells ? cursor_check(&c, "a column", d->err)
				     : kerf_no_memory(d->err);
	}
	if (!(form & COLUMN_HAS_VALUES) ||
	    (form & COLUMN_HAS_DICTIONARY ? field->role == KERF_MOMENT
					  : !kind_is_scalar(field->kind)))
		cursor_reject(&c, "its form is unknown");
	if (form & COLUMN_HAS_PRESENCE)
		column->present = cursor_bytes(&c, count);
	if (form & COLUMN_HAS_DICTIONARY)
		return take_cells(d, &c, field->kind, count, series, column);

	uint64_t *cells;
	TRY(take_numbers(d, &c, count, series, field->role == KERF_MOMENT ? d->first_ns : 0,
			 &cells));
	column->cells = cells;
	return 0;
}

static int take_group(struct decoder *d, struct group *group, const bool *fields)
{
	const struct kerf_type *type = group->type;
	if (type_is_keyed(type)) {
		struct cursor c;
		TRY(next_column(d, fields ? &c : NULL));
		if (fields) {
			group->series.count = cursor_count(&c, group->rows);
			TRY(take_places(d, &c, group->rows, group->series.count,
					&group->series.of));
		}
	}
	if (fields &&
	    !(group->columns = ARENA_NEW(d->arena, struct kerf_column, type->field_count)))
		return kerf_no_memory(d->err);
	for (uint32_t i = 0; i < type->field_count; i++)
		TRY(fields && fields[i] ? take_column(d, group, i) : next_column(d, NULL));
	return 0;
}

int batch_decode(const struct block_header *header, const struct wanted *wanted,
		 struct unpacker *body, struct arena *arena, struct kerf_batch *ret,
		 struct kerf_err *err)
{
	*ret = (struct kerf_batch){
		.checkpoint = block_is_checkpoint(header->kind),
		.resumes = header->kind == BLOCK_RESUMPTION,
		.rows = header->rows,
		.late = header->late,
		.events_before = header->events_before,
		.floor_ns = header->floor_ns,
		.groups = ARENA_NEW(arena, struct group, header->type_count),
		.group_count = header->type_count,
	};
	struct decoder d = {
		.body = body,
		.arena = arena,
		.first_ns = (uint64_t)header->first_ns,
		.scratch = ARENA_ARRAY(arena, uint64_t, header->rows),
		.item_budget = BLOCK_MAX_ITEMS,
		.err = err,
	};
	if (!ret->groups || !d.scratch)
		return kerf_no_memory(err);
	if (!ret->rows)
		return 0;

	uint64_t cells = 0;
	for (uint32_t i = 0; i < ret->group_count; i++) {
		ret->groups[i].type = wanted[i].type;
		ret->groups[i].rows = header->counts[i].rows;
		cells += (uint64_t)header->counts[i].rows * wanted[i].type->field_count;
	}
	if (cells > BLOCK_MAX_CELLS)
		return kerf_fail(err, EBADMSG, "it has more than %u values", BLOCK_MAX_CELLS);

	TRY(open_directory(&d));
	TRY(take_times(&d, header, ret));
	TRY(take_types(&d, ret));
	TRY(take_origins(&d, ret));
	for (uint32_t i = 0; i < ret->group_count; i++)
		TRY(take_group(&d, &ret->groups[i], wanted[i].fields));
	return 0;
}
