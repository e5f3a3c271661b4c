/* Where a picture goes: to the SVG file that -o names, or without one to the terminal. */
#pragma once

#include "analyze/commands/command.h"
#include "analyze/view/chart.h"

/* Before any work. path is NULL where there is no -o. */
int picture_check(struct call *call, const char *path);
int picture_write(struct call *call, const char *path, const struct buffer *picture);

/* The width that a chart needs for that path, which may be NULL here too. */
size_t picture_chart_width(const char *path);
int picture_show_chart(struct call *call, const char *path, const struct chart *chart);
