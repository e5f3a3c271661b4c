#include "analyze/view/svg.h"

#include "analyze/view/render.h"

const char *const svg_colours[CHART_MAX_SERIES] = { "#0072b2", "#d55e00", "#009e73", "#cc79a7",
						    "#e69f00", "#56b4e9", "#000000", "#999999" };

void svg_page_sized(struct buffer *out, const char *title, const struct buffer *body, int width,
		    int left, double height)
{
	buffer_printf(
		out,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%.0f\" viewBox=\"0 0 %d %.0f\" "
		"font-family=\"sans-serif\" font-size=\"13\" fill=\"#222\">\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<text x=\"%d\" y=\"26\" font-size=\"16\" font-weight=\"bold\">",
		width, height, width, height, left);
	render_xml_text(out, title);
	buffer_text(out, "</text>\n");
	buffer_add(out, body->data, body->len);
	buffer_text(out, "</svg>\n");
	out->failed |= body->failed;
}

void svg_page(struct buffer *out, const char *title, const struct buffer *body, double height)
{
	svg_page_sized(out, title, body, SVG_WIDTH, SVG_LEFT, height);
}

void svg_text(struct buffer *out, double x, double y, const char *anchor, const char *text)
{
	buffer_printf(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x, y, anchor);
	render_xml_text(out, text);
	buffer_text(out, "</text>\n");
}

void svg_value_axis(struct buffer *out, const struct axis *axis, double top, const char *title)
{
	long double tick;
	for (unsigned i = 0; axis_tick(axis, i, &tick); i++) {
		double y = svg_y(axis, top, tick);
		buffer_printf(out, "<path d=\"M%d %.1fh%d\" stroke=\"#e4e4e4\"/>\n", SVG_LEFT, y,
			      SVG_PANEL_WIDTH);
		svg_text(out, SVG_LEFT - 8, y + 4, "end", axis_label(axis, tick).text);
	}
	buffer_printf(out, "<path d=\"M%d %.1fv%dh%d\" stroke=\"#555\" fill=\"none\"/>\n", SVG_LEFT,
		      top, SVG_PANEL_HEIGHT, SVG_PANEL_WIDTH);
	buffer_printf(out, "<g transform=\"translate(20 %.1f) rotate(-90)\">",
		      top + SVG_PANEL_HEIGHT / 2.0);
	svg_text(out, 0, 0, "middle", title);
	buffer_text(out, "</g>\n");
}

void svg_tick(struct buffer *out, double x, double bottom, const char *label)
{
	buffer_printf(out, "<path d=\"M%.1f %.1fv5\" stroke=\"#555\"/>\n", x, bottom);
	svg_text(out, x, bottom + 20, "middle", label);
}
