#include "format/batch.h"

#include "format/cleanup.h"

/* Below this many bits a number, a dictionary is not worth trying. */
#define DICTIONARY_BITS 10

struct encoder {
	struct packer *out;
	struct buffer directory;
	size_t column_start;
	uint64_t first_ns; /* times count from here, so that a header alone can move its block */
	uint64_t *numbers, *entries, *scratch;
	struct slots distinct;
};

static void encoder_free(struct encoder *e)
{
	buffer_free(&e->directory);
	slots_free(&e->distinct);
}

static void end_column(struct encoder *e)
{
	buffer_varint(&e->directory, e->out->raw.len - e->column_start);
	e->column_start = e->out->raw.len;
	packer_cut(e->out);
}

static void put_numbers(struct encoder *e, const uint64_t *numbers, size_t count)
{
	numbers_encode(e->out, numbers, count, NO_SERIES, 0, e->scratch);
}

static void put_places(struct encoder *e, const uint16_t *places, size_t count, uint32_t limit)
{
	if (limit == 1)
		return;
	for (size_t i = 0; i < count; i++)
		e->numbers[i] = places[i];
	put_numbers(e, e->numbers, count);
}

static void put_origins(struct encoder *e, const struct kerf_batch *batch)
{
	buffer_varint(&e->out->raw, batch->origin_count);
	for (unsigned part = 0; part < 3; part++) {
		for (uint32_t i = 0; i < batch->origin_count; i++) {
			const struct kerf_origin *origin = &batch->origins[i];
			int64_t parts[] = { origin->pid, origin->tid, origin->cpu };
			e->numbers[i] = (uint64_t)parts[part];
		}
		put_numbers(e, e->numbers, batch->origin_count);
	}
	put_places(e, batch->origin_of, batch->rows, batch->origin_count);
}

/* Fills entries and numbers. Gives the count of entries, or 0 if they are too many to pay. */
static uint32_t try_dictionary(struct encoder *e, const uint64_t *cells, size_t count,
			       struct series series)
{
	unsigned bits = count < 64 ? 0 : numbers_cost(cells, count, series, e->scratch);
	if (bits < DICTIONARY_BITS)
		return 0;

	size_t most = MIN(count / 8, (size_t)1 << MIN(bits - 4, 16));
	uint32_t size = 0;
	slots_clear(&e->distinct);
	for (size_t i = 0; i < count; i++) {
		uint64_t hash = hash_word(0, cells[i]);
		const struct slot *slot = slots_find(&e->distinct, hash);
		if (slot) {
			e->numbers[i] = slot->number - 1;
			continue;
		}
		if (size == most || !slots_add_number(&e->distinct, hash, size + 1))
			return 0;
		e->entries[size] = cells[i];
		e->numbers[i] = size++;
	}
	return size;
}

static void put_texts(struct encoder *e, const struct kerf_column *column)
{
	buffer_varint(&e->out->raw, column->dictionary_size);
	for (uint32_t i = 0; i < column->dictionary_size; i++)
		e->numbers[i] = column->dictionary[i].size;
	put_numbers(e, e->numbers, column->dictionary_size);
	for (uint32_t i = 0; i < column->dictionary_size; i++)
		buffer_add(&e->out->raw, column->dictionary[i].text, column->dictionary[i].size);
	packer_cut(e->out);
}

static void put_column(struct encoder *e, const struct kerf_column *column, size_t count,
		       struct series series, bool holds_times)
{
	if (column->present && !memchr(column->present, 1, count)) {
		buffer_byte(&e->out->raw, COLUMN_ALL_ABSENT);
		return;
	}

	uint32_t size = column->dictionary || holds_times
				? 0
				: try_dictionary(e, column->cells, count, series);
	buffer_byte(&e->out->raw, COLUMN_HAS_VALUES | (column->present ? COLUMN_HAS_PRESENCE : 0) |
					  (size || column->dictionary ? COLUMN_HAS_DICTIONARY : 0));
	if (column->present) {
		buffer_add(&e->out->raw, column->present, count);
		packer_cut(e->out);
	}
	if (column->dictionary) {
		put_texts(e, column);
	} else if (size) {
		buffer_varint(&e->out->raw, size);
		put_numbers(e, e->entries, size);
	}
	numbers_encode(e->out, size ? e->numbers : column->cells, count, series,
		       holds_times ? e->first_ns : 0, e->scratch);
}

static void put_group(struct encoder *e, const struct group *group)
{
	if (group->series.of) {
		buffer_varint(&e->out->raw, group->series.count);
		put_places(e, group->series.of, group->rows, group->series.count);
		end_column(e);
	}
	for (uint32_t i = 0; i < group->type->field_count; i++) {
		enum kerf_role role = group->type->fields[i].role;
		put_column(e, &group->columns[i], group_cells(group, i),
			   role == KERF_KEY ? NO_SERIES : group->series, role == KERF_MOMENT);
		end_column(e);
	}
}

int batch_encode(struct packer *out, const struct kerf_batch *batch, struct arena *scratch,
		 struct kerf_err *err)
{
	if (!batch->rows)
		return 0;

	AUTO(encoder_free)
	struct encoder e = {
		.out = out,
		.first_ns = (uint64_t)batch->times_ns[0],
		.numbers = ARENA_ARRAY(scratch, uint64_t, batch->rows),
		.entries = ARENA_ARRAY(scratch, uint64_t, batch->rows / 8),
		.scratch = ARENA_ARRAY(scratch, uint64_t, 2 * (size_t)batch->rows),
	};
	if (!e.numbers || !e.entries || !e.scratch)
		return kerf_no_memory(err);

	numbers_encode(out, (const uint64_t *)batch->times_ns, batch->rows, NO_SERIES, e.first_ns,
		       e.scratch);
	end_column(&e);
	put_places(&e, batch->group_of, batch->rows, batch->group_count);
	end_column(&e);
	put_origins(&e, batch);
	end_column(&e);
	for (uint32_t i = 0; i < batch->group_count; i++)
		put_group(&e, &batch->groups[i]);

	buffer_add(&out->raw, e.directory.data, e.directory.len);
	buffer_fixed(&out->raw, e.directory.len, 4);
	return buffer_check(&e.directory, err);
}
