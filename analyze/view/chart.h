/* Series over time, reduced to the least and greatest value of each column, and their pictures. */
#pragma once

#include "analyze/model/wall.h"

#define CHART_MAX_SERIES 8
#define CHART_SVG_COLUMNS 820

struct chart_series {
	const char *label, *unit; /* the label is safe for a terminal; the unit may be NULL */
	bool is_dots;		  /* its values are apart, and not parts of a line */
	struct chart_column {
		double least, greatest; /* least is above greatest where there is no value */
	} * columns;
};

struct chart {
	const char *title, *footnote; /* safe for a terminal; the second may be empty */
	int64_t from_ns, to_ns;
	const struct wall *wall; /* NULL to show the time since the start */
	size_t width;		 /* in columns */
	struct chart_series series[CHART_MAX_SERIES];
	size_t count;
};

/* NULL when memory ran out. */
struct chart_series *chart_add(struct chart *chart, const char *label, const char *unit,
			       struct arena *arena);
/* The value holds over these times, which may be one. */
void chart_mark(const struct chart *chart, struct chart_series *series, int64_t from_ns,
		int64_t to_ns, double value);

/* Series with one unit share a panel and its axis. A panel is known by its first series. */
bool chart_starts_panel(const struct chart *chart, size_t series);
bool chart_in_panel(const struct chart *chart, size_t series, size_t panel);

struct axis {
	long double low, high, step; /* ticks are the multiples of step between them */
	const char *unit;
	const struct wall *wall;
};

/* From one round number to another, with at most about so many steps. */
struct axis axis_around(long double least, long double greatest, const char *unit, unsigned steps);
struct axis chart_value_axis(const struct chart *chart, size_t panel, unsigned steps);
struct axis chart_time_axis(const struct chart *chart, unsigned steps);

/* The Nth tick; false past the last. */
bool axis_tick(const struct axis *axis, unsigned place, long double *ret);
struct short_text axis_label(const struct axis *axis, long double tick);
/* From 0 at low to 1 at high. */
double axis_share(const struct axis *axis, long double value);

/* How many columns a chart for a terminal of this width has. */
size_t chart_terminal_columns(unsigned terminal_width);
void chart_draw_terminal(struct buffer *out, const struct chart *chart, bool colour);
void chart_draw_svg(struct buffer *out, const struct chart *chart);
