#include "analyze/commands/stats_table.h"

#include <math.h>

#include "analyze/query/slowest.h"

/* Beside a column's own flags: only a stream has it. */
#define IS_LIVE 0x100

static const double shares[] = { 0.5, 0.9, 0.99, 0.999 };

static const struct {
	const char *key, *title;
	unsigned flags;
} columns[] = {
	{ "value", "value", COLUMN_IF_ANY },
	{ "count", "count", COLUMN_IF_ANY },
	{ "min", "min", COLUMN_IF_ANY },
	{ "mean", "mean", COLUMN_IF_ANY },
	{ "stddev", "stddev", COLUMN_IF_ANY | COLUMN_SPARE },
	{ "p50", "median", COLUMN_IF_ANY },
	{ "p90", "p90", COLUMN_IF_ANY | COLUMN_SPARE },
	{ "p99", "p99", COLUMN_IF_ANY },
	{ "p999", "p99.9", COLUMN_IF_ANY | COLUMN_SPARE },
	{ "max", "max", COLUMN_IF_ANY },
	{ "sum", "sum", COLUMN_IF_ANY | COLUMN_SPARE },
	{ "time_mean", "time mean", COLUMN_IF_ANY },
	{ "unit", NULL, 0 },
	{ "lost", "lost", COLUMN_IF_ANY },
	{ "unmatched_begin", NULL, 0 },
	{ "unmatched_end", NULL, 0 },
	{ "lower_bound", NULL, 0 },
	{ "estimated", NULL, 0 },
	{ "user_only", NULL, 0 },
	{ "late", NULL, IS_LIVE },
	{ "pending", NULL, IS_LIVE },
	{ NULL, "notes", COLUMN_IF_ANY | COLUMN_LEFT },
};

static int start_row_keys(struct call *call, const char *const *taken, const char *interval_key)
{
	table_column(&call->table, "measure", "measure", COLUMN_LEFT | COLUMN_CUT);
	if (call->query.every_ns && !strcmp(interval_key, "time_ns"))
		rows_time_columns(call, interval_key, "from");
	else if (call->query.every_ns)
		table_column(&call->table, interval_key, "from", 0);
	return rows_key_columns(call, taken);
}

/* A sum of integers can pass 64 bits, and is still exact. */
static void put_sum(struct table *table, const struct measure *m, const struct tally *tally,
		    const char *unit)
{
	__int128 sum = tally->summary.integer_sum;
	if (tally->summary.has_reals || (sum >= INT64_MIN && sum <= UINT64_MAX)) {
		table_put(table, tally_figure(m, tally, FIGURE_SUM), unit);
		return;
	}
	char digits[48] = "", *at = digits + sizeof(digits) - 1;
	for (__int128 rest = sum; rest; rest /= 10)
		*--at = (char)('0' + abs((int)(rest % 10)));
	if (sum < 0)
		*--at = '-';
	AUTO(buffer_free) struct buffer shown = { 0 };
	render_amount(&shown, (long double)sum, unit);
	table_put_digits(table, at, buffer_string(&shown));
}

static int put_statistics(struct call *call, const struct measure *m, const struct tally *tally,
			  const char *unit)
{
	struct table *table = &call->table;
	struct kerf_value percentiles[COUNT_OF(shares)] = { 0 };
	if (tally->summary.count)
		TRY(summary_percentiles(&tally->summary, shares, COUNT_OF(shares), percentiles,
					&call->err));
	table_skip(table);
	table_put(table, tally_figure(m, tally, FIGURE_COUNT), NULL);
	for (enum figure figure = FIGURE_MIN; figure <= FIGURE_STDDEV; figure++)
		table_put(table, tally_figure(m, tally, figure), unit);
	for (size_t i = 0; i < COUNT_OF(shares); i++)
		table_put(table, percentiles[i], unit);
	table_put(table, tally_figure(m, tally, FIGURE_MAX), unit);
	put_sum(table, m, tally, unit);
	if (m->is_level)
		table_put(table, tally_figure(m, tally, FIGURE_TIME_MEAN), unit);
	else
		table_skip(table);
	return 0;
}

static int put_figure(struct call *call, const struct formula *formula, const struct answer *row,
		      const char *unit)
{
	struct table *table = &call->table;
	struct kerf_value value;
	TRY(answer_value(&call->query, formula, row, &value, &call->err));
	if (value.kind == KERF_ABSENT)
		table_put_as(table, value, "-");
	else
		table_put(table, value, unit);
	if (formula->kind == FORMULA_FIGURE && formula->figure == FIGURE_COUNT)
		table_put_as(table, value, "");
	else
		table_skip(table);
	while (strcmp(table->columns[table->next].key, "unit") != 0)
		table_skip(table);
	return 0;
}

static int put_caveats(struct call *call, const struct formula *formula, const struct answer *row)
{
	struct table *table = &call->table;
	const struct measure *m =
		formula->measure ? &call->query.measures[formula->measure->index] : NULL;
	const struct tally *tally = m ? measure_find(m, row->group, row->interval) : NULL;
	struct counter_caveats caveats = answer_caveats(&call->query, formula, row);
	bool is_lower_bound =
		formula_is_lower_bound(&call->query, formula) || (m && caveats.most_uncounted);
	AUTO(buffer_free) struct buffer notes = { 0 };

	rows_put_lost(table, answer_lost(&call->query, formula, row));
	for (int side = 0; side < 2; side++)
		if (m && m->spec->pair)
			table_put(table, value_unsigned(tally ? tally->unmatched[side] : 0), NULL);
		else
			table_skip(table);
	if (is_lower_bound || (m && m->spec->kind == MEASURE_DEPTH))
		table_put(table, value_bool(is_lower_bound), NULL);
	else
		table_skip(table);

	const bool applies[] = { caveats.is_estimate || (!m && caveats.most_uncounted),
				 caveats.is_user_only, is_lower_bound };
	static const char *const words[] = { "an estimate", "user mode only", "a lower bound" };
	for (int i = 0; i < 2; i++)
		if (caveats.has_counters)
			table_put(table, value_bool(applies[i]), NULL);
		else
			table_skip(table);

	rows_describe_unmatched(tally, &notes);
	if (table->is_live)
		rows_put_liveness(call, formula, row, &notes);
	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (applies[i])
			buffer_printf(&notes, "%s%s", notes.len ? ", " : "", words[i]);
	table_put_as(table, VALUE_ABSENT, buffer_string(&notes));
	return buffer_check(&notes, &call->err);
}

static int start_table(struct call *call)
{
	struct table *table = &call->table;
	const char *taken[COUNT_OF(columns) + 4] = { "measure", "time_ns", "wall" };
	for (size_t i = 0; i < COUNT_OF(columns); i++)
		taken[3 + i] = columns[i].key;
	TRY(start_row_keys(call, taken, "time_ns"));
	for (size_t i = 0; i < COUNT_OF(columns); i++)
		if (table->is_live || !(columns[i].flags & IS_LIVE))
			table_column(table, columns[i].key, columns[i].title,
				     columns[i].flags & ~IS_LIVE);
	return 0;
}

int stats_print_table(struct call *call, const struct questions *questions)
{
	struct table *table = &call->table;
	TRY(table->column_count ? 0 : start_table(call));
	for (const struct answer *row = questions->answers.rows;
	     row < questions->answers.rows + questions->answers.count; row++) {
		const struct formula *formula = questions->formulas[row->question];
		const char *unit = questions->units[row->question];
		table_put(table, value_string(questions->texts[row->question]), NULL);
		if (call->query.every_ns)
			rows_put_time(call, call->input.traces, answer_time(&call->query, row));
		rows_put_keys(call, row->group);
		if (formula->kind == FORMULA_MEASURE) {
			const struct measure *m = &call->query.measures[formula->measure->index];
			TRY(put_statistics(call, m, measure_find(m, row->group, row->interval),
					   unit));
		} else {
			TRY(put_figure(call, formula, row, unit));
		}
		table_put(table, value_string(unit), NULL);
		TRY(put_caveats(call, formula, row));
	}
	return table_finish(table, &call->err);
}

static void put_extreme(struct call *call, const struct questions *questions,
			const struct answer *row, const struct extreme *extreme)
{
	struct table *table = &call->table;
	table_put(table, value_string(questions->texts[row->question]), NULL);
	if (call->query.every_ns)
		table_put(table, value_signed(answer_time(&call->query, row)), "ns");
	rows_put_keys(call, row->group);
	table_put(table, extreme->value, questions->units[row->question]);
	table_put(table, value_string(questions->units[row->question]), NULL);
	rows_put_time(call, extreme->trace, extreme->time_ns);
	table_put(table, value_if_known(extreme->origin.pid), NULL);
	table_put(table, value_if_known(extreme->origin.tid), NULL);
	for (size_t i = 0; i < SLOWEST_DETAILS; i++)
		table_put(table, extreme->details[i].value, NULL);
	if (call->input.is_folder)
		table_put(table, value_string(extreme->trace->path), NULL);
	rows_put_lost(table, answer_lost(&call->query, questions->formulas[row->question], row));
}

int stats_print_slowest(struct call *call, const struct questions *questions)
{
	static const char *const taken[] = { "measure", "value", "unit", "time_ns", "wall",
					     "pid",	"tid",	 "comm", "name",    "key",
					     "args",	"file",	 "lost", NULL };
	struct table *table = &call->table;
	TRY(start_row_keys(call, taken, "interval_ns"));
	table_column(table, "value", "value", 0);
	table_column(table, "unit", NULL, 0);
	rows_time_columns(call, "time_ns", "at");
	table_column(table, "pid", "pid", COLUMN_IF_ANY);
	table_column(table, "tid", "tid", COLUMN_IF_ANY);
	for (size_t i = 0; i < SLOWEST_DETAILS; i++)
		table_column(table, slowest_detail_names[i], slowest_detail_names[i],
			     COLUMN_IF_ANY | COLUMN_LEFT);
	if (call->input.is_folder)
		table_column(table, "file", "file", COLUMN_LEFT);
	table_column(table, "lost", "lost", COLUMN_IF_ANY);

	for (const struct answer *row = questions->answers.rows;
	     row < questions->answers.rows + questions->answers.count; row++) {
		const struct measure *m =
			&call->query.measures[questions->formulas[row->question]->measure->index];
		const struct extreme *extremes;
		for (size_t i = 0, count = slowest_of(measure_find(m, row->group, row->interval),
						      &extremes);
		     i < count; i++)
			put_extreme(call, questions, row, &extremes[i]);
	}
	return table_finish(table, &call->err);
}
