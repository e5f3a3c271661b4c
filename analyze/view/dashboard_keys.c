/* What the dashboard's keys do, and the page that lists them. */
#include <stdio.h>

#include "analyze/view/dashboard.h"
#include "format/cleanup.h"
#include "format/text.h"

#define ESCAPE 27
#define MOST_ZOOM 256

void dashboard_draw_help(const struct dashboard *d)
{
	static const char *const lines[][2] = {
		{ "< >", "sort by the column to the left or right" },
		{ "c x m n", "sort by mean CPU, greatest CPU, memory or name" },
		{ "R", "reverse the order" },
		{ "/", "keep processes whose name contains a text; Esc clears it" },
		{ "g", "add up by comm, user or cgroup, in turn" },
		{ "↑ ↓", "scroll the table" },
		{ "a", "let the table cover all of the chart, or only the heavy line" },
		{ "+ -", "zoom in and out; a column shows the busiest of its samples" },
		{ "space", "pause, and go on" },
		{ "← →", "step by a column" },
		{ "PgUp PgDn", "step by half a chart" },
		{ "Home End", "go to the start or the end" },
		{ "t", "go to a time, as 90s or 03:12:45" },
		{ "r", "live: start or stop recording to a file" },
		{ "q", "quit" },
	};
	int y = 2;
	screen_print(0, screen_print(0, 0, INK_CHOSEN, " Keys ") + 1, INK_FAINT,
		     "any key goes back");
	for (size_t i = 0; i < COUNT_OF(lines); i++, y++) {
		screen_print(y, 2, INK_BOLD, "%s", lines[i][0]);
		screen_print(y, 14, INK_PLAIN, "%s", lines[i][1]);
	}
	screen_print(++y, 2, INK_FAINT,
		     "CPU time and delays are percentages of one CPU; - is unknown.");
	screen_print(++y, 2, INK_FAINT,
		     "×N as a pid stands for N processes that came and went between samples.");
	screen_print(++y, 2, INK_FAINT, "A ! on the time axis marks a loss.%s",
		     d->is_stream ? " Sampling goes on during a pause." : "");
}

static void go_to_time(struct dashboard *d)
{
	struct moment moment;
	struct kerf_err err;
	AUTO(buffer_free) struct buffer text = { 0 };
	int64_t now_ns = d->table->whole.until_ns;
	if (moment_parse(d->typed, "the time", &moment, &err) == 0 &&
	    moment_resolve(&moment, d->clock, now_ns, &d->goal_ns, &err) == 0)
		return;
	text_escape_string(&text, err.message);
	snprintf(d->message, sizeof(d->message), "%s", buffer_string(&text));
}

static void type(struct dashboard *d, int key)
{
	size_t len = strlen(d->typed);
	if (key == '\n' && d->prompt == '/')
		memcpy(d->filter, d->typed, sizeof(d->filter));
	else if (key == '\n' && len)
		go_to_time(d);

	if (key == '\n' || key == ESCAPE) {
		d->prompt = 0;
	} else if (key == PRESSED_ERASE) {
		while (len && (d->typed[--len] & 0xc0) == 0x80)
			;
		d->typed[len] = '\0';
	} else if (key >= ' ' && key <= UINT8_MAX && len + 1 < sizeof(d->typed)) {
		d->typed[len] = (char)key;
		d->typed[len + 1] = '\0';
	}
}

/* The name comes before the first column, and after the last. */
static void step_order(struct dashboard *d, int step)
{
	int orders[ROW_FIGURES + 1] = { ROW_NAME }, count = 1, at = 0;
	for (const struct top_column *column = top_columns; column->key; column++)
		if (top_column_applies(column, d->table->by, d->kinds)) {
			at = column->figure == d->table->order ? count : at;
			orders[count++] = column->figure;
		}
	d->table->order = orders[(at + step + count) % count];
}

static void press_for_table(struct dashboard *d, int key)
{
	struct digest *table = d->table;
	if (key == '<' || key == '>')
		step_order(d, key == '<' ? -1 : 1);
	else if (key == 'c' || key == 'x' || key == 'm' || key == 'n')
		table->order = key == 'c'   ? OWN_CPU
			       : key == 'x' ? ROW_MAX
			       : key == 'm' ? OWN_RSS
					    : ROW_NAME;
	else if (key == 'R')
		table->is_reversed ^= true;
	else if (key == 'g')
		table->by = table->by >> LABEL_CGROUP ? 0
			    : table->by >> LABEL_USER ? 1u << LABEL_CGROUP
			    : table->by		      ? 1u << LABEL_USER
						      : 1u << LABEL_COMM;
	else if (key == 'a')
		d->covers_chart ^= true;
	else if (key == ESCAPE)
		*d->filter = '\0';
	else
		return;
	d->scroll = 0;
}

static void zoom(struct dashboard *d, int64_t samples)
{
	/* The cursor stays in its column. */
	int64_t column = d->cursor / d->zoom - d->left;
	d->zoom = MIN(MAX(samples, 1), MOST_ZOOM);
	d->left = d->cursor / d->zoom - column;
}

static void step(struct dashboard *d, int columns, bool scrolls)
{
	d->cursor += columns * d->zoom;
	d->left += scrolls ? columns : 0;
	d->goal_ns = GOAL_NONE;
}

static void press_for_time(struct dashboard *d, int key)
{
	int half = (dashboard_chart_width(d) + 1) / 2;
	if (key == '+' || key == '=' || key == '-')
		zoom(d, key == '-' ? d->zoom * 2 : d->zoom / 2);
	else if (key == ' ' && d->is_stream)
		d->goal_ns = d->goal_ns == GOAL_LATEST ? GOAL_NONE : GOAL_LATEST;
	else if (key == PRESSED_LEFT || key == PRESSED_RIGHT)
		step(d, key == PRESSED_LEFT ? -1 : 1, false);
	else if (key == PRESSED_PAGE_UP || key == PRESSED_PAGE_DOWN)
		step(d, key == PRESSED_PAGE_UP ? -half : half, true);
	else if (key == PRESSED_HOME || key == PRESSED_END)
		d->goal_ns = key == PRESSED_HOME ? GOAL_NONE + 1 : GOAL_LATEST;
}

enum wish dashboard_press(struct dashboard *d, int key)
{
	if (key == PRESSED_OTHER)
		return WISH_NOTHING;
	*d->message = '\0';
	if (d->shows_help) {
		d->shows_help = false;
	} else if (d->prompt) {
		type(d, key);
	} else if (key == '/' || key == 't') {
		d->prompt = (char)key;
		*d->typed = '\0';
	} else {
		d->shows_help = key == '?' || key == 'h';
		d->scroll += (key == PRESSED_DOWN) - (key == PRESSED_UP);
		press_for_table(d, key);
		press_for_time(d, key);
		return key == 'q' ? WISH_QUIT : key == 'r' ? WISH_RECORD : WISH_NOTHING;
	}
	return WISH_NOTHING;
}
