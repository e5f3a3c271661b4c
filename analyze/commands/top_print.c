/* top as text, CSV or JSON: a summary for each so many samples. */
#include <inttypes.h>
#include <poll.h>
#include <signal.h>

#include "analyze/commands/rows.h"
#include "analyze/commands/top.h"
#include "analyze/view/process_text.h"
#include "analyze/view/top_cells.h"
#include "format/text.h"

/* A signal that comes just before a poll is seen after so long. */
#define POLL_MS 250
#define NAME_WIDTH 40
#define NARROW_NAME_WIDTH 16

struct printer {
	size_t printed;
	struct buffer text;
};

static struct kerf_value figure_value(double number, const char *unit)
{
	if (isnan(number))
		return VALUE_ABSENT;
	double rounded = round(number * (unit && *unit == '%' ? 100 : 1000)) /
			 (unit && *unit == '%' ? 100 : 1000);
	bool is_whole = rounded == floor(rounded) && fabs(rounded) < 0x1p63;
	return is_whole ? value_signed((int64_t)rounded) : value_float(rounded);
}

static bool has_rest(const struct top *top)
{
	return top_sees_all(top) && !isnan(top->digest.unexplained.figures[OWN_CPU]);
}

static void add_columns(struct top *top)
{
	static const char *const keys[] = { "duration_ns", "kind", "name", "device", "unit" };
	struct table *table = &top->call->table;
	if (top->call->input.is_folder)
		table_column(table, "file", NULL, 0);
	rows_time_columns(top->call, "time_ns", NULL);
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		table_column(table, keys[i], NULL, 0);
	for (const struct top_column *column = top_columns; column->key; column++)
		table_column(table, column->key, NULL, 0);
	for (enum label label = LABEL_COMM; label < LABELS; label++)
		table_column(table, label_names[label], NULL, 0);
	table_column(table, "lost", NULL, 0);
}

static void start_record(struct top *top, const char *kind, struct kerf_value name)
{
	struct table *table = &top->call->table;
	const struct sample *whole = &top->digest.whole;
	if (top->call->input.is_folder)
		table_put(table, value_string(top->trace->path), NULL);
	rows_put_time(top->call, top->trace, whole->from_ns);
	table_put(table, value_signed(whole->until_ns - whole->from_ns), NULL);
	table_put(table, value_string(kind), NULL);
	table_put(table, name, NULL);
}

static void put_vital_record(struct top *top, const struct time_series *series,
			     const struct vital *vital)
{
	struct table *table = &top->call->table;
	struct spread spread =
		vital_spread(vital, &top->history, series, top->digest.first, top->digest.end);
	start_record(top, vital_kind_names[series->kind], value_string(vital->name));
	table_put(table, series_label(series, LABEL_NAME), NULL);
	table_put(table, value_string(vital->unit), NULL);
	for (const struct top_column *column = top_columns; column->key; column++) {
		int f = column->figure;
		double number = f == ROW_MIN   ? spread.min
				: f == OWN_CPU ? spread.mean
				: f == ROW_MAX ? spread.max
					       : NAN;
		if (column->rank <= 1 && f != OWN_PROCESSES)
			table_put(table, figure_value(number, vital->unit), NULL);
		else
			table_skip(table);
	}
	for (enum label label = LABEL_COMM; label < LABELS; label++)
		table_skip(table);
	rows_put_lost(table, top->digest.whole.lost);
}

static void put_row_record(struct top *top, const struct digest_row *row)
{
	static const char *const kinds[] = { "process", "brief", "group", "others", "unexplained" };
	struct table *table = &top->call->table;
	struct buffer *text = &((struct printer *)top->display)->text;
	unsigned by = top->digest.by, labels = 0;
	if (row->series)
		labels = row->kind == ROW_PROCESS ? ~0u : by ?: 1u << LABEL_NAME;
	enum label first = labels ? (enum label)__builtin_ctz(labels) : LABEL_NAME;
	text->len = 0;
	top_put_name(text, row, by);
	start_record(top, kinds[row->kind],
		     row->series ? series_label(row->series, first)
				 : value_string(buffer_string(text)));
	table_skip(table);
	table_skip(table);
	for (const struct top_column *column = top_columns; column->key; column++)
		table_put(table, figure_value(row->figures[column->figure], column->unit), NULL);
	for (enum label label = LABEL_COMM; label < LABELS; label++)
		if (labels >> label & 1)
			table_put(table, series_label(row->series, label), NULL);
		else
			table_skip(table);
	rows_put_lost(table, top->digest.whole.lost);
}

static int print_records(struct top *top)
{
	const struct digest *d = &top->digest;
	for (const struct vital *vital = vitals; vital->name; vital++)
		for (size_t i = 0; top->kinds >> vital->kind & 1 && i < top->history.count; i++) {
			const struct time_series *series = top->history.series[i];
			if (series->kind == vital->kind &&
			    vitals_apply(series, d->first, d->end, false))
				put_vital_record(top, series, vital);
		}
	for (size_t i = 0; i < d->count; i++)
		put_row_record(top, &d->rows[i]);
	if (has_rest(top))
		put_row_record(top, &d->unexplained);
	TRY(table_check(&top->call->table, &top->call->err));
	return terminal_print(&top->call->table.out, &top->call->err);
}

static void put_text(struct table *table, const char *text)
{
	table_put_as(table, value_string(text), text);
}

static void put_vital_lines(struct top *top, struct table *table, const struct time_series *series)
{
	static const char *const words[] = { "min", "avg", "max" };
	AUTO(buffer_free) struct buffer name = { 0 };
	top_put_device(&name, series);
	for (size_t line = 0; line < COUNT_OF(words); line++) {
		put_text(table, line ? "" : buffer_string(&name));
		put_text(table, words[line]);
		for (const struct vital *vital = vitals_of(series->kind);
		     vital->kind == series->kind; vital++) {
			struct spread s = vital_spread(vital, &top->history, series,
						       top->digest.first, top->digest.end);
			put_text(table,
				 top_show((double[]){ s.min, s.mean, s.max }[line], vital->unit)
					 .text);
		}
	}
}

static int print_vitals(struct top *top, enum series_kind kind)
{
	AUTO(table_free) struct table table = { 0 };
	struct short_text titles[FIGURES], *title = titles;
	table_column(&table, NULL, "", COLUMN_LEFT | COLUMN_CUT);
	table_column(&table, NULL, "", 0);
	for (const struct vital *vital = vitals_of(kind); vital->kind == kind; vital++, title++) {
		*title = top_vital_title(vital);
		table_column(&table, NULL, title->text, COLUMN_SPARE);
	}
	for (size_t i = 0; i < top->history.count; i++) {
		const struct time_series *series = top->history.series[i];
		if (series->kind == kind &&
		    vitals_apply(series, top->digest.first, top->digest.end, true))
			put_vital_lines(top, &table, series);
	}
	return table.rows ? table_finish(&table, &top->call->err) : 0;
}

static bool is_shown(const struct top *top, const struct top_column *column, unsigned rank)
{
	return column->rank <= rank && top_column_applies(column, top->digest.by, top->kinds);
}

/* Gives the width of the table. */
static size_t fill_rows(struct top *top, struct table *table, const char *title, unsigned rank)
{
	const struct digest *d = &top->digest;
	AUTO(buffer_free) struct buffer name = { 0 };
	table_column(table, NULL, title, COLUMN_LEFT);
	for (const struct top_column *column = top_columns; column->key; column++)
		if (is_shown(top, column, rank))
			table_column(table, NULL, column->title, 0);

	for (size_t i = 0; i < d->count + has_rest(top); i++) {
		const struct digest_row *row = i < d->count ? &d->rows[i] : &d->unexplained;
		name.len = 0;
		top_put_name(&name, row, d->by);
		if (terminal_columns())
			text_shorten(&name, 0,
				     rank == UINT_MAX || d->by ? NAME_WIDTH : NARROW_NAME_WIDTH);
		put_text(table, buffer_string(&name));
		for (const struct top_column *column = top_columns; column->key; column++)
			if (is_shown(top, column, rank))
				put_text(table, top_cell(row, column).text);
	}
	size_t width = 0;
	for (size_t i = 0; i < table->column_count; i++)
		width +=
			MAX(table->columns[i].width, strlen(table->columns[i].title)) + (i ? 2 : 0);
	return width;
}

/* Where the terminal is too narrow, names are cut, and then columns go by their rank. */
static int print_rows(struct top *top)
{
	AUTO(buffer_free) struct buffer title = { 0 };
	top_put_name_title(&title, top->digest.by);
	for (unsigned rank = UINT_MAX;; rank = MIN(rank - 1, TOP_LAST_RANK)) {
		AUTO(table_free) struct table table = { 0 };
		size_t width = fill_rows(top, &table, buffer_string(&title), rank);
		if (!rank || width <= (terminal_columns() ?: SIZE_MAX))
			return table_finish(&table, &top->call->err);
	}
}

static int print_text(struct top *top)
{
	struct printer *p = top->display;
	const struct sample *whole = &top->digest.whole;
	int64_t count = top->digest.end - top->digest.first,
		step_ns = (whole->until_ns - whole->from_ns) / count;
	p->text.len = 0;
	buffer_text(&p->text, p->printed ? "\n" : "");
	if (top->call->input.is_folder) {
		text_escape_string(&p->text, top->trace->path);
		buffer_text(&p->text, ": ");
	}
	buffer_printf(&p->text, "%s to %s, %" PRId64 " sample%s",
		      top_time(top_wall(top), whole->from_ns, step_ns).text,
		      top_time(top_wall(top), whole->until_ns, step_ns).text, count,
		      count == 1 ? "" : "s");
	if (lost_any(whole->lost))
		buffer_printf(&p->text, ", %s lost", rows_lost_text(whole->lost).text);
	buffer_byte(&p->text, '\n');
	TRY(terminal_print(&p->text, &top->call->err));
	for (unsigned kind = SERIES_SYSTEM; kind < SERIES_KINDS; kind++)
		if (top->kinds >> kind & 1)
			TRY(print_vitals(top, kind));
	return print_rows(top);
}

static bool has_enough(const struct top *top)
{
	return top->summaries && ((struct printer *)top->display)->printed == top->summaries;
}

static int print_summary(struct top *top)
{
	struct history *history = &top->history;
	TRY(digest_make(&top->digest, history, history->first, history->end, &top->call->err));
	digest_fold(&top->digest, top->rows);
	if (top->is_prometheus)
		TRY(top_print_prometheus(top));
	else
		TRY(top->call->table.format == TABLE_TEXT ? print_text(top) : print_records(top));
	history_trim(history, history->end);
	((struct printer *)top->display)->printed++;
	return 0;
}

/* A short sample alone would be mostly noise. */
static bool is_scrap(const struct top *top)
{
	const struct history *h = &top->history;
	return h->first > top->origin && h->end - h->first == 1 &&
	       history_sample(h, h->first)->is_short;
}

static int on_sample(struct top *top)
{
	if ((size_t)(top->history.end - top->history.first) >= top->samples && !is_scrap(top))
		TRY(print_summary(top));
	return has_enough(top) ? TOP_ENOUGH : 0;
}

/* On a signal, the recorder gets to take its last sample. */
static int wait_for_bytes(void *context, int fd)
{
	struct top *top = context;
	for (;;) {
		struct pollfd fds[] = { { fd, POLLIN, 0 }, { STDOUT_FILENO, 0, 0 } };
		if (top->is_live ? !top_check_writer(top) : top_is_interrupted())
			return TOP_ENOUGH;
		if (top_is_interrupted() && !TAKE(top->is_stopping, true))
			kill(top->recorder, SIGTERM);
		poll(fds, top->is_live ? 2 : 1, POLL_MS);
		if (fds[1].revents & (POLLERR | POLLHUP))
			return -EPIPE;
		if (fds[0].revents)
			return 0;
	}
}

static int print_trace(struct top *top, struct trace *trace)
{
	const struct history *h = &top->history;
	TRY(top_read(top, trace));
	if (top->is_prometheus && !top->is_live && has_enough(top) && !call_option(top->call, 's'))
		terminal_note(
			"--prometheus sums up only the first %zu samples; --from chooses later ones",
			top->samples);
	if (!top->origin || h->first == h->end)
		return 0;
	if (!is_scrap(top))
		return print_summary(top);
	if (lost_any(history_sample(h, h->first)->lost))
		rows_note_losses(trace, NULL, history_sample(h, h->first)->from_ns, INT64_MAX);
	return 0;
}

static int print_all(struct top *top)
{
	struct call *call = top->call;
	if (top->is_live) {
		TRY(top_start_live(top));
		TRY(top->output ? top_start_writer(top, top->output) : 0);
		signal(SIGPIPE, SIG_IGN);
	}
	add_columns(top);
	for (size_t i = 0; i < call->input.count && !has_enough(top); i++)
		TRY(print_trace(top, &call->input.traces[i]));
	return ((struct printer *)top->display)->printed || top_is_interrupted()
		       ? 0
		       : top_fail_empty(top);
}

int top_print(struct top *top)
{
	struct printer printer = { 0 };
	top->display = &printer;
	top->sampled = on_sample;
	top->wait = wait_for_bytes;
	int r = print_all(top);
	top->display = NULL;
	buffer_free(&printer.text);
	return top_stop_live(top, r == -EPIPE && top->is_live ? 0 : r);
}
