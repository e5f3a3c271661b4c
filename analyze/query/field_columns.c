#include "analyze/query/field_columns.h"

#include "format/cleanup.h"

/* Where the values of one origin go. */
struct outlet {
	bool is_known;
	struct summary *summary; /* NULL for one that is not selected */
};

static bool origin_decides(const struct names *names, const struct kerf_type *type)
{
	for (unsigned i = 0; i < names->count; i++)
		if (names->list[i].end != EITHER_END || !names_is_of_origin(names, i, type) ||
		    (names->list[i].meaning == MEANS_HOST && names->replay->trace->hosts))
			return false;
	return true;
}

bool column_fits_int64(const struct group *group, int field)
{
	const struct kerf_column *column = &group->columns[field];
	enum kerf_kind kind = group->type->fields[field].kind;
	uint64_t bits = 0;
	if (kind > KERF_UNSIGNED || column->present || column->index)
		return false;
	for (uint32_t i = 0; kind == KERF_UNSIGNED && i < group->rows; i++)
		bits |= column->cells[i];
	return !(bits >> 63);
}

static bool can_take(const struct measure *m, const struct kerf_batch *batch, const int *fields)
{
	const struct query *q = m->query;
	int64_t first_ns = batch->times_ns[0], last_ns = batch->times_ns[batch->rows - 1];
	if (q->observe || q->tallied || q->selection.during ||
	    !selection_has_time(&q->selection, first_ns) ||
	    !selection_has_time(&q->selection, last_ns) ||
	    query_interval(q, first_ns) != query_interval(q, last_ns))
		return false;
	for (uint32_t g = 0; g < batch->group_count; g++)
		if (fields[g] != LEAVE_GROUP &&
		    (!origin_decides(&q->selection.syntax.names, batch->groups[g].type) ||
		     (fields[g] >= 0 && !column_fits_int64(&batch->groups[g], fields[g]))))
			return false;
	return true;
}

static int find_outlet(struct measure *m, const struct run *event, struct outlet *ret)
{
	struct subject subject = subject_of(event);
	struct tally *tally = NULL;
	int group;
	TRY(measure_place_zero(m, &subject, &group));
	TRY(group < 0 ? 0 : measure_tally(m, (uint32_t)group, subject.time_ns, &tally));
	*ret = (struct outlet){ true, tally ? &tally->summary : NULL };
	return 0;
}

int field_columns_take(struct measure *m, const struct kerf_batch *batch, const int *fields)
{
	struct kerf_err *err = m->query->selection.replay->err;
	uint32_t seen[BLOCK_MAX_TYPES];
	if (!can_take(m, batch, fields))
		return 0;
	AUTO_FREE struct outlet *outlets = calloc(batch->origin_count, sizeof(*outlets));
	if (!outlets)
		return kerf_no_memory(err);

	uint64_t values = 0, selected = 0;
	memset(seen, 0, batch->group_count * sizeof(*seen));
	for (uint32_t row = 0; row < batch->rows; row++) {
		uint32_t g = batch->group_of[row];
		if (fields[g] == LEAVE_GROUP)
			continue;
		const struct group *group = &batch->groups[g];
		struct outlet *outlet = &outlets[batch->origin_of[row]];
		uint32_t event = seen[g]++;
		if (UNLIKELY(!outlet->is_known))
			TRY(find_outlet(m, &(struct run){ batch, group, row, event, 1 }, outlet));
		values++;
		if (!outlet->summary)
			continue;
		selected++;
		bool counts = fields[g] == COUNT_EVENTS || m->spec->only_counted;
		TRY(summary_add_integer(
			outlet->summary,
			counts ? 1 : (int64_t)group->columns[fields[g]].cells[event], err));
	}
	m->from_fields |= values > 0;
	m->values += values;
	m->changes += values;
	m->selected += selected;
	return 1;
}
