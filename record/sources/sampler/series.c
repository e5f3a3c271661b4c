#include "record/sources/sampler/series.h"

#include "format/cleanup.h"

#define WRAP (INT64_C(1) << 32)

struct kept {
	uint64_t round;
	int64_t numbers[SERIES_MAX_NUMBERS], wraps[SERIES_MAX_NUMBERS];
	struct kerf_value flag, name; /* the second in memory that follows this */
};

void series_free(struct series_table *s)
{
	size_t at = 0;
	for (struct kept *kept; (kept = slots_next(&s->rows, &at));)
		free(kept);
	slots_free(&s->rows);
}

static struct kept *find(const struct series_table *s, const struct kerf_value *name)
{
	SLOTS_FOR_EACH (slot, &s->rows, value_hash(0, name))
		if (!value_compare(&((struct kept *)slot->item)->name, name))
			return slot->item;
	return NULL;
}

static size_t count_numbers(const struct series_table *s)
{
	uint32_t last = s->type->field_count - 1;
	return last - (s->type->fields[last].kind == KERF_BOOL);
}

static int write_row(const struct series_table *s, int64_t time_ns, const struct kept *kept,
		     bool is_known, struct kerf_err *err)
{
	struct kerf_value values[SERIES_MAX_NUMBERS + 2] = { kept->name };
	size_t count = count_numbers(s);
	for (size_t i = 0; i < count && is_known; i++)
		values[1 + i] = value_if_known(known_times(
			known_plus(kept->numbers[i], kept->wraps[i] * WRAP), s->scales[i] ?: 1));
	values[1 + count] = kept->flag;
	return kerf_writer_add(s->writer, s->type, time_ns, NULL, values, err);
}

static struct kept *add(struct series_table *s, const struct kerf_value *name)
{
	AUTO_FREE struct kept *kept = calloc(1, sizeof(*kept) + value_extent(name));
	if (!kept || !slots_add(&s->rows, value_hash(0, name), kept))
		return NULL;
	char *memory = (char *)(kept + 1);
	kept->name = value_copy(name, &memory);
	return TAKE_PTR(kept);
}

/* False if a total has fallen in a way that no wrap of 32 bits explains. */
static bool count_wraps(const struct series_table *s, struct kept *kept, const int64_t *numbers)
{
	for (size_t i = 0; i < count_numbers(s); i++) {
		int64_t before = kept->numbers[i];
		if (s->type->fields[1 + i].role != KERF_CUMULATIVE || numbers[i] < 0 ||
		    numbers[i] >= before)
			continue;
		if (s->is_wide || before >= WRAP || numbers[i] + WRAP - before >= WRAP / 2)
			return false;
		kept->wraps[i]++;
	}
	return true;
}

int series_put(struct series_table *s, int64_t time_ns, const struct series_row *row,
	       struct kerf_err *err)
{
	size_t bytes = count_numbers(s) * sizeof(*row->numbers);
	struct kept *kept = find(s, &row->name);
	bool is_new = !kept;
	if (!kept && !(kept = add(s, &row->name)))
		return kerf_no_memory(err);
	kept->round = s->round;
	if (!is_new && !memcmp(kept->numbers, row->numbers, bytes))
		return 0;

	if (!is_new && !count_wraps(s, kept, row->numbers)) {
		TRY(write_row(s, time_ns, kept, false, err));
		memset(kept->wraps, 0, sizeof(kept->wraps));
		is_new = true;
	}
	if (is_new && row->flag)
		kept->flag = row->flag(row->context, row->name);
	memcpy(kept->numbers, row->numbers, bytes);
	TRY(write_row(s, time_ns, kept, true, err));
	return 1;
}

int64_t series_last(const struct series_table *s, struct kerf_value name, size_t place)
{
	const struct kept *kept = find(s, &name);
	return kept ? kept->numbers[place] : -1;
}

int series_end_round(struct series_table *s, int64_t time_ns, struct kerf_err *err)
{
	size_t at = 0;
	for (struct kept *kept; (kept = slots_next(&s->rows, &at));) {
		if (kept->round == s->round)
			continue;
		TRY(write_row(s, time_ns, kept, false, err));
		slots_remove(&s->rows, value_hash(0, &kept->name), kept);
		free(kept);
		at--; /* another may have moved into its place */
	}
	s->round++;
	return 0;
}
