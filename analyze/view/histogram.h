/* A histogram as bars in a terminal, or as a panel of an SVG picture. */
#pragma once

#include "format/buffer.h"

struct histogram {
	const char *heading, *figures; /* safe for a terminal */
	const char *unit;	       /* may be NULL */
	const long double *edges;
	const uint64_t *counts;
	size_t count;
	bool is_log, is_whole; /* the second: of integers */
};

/* A bar of so many eighths of a cell. */
void histogram_put_bar(struct buffer *out, size_t eighths);
void histogram_draw_terminal(struct buffer *out, const struct histogram *histogram, unsigned width);
/* Gives where the next panel starts. */
double histogram_draw_svg(struct buffer *out, const struct histogram *histogram, double top);
