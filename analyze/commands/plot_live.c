#include "analyze/commands/plot_live.h"

#include <math.h>

#include "analyze/query/live.h"
#include "analyze/view/histogram.h"

#define BAR_WIDTH 30

static bool is_wide(const struct call *call)
{
	return call->table.format == TABLE_CSV && !call->query.grouping.key_count;
}

/* A CSV without --by has the columns that it has for a file. With it, the series are not yet known.
 */
static int start_table(struct live_plot *p)
{
	static const char *const taken[] = { "time_ns", "wall",	   "value", "measure",
					     "late",	"pending", NULL };
	struct call *call = p->curves->call;
	const struct questions *questions = &p->curves->questions;
	call->table.is_live = true;
	rows_time_columns(call, "time_ns", "from");
	for (size_t i = 0; is_wide(call) && i < MIN(questions->count, TABLE_MAX_COLUMNS - 2); i++)
		table_column(&call->table, questions->count == 1 ? "value" : questions->texts[i],
			     NULL, 0);
	if (is_wide(call))
		return 0;
	table_column(&call->table, "value", "value", 0);
	table_column(&call->table, "measure", questions->count > 1 ? "measure" : NULL,
		     COLUMN_LEFT | COLUMN_CUT);
	TRY(rows_key_columns(call, taken));
	table_column(&call->table, "late", NULL, 0);
	table_column(&call->table, "pending", NULL, 0);
	table_column(&call->table, NULL, "against the greatest so far", COLUMN_LEFT);
	return 0;
}

static void put_bar(struct live_plot *p, size_t question, double number, struct buffer *out)
{
	double least = p->least[question] = MIN(p->least[question], number);
	double most = p->most[question] = MAX(p->most[question], number);
	size_t length = most > least
				? (size_t)lround((number - least) / (most - least) * 8 * BAR_WIDTH)
				: 0;
	histogram_put_bar(out, length);
}

static int put_row(struct live_plot *p, const struct answer *row, struct kerf_value value)
{
	struct call *call = p->curves->call;
	const struct questions *questions = &p->curves->questions;
	const struct formula *formula = questions->formulas[row->question];
	struct lost lost = answer_lost(&call->query, formula, row);
	AUTO(buffer_free) struct buffer bar = { 0 };
	rows_put_time(call, call->input.traces, answer_time(&call->query, row));
	table_put(&call->table, value, questions->units[row->question]);
	table_put(&call->table, value_string(questions->texts[row->question]), NULL);
	rows_put_keys(call, row->group);
	put_bar(p, row->question, (double)value_real(&value), &bar);
	if (lost_any(lost))
		buffer_printf(&bar, " %s lost", rows_lost_events(lost).text);
	rows_put_liveness(call, formula, row, &bar);
	table_put_as(&call->table, VALUE_ABSENT, buffer_string(&bar));
	return buffer_check(&bar, &call->err);
}

static void note_loss(const struct call *call, const struct questions *questions,
		      const struct answer *row)
{
	struct lost lost = answer_lost(&call->query, questions->formulas[row->question], row);
	AUTO(buffer_free) struct buffer from = { 0 };
	if (!lost_any(lost) || call->table.format == TABLE_TEXT)
		return;
	rows_describe_interval(call, row, &from);
	terminal_note("%s%s: %s lost", questions->texts[row->question], buffer_string(&from),
		      rows_lost_events(lost).text);
}

int live_plot_print(void *plot)
{
	struct live_plot *p = plot;
	struct call *call = p->curves->call;
	struct questions *questions = &p->curves->questions;
	struct table *table = &call->table;
	TRY(questions_list(call, questions));
	if (!questions->answers.count)
		return 0;
	TRY(TAKE(p->has_begun, true) ? 0 : start_table(p));

	const struct answer *end = questions->answers.rows + questions->answers.count;
	for (const struct answer *row = questions->answers.rows; row < end; row++) {
		struct kerf_value value;
		TRY(answer_course(&call->query, questions->formulas[row->question], row, &value,
				  &call->err));
		note_loss(call, questions, row);
		if (!is_wide(call)) {
			TRY(value.kind ? put_row(p, row, value) : 0);
			continue;
		}
		if (!table->next)
			rows_put_time(call, call->input.traces, answer_time(&call->query, row));
		while (table->next &&
		       table->next < table->column_count - questions->count + row->question)
			table_skip(table);
		table_put(table, value, NULL);
		while (table->next && (row + 1 == end || row[1].interval != row->interval))
			table_skip(table);
	}
	return table_finish(table, &call->err);
}
