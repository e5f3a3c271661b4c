#include "analyze/view/chart.h"

#include <math.h>
#include <stdio.h>

struct chart_series *chart_add(struct chart *chart, const char *label, const char *unit,
			       struct arena *arena)
{
	struct chart_series *series = &chart->series[chart->count];
	*series = (struct chart_series){
		.label = arena_text(arena, label, strlen(label)),
		.unit = unit,
		.columns = ARENA_ARRAY(arena, struct chart_column, chart->width),
	};
	if (!series->label || !series->columns)
		return NULL;
	for (size_t i = 0; i < chart->width; i++)
		series->columns[i] = (struct chart_column){ INFINITY, -INFINITY };
	chart->count++;
	return series;
}

static size_t column_at(const struct chart *chart, int64_t time_ns)
{
	double share = ((double)time_ns - (double)chart->from_ns) /
		       (double)(chart->to_ns - chart->from_ns);
	return (size_t)MIN(MAX(share, 0) * (double)chart->width, (double)chart->width - 1);
}

void chart_mark(const struct chart *chart, struct chart_series *series, int64_t from_ns,
		int64_t to_ns, double value)
{
	for (size_t i = column_at(chart, from_ns), last = column_at(chart, to_ns); i <= last; i++) {
		series->columns[i].least = MIN(series->columns[i].least, value);
		series->columns[i].greatest = MAX(series->columns[i].greatest, value);
	}
}

bool chart_in_panel(const struct chart *chart, size_t series, size_t panel)
{
	return !strcmp(chart->series[series].unit ?: "", chart->series[panel].unit ?: "");
}

bool chart_starts_panel(const struct chart *chart, size_t series)
{
	size_t first = 0;
	while (!chart_in_panel(chart, series, first))
		first++;
	return first == series;
}

struct axis axis_around(long double least, long double greatest, const char *unit, unsigned steps)
{
	/* Zero belongs in the picture, unless it would flatten all that happens. */
	if (least > 0 && (least == greatest || least < 3 * (greatest - least)))
		least = 0;
	if (greatest < 0 && least == greatest)
		greatest = 0;
	if (least == greatest)
		greatest = 1;

	long double step =
		units_round_step(MAX(greatest - least, fabsl(greatest) * 0x1p-44L) / steps, unit);
	return (struct axis){ floorl(least / step) * step, ceill(greatest / step) * step, step,
			      unit, NULL };
}

struct axis chart_value_axis(const struct chart *chart, size_t panel, unsigned steps)
{
	double least = INFINITY, greatest = -INFINITY;
	bool whole = true;
	for (size_t s = 0; s < chart->count; s++)
		for (size_t i = 0; i < chart->width && chart_in_panel(chart, s, panel); i++) {
			const struct chart_column *column = &chart->series[s].columns[i];
			least = MIN(least, column->least);
			greatest = MAX(greatest, column->greatest);
			whole &= floor(column->least) == column->least &&
				 floor(column->greatest) == column->greatest;
		}
	if (least > greatest)
		least = greatest = 0;

	struct axis axis = axis_around(least, greatest, chart->series[panel].unit, steps);
	if (whole && axis.step < 1)
		axis = (struct axis){ floorl(axis.low), ceill(axis.high), 1, axis.unit, NULL };
	return axis;
}

struct axis chart_time_axis(const struct chart *chart, unsigned steps)
{
	long double step = units_round_step(
		MAX((long double)(chart->to_ns - chart->from_ns) / steps, 1), "ns");
	return (struct axis){ chart->from_ns, chart->to_ns, step, "ns",
			      chart->wall && chart->wall->count ? chart->wall : NULL };
}

bool axis_tick(const struct axis *axis, unsigned place, long double *ret)
{
	/* On a wall clock, the round times are others. */
	long double shift =
		axis->wall ? fmodl((long double)axis->wall->pairs[0].offset_ns, axis->step) : 0;
	*ret = (ceill((axis->low + shift) / axis->step - 1e-6L) + place) * axis->step - shift;
	return *ret <= axis->high + axis->step * 1e-6L;
}

struct short_text axis_label(const struct axis *axis, long double tick)
{
	if (!axis->wall)
		return units_show_tick(tick, MAX(fabsl(axis->low), fabsl(axis->high)), axis->step,
				       axis->unit);

	struct short_text whole = wall_show(axis->wall, (int64_t)tick), label;
	int len = (int)strlen("03:12:45");
	for (int64_t step = (int64_t)axis->step; step < NS_PER_S; step *= 10)
		len += len == 8 ? 2 : 1;
	snprintf(label.text, sizeof(label.text), "%.*s", len,
		 *whole.text ? whole.text + strlen("2026-01-31T") : "");
	return label;
}

double axis_share(const struct axis *axis, long double value)
{
	return (double)((value - axis->low) / (axis->high - axis->low));
}
