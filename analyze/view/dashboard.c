/* The dashboard's layout, and its lines of text. */
#include "analyze/view/dashboard.h"

#include <inttypes.h>

#include "analyze/view/process_text.h"
#include "analyze/view/render.h"
#include "analyze/view/terminal.h"
#include "format/cleanup.h"
#include "format/text.h"

#define LEAST_ROWS_FOR_CHARTS 14
#define LEAST_NAME_WIDTH 16
#define MOST_NAME_WIDTH 40
#define DEVICE_WIDTH 16
#define WIDE_COLUMNS 160

/* Scrolls the charts no further than it takes to show the cursor. */
static void place_view(struct dashboard *d)
{
	const struct history *h = d->history;
	int64_t width = dashboard_chart_width(d), least = MIN(h->first + d->samples, h->end) - 1;
	d->cursor = MIN(MAX(d->cursor, d->is_stream ? h->first : least), h->end - 1);
	int64_t first = MAX(d->cursor + 1 - d->samples, h->first);
	d->left = MIN(d->left, MIN(first / d->zoom, (h->end - 1) / d->zoom + 1 - width));
	d->left = MAX(d->left, d->cursor / d->zoom + 1 - width);
	if (!d->is_stream)
		d->left = MAX(d->left, h->first / d->zoom);
}

static int make_digests(struct dashboard *d, struct kerf_err *err)
{
	const struct history *h = d->history;
	int64_t first = MAX(d->left * d->zoom, h->first),
		end = MIN((d->left + dashboard_chart_width(d)) * d->zoom, h->end);
	d->chart.by = d->table->by;
	d->chart.filter = d->table->filter = d->prompt == '/' ? d->typed : d->filter;
	TRY(digest_make(&d->chart, h, first, end, err));
	d->has_rest &= !*d->chart.filter && !isnan(d->chart.unexplained.figures[OWN_CPU]);
	if (d->covers_chart)
		return digest_make(d->table, h, first, end, err);
	return digest_make(d->table, h, MAX(d->cursor + 1 - d->samples, h->first), d->cursor + 1,
			   err);
}

static void draw_heading(const struct dashboard *d)
{
	const struct sample *whole = &d->table->whole;
	int64_t count = d->table->end - d->table->first,
		step_ns = (whole->until_ns - whole->from_ns) / count;
	int x = screen_print(0, 0, INK_CHOSEN, " %s ", d->source) + 1;
	x = screen_print(0, x, INK_BOLD, "%s to ", top_time(d->wall, whole->from_ns, step_ns).text);
	x = screen_print(0, x, INK_BOLD, "%s  ", top_time(d->wall, whole->until_ns, step_ns).text);
	if (d->is_stream && (d->is_over || d->goal_ns != GOAL_LATEST))
		x = screen_print(0, x, INK_ALERT, d->is_over ? "ended  " : "paused  ");
	if (d->recording)
		x = screen_print(0, x, INK_ALERT, "● %s  ", d->recording);
	if (whole->lost.more)
		x = screen_print(0, x, INK_ALERT, "some lost  ");
	else if (whole->lost.count)
		x = screen_print(0, x, INK_ALERT, "%" PRIu64 " lost  ", whole->lost.count);
	x = screen_print(0, x, INK_FAINT, "%" PRId64 " sample%s", count, count == 1 ? "" : "s");
	if (d->zoom > 1)
		screen_print(0, x, INK_FAINT, ", busiest of %" PRId64 " in a column", d->zoom);
}

/* Gives the column after it. */
static int draw_device(const struct dashboard *d, const struct time_series *series, int y, int x)
{
	AUTO(buffer_free) struct buffer name = { 0 };
	struct kerf_value label = series_label(series, LABEL_NAME);
	bool shares_line = series->kind == SERIES_PRESSURE;
	if (x)
		render_readable(&name, &label, NULL);
	else
		top_put_device(&name, series);
	text_shorten(&name, 0, DEVICE_WIDTH - 1);
	x = screen_print(y, x, INK_BOLD, "%s ", buffer_string(&name));
	x = MAX(x, DEVICE_WIDTH);
	for (const struct vital *vital = vitals_of(series->kind); vital->kind == series->kind;
	     vital++) {
		struct spread spread =
			vital_spread(vital, d->history, series, d->table->first, d->table->end);
		struct short_text title = top_vital_title(vital),
				  mean = top_show(spread.mean, vital->unit);
		if (x + (int)(strlen(title.text) + strlen(mean.text)) >= d->columns)
			break;
		x = screen_print(y, x, INK_FAINT, "%s ", title.text);
		x = screen_print(y, x, INK_PLAIN, "%-*s  ", shares_line ? 3 : 4, mean.text);
		if (shares_line && d->columns < WIDE_COLUMNS)
			break;
	}
	return x;
}

/* Draws their first so many lines, and gives how many there are. Pressures share one. */
static int draw_devices(const struct dashboard *d, int y, int most)
{
	int count = 0;
	for (unsigned kind = SERIES_MEM; kind < SERIES_KINDS; kind++)
		for (size_t i = 0, seen = 0, x = 0; d->kinds >> kind & 1 && i < d->history->count;
		     i++) {
			const struct time_series *series = d->history->series[i];
			if (series->kind != kind ||
			    !vitals_apply(series, d->chart.first, d->chart.end, true))
				continue;
			if (kind != SERIES_PRESSURE || !seen++) {
				count++;
				x = 0;
			}
			if (count <= most)
				x = (size_t)draw_device(d, series, y + count - 1, (int)x);
		}
	if (most && count > most)
		screen_print(y + most - 1, d->columns - 9, INK_BAR, " %2d more ", count - most);
	return count;
}

/* 0 for a column that is left out. */
static int column_width(const struct dashboard *d, const struct top_column *column, unsigned rank)
{
	if ((column->rank > rank && column->figure != d->table->order) ||
	    !top_column_applies(column, d->table->by, d->kinds))
		return 0;
	return (column->figure == ROW_PID ? 8 : 6) + (d->columns >= WIDE_COLUMNS ? 2 : 0);
}

static int name_width(const struct dashboard *d, unsigned rank)
{
	int width = d->columns - 2;
	for (const struct top_column *column = top_columns; column->key; column++)
		width -= column_width(d, column, rank);
	return MIN(width, MOST_NAME_WIDTH);
}

/* row is NULL for the titles. */
static void draw_row(const struct dashboard *d, const struct digest_row *row, unsigned rank, int y)
{
	AUTO(buffer_free) struct buffer name = { 0 };
	enum ink ink = row			     ? dashboard_ink(d, row)
		       : d->table->order == ROW_NAME ? INK_CHOSEN
						     : INK_BAR;
	int x = 2 + MAX(name_width(d, rank), 4);
	if (row)
		top_put_name(&name, row, d->table->by);
	else
		top_put_name_title(&name, d->table->by);
	text_shorten(&name, 0, (size_t)x - 2);
	if (!row)
		screen_fill(y, 0, INK_BAR, " ");
	else if (ink != INK_OTHERS)
		screen_swatch(y, 0, ink);
	screen_print(y, 2,
		     ink == INK_OTHERS ? INK_PLAIN
		     : ink == INK_REST ? INK_FAINT
				       : ink,
		     "%s", buffer_string(&name));

	for (const struct top_column *column = top_columns; column->key; column++) {
		int width = column_width(d, column, rank);
		struct short_text cell = row ? top_cell(row, column) : (struct short_text){ "" };
		const char *text = row ? cell.text : column->title;
		bool is_order = column->figure == d->table->order;
		if (row)
			ink = !text[strspn(text, "0.-")] ? INK_FAINT
			      : is_order		 ? INK_BOLD
							 : INK_PLAIN;
		else
			ink = is_order ? INK_CHOSEN : INK_BAR;
		x += width;
		if (width)
			screen_print(y, x - (int)terminal_width(text, strlen(text)), ink, "%s",
				     text);
	}
}

static void draw_table(struct dashboard *d, int y, int end)
{
	unsigned rank = TOP_LAST_RANK;
	while (rank && name_width(d, rank) < LEAST_NAME_WIDTH)
		rank--;
	int count = (int)d->table->count, room = MAX(end - y - 1 - d->has_rest, 0);
	d->scroll = MAX(MIN(d->scroll, count - room), 0);
	draw_row(d, NULL, rank, y++);
	for (int i = d->scroll; i < MIN(count, d->scroll + room); i++)
		draw_row(d, &d->table->rows[i], rank, y++);
	if (d->has_rest && y < end)
		draw_row(d, &d->table->unexplained, rank, y);
}

static void draw_footer(const struct dashboard *d)
{
	static const char *const hints[][2] = { { "?", "help" },   { "q", "quit" },
						{ "< >", "sort" }, { "/", "filter" },
						{ "g", "group" },  { "+ -", "zoom" },
						{ "← →", "step" }, { "space", "pause" } };
	AUTO(buffer_free) struct buffer text = { 0 };
	int x = 0, y = d->rows - 1;
	text_escape_string(&text, d->prompt ? d->typed : d->filter);
	if (d->prompt) {
		x = screen_print(y, x, INK_BOLD, d->prompt == '/' ? "filter: " : "go to time: ");
		screen_print(y, screen_print(y, x, INK_PLAIN, "%s", buffer_string(&text)), INK_BAR,
			     " ");
		return;
	}
	if (*d->message) {
		screen_print(y, x, INK_BOLD, "%s", d->message);
		return;
	}
	if (*d->filter)
		x = screen_print(y, x, INK_CHOSEN, " /%s ", buffer_string(&text)) + 1;
	for (size_t i = 0; i < COUNT_OF(hints) - !d->is_stream; i++) {
		x = screen_print(y, x, INK_BOLD, "%s ", hints[i][0]);
		x = screen_print(y, x, INK_FAINT, "%s  ", hints[i][1]);
	}
}

static int draw_samples(struct dashboard *d, struct kerf_err *err)
{
	place_view(d);
	TRY(make_digests(d, err));
	int devices = MIN(draw_devices(d, 0, 0), d->rows / 4), left = d->rows - devices,
	    charts = left >= LEAST_ROWS_FOR_CHARTS ? (left * 9 / 16 + 1) / 2 * 2 : 0;
	draw_heading(d);
	if (charts)
		TRY(dashboard_draw_charts(d, 1, charts, err));
	draw_devices(d, 1 + charts, devices);
	draw_table(d, 1 + charts + devices, d->rows - 1);
	return 0;
}

int dashboard_draw(struct dashboard *d, struct kerf_err *err)
{
	screen_begin(&d->rows, &d->columns);
	if (d->shows_help)
		dashboard_draw_help(d);
	else if (!d->origin)
		screen_print(0, 0, INK_FAINT, "Waiting for the first sample");
	else
		TRY(draw_samples(d, err));
	if (!d->shows_help)
		draw_footer(d);
	screen_end();
	return 0;
}
