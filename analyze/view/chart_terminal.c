/* A chart in Braille dots, two across and four down in each character. */
#include <math.h>

#include "analyze/view/chart.h"
#include "analyze/view/terminal.h"
#include "format/text.h"

#define MARGIN 13
#define MAX_CELLS 240
#define MAX_ROWS 16
#define DOTS_DOWN 4

/* Without colour, several series in one panel are told apart by these. */
static const char *const signs[CHART_MAX_SERIES] = { "*", "o", "+", "x", "#", "%", "@", "=" };
static const int colours[CHART_MAX_SERIES] = { 34, 33, 32, 35, 36, 31, 94, 90 };

struct canvas {
	uint8_t dots[MAX_ROWS + 1][MAX_CELLS], owner[MAX_ROWS + 1][MAX_CELLS];
	unsigned rows, rows_a_step;
	bool use_signs, colour;
};

size_t chart_terminal_columns(unsigned terminal_width)
{
	return 2 * (size_t)MIN(MAX(terminal_width, 2 * MARGIN + 14) - MARGIN - 2, MAX_CELLS);
}

/* A tick lies in the middle of its row. */
static unsigned dot_row(const struct canvas *canvas, const struct axis *axis, double value)
{
	return (unsigned)lround((1 - axis_share(axis, value)) * (canvas->rows - 1) * DOTS_DOWN) + 1;
}

static void paint(struct canvas *canvas, const struct chart *chart, size_t series,
		  const struct axis *axis)
{
	static const uint8_t bits[DOTS_DOWN][2] = {
		{ 0x01, 0x08 }, { 0x02, 0x10 }, { 0x04, 0x20 }, { 0x40, 0x80 }
	};
	for (size_t x = 0; x < chart->width; x++) {
		const struct chart_column *column = &chart->series[series].columns[x];
		if (column->least > column->greatest)
			continue;
		unsigned top = dot_row(canvas, axis, column->greatest),
			 bottom = dot_row(canvas, axis, column->least);
		for (unsigned y = top; y <= bottom; y++) {
			/* Where series cross, they take turns, so that none hides another. */
			uint8_t *dots = &canvas->dots[y / DOTS_DOWN][x / 2],
				*owner = &canvas->owner[y / DOTS_DOWN][x / 2];
			if (!*dots || (x / 2 + y / DOTS_DOWN) % (series + 1) == 0)
				*owner = (uint8_t)series;
			*dots |= bits[y % DOTS_DOWN][x % 2];
		}
	}
}

static void put_sign(struct buffer *out, const struct canvas *canvas, size_t series, uint8_t dots)
{
	if (canvas->colour)
		buffer_printf(out, "\033[%dm", colours[series]);
	if (canvas->use_signs)
		buffer_text(out, signs[series]);
	else
		buffer_add(
			out,
			(char[]){ '\xe2', (char)(0xa0 | dots >> 6), (char)(0x80 | (dots & 0x3f)) },
			3);
	buffer_text(out, canvas->colour ? "\033[m" : "");
}

static void put_row(struct buffer *out, const struct canvas *canvas, unsigned row,
		    const struct axis *axis, size_t cells)
{
	unsigned from_bottom = canvas->rows - 1 - row, tick = from_bottom / canvas->rows_a_step;
	bool has_tick = from_bottom % canvas->rows_a_step == 0;
	struct buffer label = { 0 };
	if (has_tick) {
		struct short_text text = axis_label(axis, axis->low + tick * axis->step);
		text_escape_string(&label, text.text);
	}
	buffer_repeat(out, " ",
		      MARGIN - 1 - MIN(terminal_width(label.data, label.len), MARGIN - 1));
	buffer_add(out, label.data, label.len);
	buffer_free(&label);
	buffer_text(out, has_tick ? " ┤" : " │");

	while (cells && !canvas->dots[row][cells - 1])
		cells--;
	for (size_t x = 0; x < cells; x++)
		if (canvas->dots[row][x])
			put_sign(out, canvas, canvas->owner[row][x], canvas->dots[row][x]);
		else
			buffer_byte(out, ' ');
	buffer_byte(out, '\n');
}

static void put_panel(struct buffer *out, const struct chart *chart, size_t panel,
		      unsigned most_rows, bool colour)
{
	struct axis axis = chart_value_axis(chart, panel, most_rows / 3);
	unsigned steps = (unsigned)MIN(llroundl((axis.high - axis.low) / axis.step), most_rows),
		 members = 0;
	struct canvas canvas = { .rows_a_step = most_rows / MAX(steps, 1), .colour = colour };
	canvas.rows = canvas.rows_a_step * steps + 1;
	for (size_t s = 0; s < chart->count; s++)
		if (chart_in_panel(chart, s, panel)) {
			paint(&canvas, chart, s, &axis);
			members++;
		}

	canvas.use_signs = members > 1 && !colour;
	for (size_t s = 0; s < chart->count; s++)
		if (chart_in_panel(chart, s, panel)) {
			buffer_repeat(out, " ", MARGIN + 1);
			put_sign(out, &canvas, s, 0x36);
			buffer_printf(out, " %s\n", chart->series[s].label);
		}
	for (unsigned row = 0; row < canvas.rows; row++)
		put_row(out, &canvas, row, &axis, chart->width / 2);
}

static void put_time_axis(struct buffer *out, const struct chart *chart)
{
	size_t cells = chart->width / 2, at[MAX_CELLS], written = 0;
	struct axis axis =
		chart_time_axis(chart, (unsigned)MAX(cells / (chart->wall ? 16 : 12), 1));
	long double tick;
	unsigned count = 0;
	for (; count < MAX_CELLS && axis_tick(&axis, count, &tick); count++)
		at[count] =
			MIN((size_t)(MAX(axis_share(&axis, tick), 0) * (double)cells), cells - 1);

	buffer_repeat(out, " ", MARGIN);
	buffer_text(out, "└");
	for (size_t x = 0, next = 0; x < cells; x++) {
		buffer_text(out, next < count && at[next] == x ? "┬" : "─");
		while (next < count && at[next] <= x)
			next++;
	}
	buffer_byte(out, '\n');

	for (unsigned i = 0; i < count && axis_tick(&axis, i, &tick); i++) {
		struct short_text label = axis_label(&axis, tick);
		size_t len = strlen(label.text),
		       start = MIN(MARGIN + 1 + at[i] - MIN(len / 2, MARGIN),
				   MARGIN + 1 + cells - len);
		if (start <= written && written)
			continue;
		buffer_repeat(out, " ", start - written);
		buffer_text(out, label.text);
		written = start + len;
	}
	const char *title = axis.wall ? "time of day" : "time since the start";
	buffer_printf(out, "\n%*s\n", (int)(MARGIN + 1 + (cells + strlen(title)) / 2), title);
}

void chart_draw_terminal(struct buffer *out, const struct chart *chart, bool colour)
{
	unsigned panels = 0;
	for (size_t s = 0; s < chart->count; s++)
		panels += chart_starts_panel(chart, s);
	for (size_t s = 0; s < chart->count; s++)
		if (chart_starts_panel(chart, s))
			put_panel(out, chart, s, panels > 1 ? MAX_ROWS / 2 + 1 : MAX_ROWS - 1,
				  colour);
	put_time_axis(out, chart);
	buffer_printf(out, "%s%s", chart->footnote, *chart->footnote ? "\n" : "");
}
