#include "analyze/view/svg.h"
#include "format/cleanup.h"

static bool is_filled(const struct chart *chart, const struct chart_series *series, size_t x)
{
	return x < chart->width && series->columns[x].least <= series->columns[x].greatest;
}

/* Along the greatest values and back along the least, so a quiet stretch is a line. */
static void put_outline(struct buffer *out, const struct chart_series *series, size_t from,
			size_t to, const struct axis *axis, double top)
{
	for (size_t x = from; x < to; x++)
		buffer_printf(out, "%c%zu %.1fh1", x == from ? 'M' : 'L', SVG_LEFT + x,
			      svg_y(axis, top, series->columns[x].greatest));
	for (size_t x = to; x > from; x--)
		buffer_printf(out, "V%.1fh-1", svg_y(axis, top, series->columns[x - 1].least));
	buffer_text(out, "z");
}

static void put_series(struct buffer *out, const struct chart *chart, size_t which,
		       const struct axis *axis, double top)
{
	const struct chart_series *series = &chart->series[which];
	size_t filled = 0;
	buffer_text(out, "<path d=\"");
	for (size_t x = 0, end; x < chart->width; x = MAX(end, x + 1)) {
		for (end = x; is_filled(chart, series, end) && !(series->is_dots && end > x);)
			end++;
		filled += end - x;
		if (end > x && series->is_dots)
			buffer_printf(out, "M%zu.5 %.1fV%.1f", SVG_LEFT + x,
				      svg_y(axis, top, series->columns[x].greatest),
				      svg_y(axis, top, series->columns[x].least));
		else if (end > x)
			put_outline(out, series, x, end, axis, top);
	}
	double width = !series->is_dots ? 1.3 : filled < chart->width / 8 ? 6 : 3.5;
	buffer_printf(
		out,
		"\" stroke=\"%s\" stroke-width=\"%.1f\" stroke-linecap=\"round\" stroke-linejoin=\"round\" "
		"stroke-opacity=\"0.85\" fill=\"%s\" fill-opacity=\"0.35\"/>\n",
		svg_colours[which], width, svg_colours[which]);
}

static const char *title_of(const char *unit)
{
	if (!unit)
		return "value";
	if (!strcmp(unit, "σ"))
		return "standard deviations from the mean";
	return !strcmp(unit, "ns")     ? "time"
	       : !strcmp(unit, "/s")   ? "per second"
	       : !strcmp(unit, "ns/s") ? "time per second"
				       : unit;
}

/* Gives where the next panel starts. */
static double put_panel(struct buffer *out, const struct chart *chart, size_t panel, double top)
{
	for (size_t s = 0; s < chart->count; s++)
		if (chart_in_panel(chart, s, panel)) {
			buffer_printf(
				out,
				"<rect x=\"%d\" y=\"%.1f\" width=\"18\" height=\"8\" fill=\"%s\"/>\n",
				SVG_LEFT, top + 1, svg_colours[s]);
			svg_text(out, SVG_LEFT + 26, top + 10, "start", chart->series[s].label);
			top += SVG_LINE;
		}
	top += SVG_LINE / 2.0;

	struct axis values = chart_value_axis(chart, panel, 6),
		    times = chart_time_axis(chart, chart->wall ? 7 : 10);
	long double tick;
	svg_value_axis(out, &values, top, title_of(values.unit));
	for (unsigned i = 0; axis_tick(&times, i, &tick); i++)
		svg_tick(out, SVG_LEFT + axis_share(&times, tick) * SVG_PANEL_WIDTH,
			 top + SVG_PANEL_HEIGHT, axis_label(&times, tick).text);
	for (size_t s = 0; s < chart->count; s++)
		if (chart_in_panel(chart, s, panel))
			put_series(out, chart, s, &values, top);
	return top + SVG_PANEL_HEIGHT + 2.5 * SVG_LINE;
}

void chart_draw_svg(struct buffer *out, const struct chart *chart)
{
	AUTO(buffer_free) struct buffer body = { 0 };
	double top = SVG_TOP;
	for (size_t s = 0; s < chart->count; s++)
		if (chart_starts_panel(chart, s))
			top = put_panel(&body, chart, s, top);
	svg_text(&body, SVG_LEFT + SVG_PANEL_WIDTH / 2.0, top, "middle",
		 chart->wall ? "time of day" : "time since the start");
	if (*chart->footnote)
		svg_text(&body, SVG_LEFT, top += SVG_LINE, "start", chart->footnote);
	svg_page(out, chart->title, &body, top + SVG_LINE);
}
