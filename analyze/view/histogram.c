#include "analyze/view/histogram.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "analyze/view/svg.h"
#include "analyze/view/terminal.h"
#include "format/cleanup.h"
#include "format/text.h"

#define MAX_BAR_CELLS 60
#define LEAST_BAR_CELLS 10
#define SVG_LABELS 11

static struct short_text edge_label(const struct histogram *h, size_t place)
{
	if (h->is_log)
		return units_show(h->edges[place], h->unit);
	return units_show_tick(h->edges[place], MAX(fabsl(h->edges[0]), fabsl(h->edges[h->count])),
			       h->edges[1] - h->edges[0], h->unit);
}

static uint64_t tallest(const struct histogram *h, uint64_t *ret_total)
{
	uint64_t most = 0;
	*ret_total = 0;
	for (size_t i = 0; i < h->count; i++) {
		most = MAX(most, h->counts[i]);
		*ret_total += h->counts[i];
	}
	return most;
}

/* Each bin then holds one number, and needs no range. */
static bool is_single(const struct histogram *h)
{
	return h->is_whole && !h->is_log && h->edges[1] - h->edges[0] == 1;
}

void histogram_put_bar(struct buffer *out, size_t eighths)
{
	static const char *const ends[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	buffer_repeat(out, "█", eighths / 8);
	buffer_text(out, ends[eighths % 8]);
}

/* However rare, a value shows. */
static void put_bar(struct buffer *out, uint64_t count, uint64_t most, size_t cells)
{
	buffer_text(out, "  ");
	histogram_put_bar(out, (size_t)MAX((double)count / (double)most * (double)cells * 8, 1));
}

static void put_label(struct buffer *out, const char *label, int width)
{
	buffer_repeat(out, " ", (size_t)MAX(width - (int)terminal_width(label, strlen(label)), 0));
	text_escape_string(out, label);
}

void histogram_draw_terminal(struct buffer *out, const struct histogram *h, unsigned width)
{
	uint64_t total, most = tallest(h, &total);
	int edge_width = (int)strlen("below"),
	    count_width = MAX(snprintf(NULL, 0, "%" PRIu64, most), (int)strlen("count"));
	for (size_t i = 0; i <= h->count; i++)
		edge_width = MAX(edge_width, (int)strlen(edge_label(h, i).text));
	int used = (is_single(h) ? 1 : 2) * (edge_width + 2) + count_width + 12;
	size_t cells = (size_t)MIN(MAX((int)width - used, LEAST_BAR_CELLS), MAX_BAR_CELLS);

	buffer_printf(out, "%s\n%s\n\n", h->heading, h->figures);
	if (!is_single(h))
		buffer_printf(out, "%*s  ", edge_width, "from");
	buffer_printf(out, "%*s  %*s   share%s\n", edge_width, is_single(h) ? "value" : "below",
		      count_width, "count", h->is_log ? "  (logarithmic bins)" : "");
	for (size_t i = 0; i < h->count; i++) {
		for (size_t side = 0; side < (is_single(h) ? 1u : 2u); side++) {
			put_label(out, edge_label(h, i + side).text, edge_width);
			buffer_text(out, "  ");
		}
		double share = 100 * (double)h->counts[i] / (double)total;
		buffer_printf(out, "%*" PRIu64, count_width, h->counts[i]);
		if (h->counts[i]) {
			buffer_printf(out, share < 0.05 ? "   <0.1%%" : "  %5.1f%%", share);
			put_bar(out, h->counts[i], most, cells);
		}
		buffer_byte(out, '\n');
	}
}

double histogram_draw_svg(struct buffer *out, const struct histogram *h, double top)
{
	uint64_t total;
	struct axis axis = axis_around(0, (long double)tallest(h, &total), NULL, 6);
	double bar = (double)SVG_PANEL_WIDTH / (double)h->count;
	axis.step = MAX(axis.step, 1);
	svg_text(out, SVG_LEFT, top + 10, "start", h->figures);
	top += 1.5 * SVG_LINE;
	svg_value_axis(out, &axis, top, "count");

	double bottom = top + SVG_PANEL_HEIGHT;
	for (size_t i = 0; i < h->count; i++) {
		double height = MAX(bottom - svg_y(&axis, top, (double)h->counts[i]), 2);
		if (h->counts[i])
			buffer_printf(
				out,
				"<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\"><title>%" PRIu64
				"</title></rect>\n",
				SVG_LEFT + (double)i * bar + 0.5, bottom - height, bar - 1, height,
				svg_colours[0], h->counts[i]);
	}
	for (size_t i = 0; i < h->count + !is_single(h); i += h->count / SVG_LABELS + 1)
		svg_tick(out, SVG_LEFT + ((double)i + (is_single(h) ? 0.5 : 0)) * bar, bottom,
			 edge_label(h, i).text);

	AUTO(buffer_free) struct buffer title = { 0 };
	buffer_printf(&title, "%s%s", h->heading, h->is_log ? "  (logarithmic bins)" : "");
	svg_text(out, SVG_LEFT + SVG_PANEL_WIDTH / 2.0, bottom + 2.5 * SVG_LINE, "middle",
		 buffer_string(&title));
	return bottom + 4 * SVG_LINE;
}
