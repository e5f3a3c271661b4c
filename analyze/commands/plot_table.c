#include "analyze/commands/plot_table.h"

#define MAX_CSV_SERIES (TABLE_MAX_COLUMNS - 2)
#define MAX_SORTED_POINTS (32u << 20)

struct kept_point {
	int64_t time_ns;
	uint64_t bits;
	uint32_t curve, order;
	enum kerf_kind kind;
};

struct listing {
	struct curves *curves;
	bool must_sort;
	struct kept_point *points;
	size_t count, capacity;

	/* The CSV row that is being filled. */
	struct kerf_value cells[MAX_CSV_SERIES];
	int64_t time_ns;
	bool has_cells;
};

static void end_csv_row(struct listing *l)
{
	struct call *call = l->curves->call;
	if (!TAKE(l->has_cells, false))
		return;
	rows_put_time(call, call->input.traces, l->time_ns);
	for (size_t i = 0; i < l->curves->count; i++)
		table_put(&call->table, TAKE(l->cells[i], VALUE_ABSENT), NULL);
}

static int put_point(struct listing *l, const struct curve *curve, int64_t time_ns,
		     struct kerf_value value)
{
	struct call *call = l->curves->call;
	struct table *table = &call->table;
	if (value.kind == KERF_POINTER || value.kind == KERF_BOOL)
		value.kind = KERF_UNSIGNED;
	if (table->format == TABLE_JSON) {
		rows_put_time(call, call->input.traces, time_ns);
		table_put(table, value, NULL);
		table_put(table, value_string(l->curves->questions.texts[curve->question]), NULL);
		rows_put_keys(call, curve->group);
	} else {
		if (time_ns != l->time_ns || l->cells[curve->place].kind != KERF_ABSENT)
			end_csv_row(l);
		l->time_ns = time_ns;
		l->cells[curve->place] = value;
		l->has_cells = true;
	}
	return table_check(table, &call->err);
}

static int receive(void *context, const struct stroke *stroke)
{
	struct listing *l = context;
	if (stroke->is_held || !l->must_sort)
		return stroke->is_held
			       ? 0
			       : put_point(l, stroke->curve, stroke->time_ns, stroke->value);
	if (l->count == MAX_SORTED_POINTS)
		return kerf_fail(
			&l->curves->call->err, E2BIG,
			"more than %u points would have to be sorted; use --every, or select fewer",
			MAX_SORTED_POINTS);
	if (!ARRAY_RESERVE(l->points, l->capacity, l->count + 1))
		return kerf_no_memory(&l->curves->call->err);
	l->points[l->count] = (struct kept_point){ stroke->time_ns, stroke->value.u,
						   (uint32_t)stroke->curve->place,
						   (uint32_t)l->count, stroke->value.kind };
	l->count++;
	return 0;
}

static int compare_points(const void *a, const void *b)
{
	const struct kept_point *x = a, *y = b;
	return COMPARE(x->time_ns, y->time_ns) ?: COMPARE(x->order, y->order);
}

static int start_table(struct curves *curves)
{
	static const char *const taken[] = { "time_ns", "wall", "value", "measure", NULL };
	struct call *call = curves->call;
	rows_time_columns(call, "time_ns", NULL);
	if (call->table.format == TABLE_JSON) {
		table_column(&call->table, "value", NULL, 0);
		table_column(&call->table, "measure", NULL, 0);
		return rows_key_columns(call, taken);
	}
	if (curves->count > MAX_CSV_SERIES)
		return kerf_fail(
			&call->err, E2BIG,
			"--csv has a column for each series, at most %d, and here are %zu; use --json",
			MAX_CSV_SERIES, curves->count);
	for (size_t i = 0; i < curves->count; i++)
		table_column(&call->table,
			     curves->count == 1 && !call->query.grouping.key_count
				     ? "value"
				     : curves->list[i].label,
			     NULL, 0);
	return 0;
}

static int list_points(struct listing *l)
{
	struct curves *curves = l->curves;
	TRY(start_table(curves));
	TRY(curves_trace(curves, receive, l));
	if (l->count)
		qsort(l->points, l->count, sizeof(*l->points), compare_points);
	for (size_t i = 0; i < l->count; i++) {
		const struct kept_point *point = &l->points[i];
		TRY(put_point(l, &curves->list[point->curve], point->time_ns,
			      (struct kerf_value){ .kind = point->kind, .u = point->bits }));
	}
	end_csv_row(l);
	return table_finish(&curves->call->table, &curves->call->err);
}

int plot_print_table(struct curves *curves)
{
	const struct call *call = curves->call;
	struct listing l = { .curves = curves, .must_sort = call->input.count > 1 };
	for (size_t i = 0; i < curves->questions.count && !call->query.every_ns; i++)
		l.must_sort |= curves->questions.formulas[i]->measure->kind == MEASURE_DURATION;
	for (size_t i = 0; i < curves->count; i++) {
		const struct curve *curve = &curves->list[i];
		if (lost_any(curve->lost) && (!i || curve->question != curve[-1].question))
			terminal_note("%s: %s events are lost",
				      curves->questions.texts[curve->question],
				      rows_lost_text(curve->lost).text);
	}
	int r = list_points(&l);
	free(l.points);
	return r;
}
