/* What the SVG pictures share: the page, text, and a panel with its value axis. */
#pragma once

#include "analyze/view/chart.h"

#define SVG_WIDTH 960
#define SVG_LEFT 110
#define SVG_PANEL_WIDTH CHART_SVG_COLUMNS
#define SVG_PANEL_HEIGHT 240
#define SVG_LINE 18
#define SVG_TOP 44

/* Okabe and Ito's, which the colour-blind can tell apart. */
extern const char *const svg_colours[CHART_MAX_SERIES];

/* body is what is on the page, which ends at height. */
void svg_page(struct buffer *out, const char *title, const struct buffer *body, double height);
/* The same with another width, and its title at left. */
void svg_page_sized(struct buffer *out, const char *title, const struct buffer *body, int width,
		    int left, double height);
/* anchor is start, middle or end. */
void svg_text(struct buffer *out, double x, double y, const char *anchor, const char *text);
void svg_value_axis(struct buffer *out, const struct axis *axis, double top, const char *title);
/* A mark with its label, below a panel. */
void svg_tick(struct buffer *out, double x, double bottom, const char *label);

static inline double svg_y(const struct axis *axis, double top, long double value)
{
	return top + (1 - axis_share(axis, value)) * SVG_PANEL_HEIGHT;
}
