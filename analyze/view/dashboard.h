/* top's dashboard: charts of a history's samples, a table of processes, and the keys that steer it.
 */
#pragma once

#include "analyze/view/screen.h"
#include "analyze/view/top_cells.h"

#define GOAL_NONE INT64_MIN
#define GOAL_LATEST INT64_MAX
/* The columns left of the charts. */
#define DASHBOARD_MARGIN 7
#define DASHBOARD_MOST_COLUMNS 1024
#define DASHBOARD_TEXT_BYTES 64

struct dashboard {
	/* Kept up to date by its owner. The texts are safe for a terminal. */
	const struct history *history;
	const struct wall *clock, *wall; /* the second is NULL to show the time since the start */
	const char *source, *recording;	 /* the second is NULL while no file is written */
	char message[256];
	unsigned kinds;
	int64_t samples;
	int64_t origin; /* the first sample that there ever was; 0 until there is one */
	bool is_stream, is_over, has_rest;

	/* What the keys change. Its grouping and order too are those of the table. */
	struct digest *table;
	int64_t cursor;	 /* the last sample that the table covers */
	int64_t goal_ns; /* the cursor is on its way to this time */
	int64_t zoom;	 /* samples to a column */
	int scroll;
	bool covers_chart, shows_help;
	char prompt; /* the key whose text is being typed, or 0 */
	char typed[DASHBOARD_TEXT_BYTES], filter[DASHBOARD_TEXT_BYTES];

	int rows, columns;
	int64_t left; /* the first column of the charts starts with the sample left * zoom */
	struct digest chart;
	uint64_t coloured[INK_COLOURS]; /* the key of the row that has each colour, or 0 */
};

/* Brings the cursor within the history, and draws. */
int dashboard_draw(struct dashboard *dashboard, struct kerf_err *err);

/* What a key asks of the owner. */
enum wish {
	WISH_NOTHING,
	WISH_QUIT,
	WISH_RECORD
};

enum wish dashboard_press(struct dashboard *dashboard, int key);

/* Between the parts of the dashboard. */

static inline int dashboard_chart_width(const struct dashboard *d)
{
	return MIN(MAX(d->columns - DASHBOARD_MARGIN, 1), DASHBOARD_MOST_COLUMNS);
}

/* The processes' chart, the system's and the time axis, with their titles, in so many rows. */
int dashboard_draw_charts(struct dashboard *dashboard, int y, int height, struct kerf_err *err);
enum ink dashboard_ink(const struct dashboard *dashboard, const struct digest_row *row);
void dashboard_draw_help(const struct dashboard *dashboard);
