#include "analyze/commands/picture.h"
#include "analyze/commands/plot_live.h"
#include "analyze/commands/plot_table.h"
#include "analyze/query/live.h"
#include "format/text.h"

enum {
	OPT_DEVIATION = OWN_OPTION
};

/* How one curve is being drawn. */
struct pen {
	struct chart_series *series;
	const void *trail;
	int64_t to_ns;
	double value;
	bool is_down;
};

struct drawing {
	struct chart chart;
	struct pen pens[CHART_MAX_SERIES];
};

static int receive(void *context, const struct stroke *stroke)
{
	struct chart *chart = &((struct drawing *)context)->chart;
	struct pen *pen = stroke->curve->data;
	if (!pen)
		return 0;

	/* Where one stretch of a key's line follows another, a step joins them. */
	double value = (double)value_real(&stroke->value);
	if (pen->is_down && !stroke->curve->is_apart && pen->trail == stroke->trail &&
	    pen->to_ns == stroke->from_ns)
		chart_mark(chart, pen->series, stroke->from_ns, stroke->from_ns, pen->value);
	chart_mark(chart, pen->series, stroke->from_ns, stroke->to_ns, value);
	*pen = (struct pen){ pen->series, stroke->trail, stroke->to_ns, value, true };
	return 0;
}

/* Where there are too many, each measure's largest curves take turns at the places. */
static void choose_curves(struct curves *curves, struct drawing *d)
{
	size_t chosen = 0;
	for (size_t turn = 0; chosen < MIN(curves->count, CHART_MAX_SERIES); turn++) {
		struct curve *best = NULL;
		for (struct curve *curve = curves->list; curve < curves->list + curves->count;
		     curve++)
			if (curve->question == turn % curves->questions.count && !curve->data &&
			    (!best || curve->weight > best->weight))
				best = curve;
		if (best)
			best->data = &d->pens[chosen++];
	}
}

static int add_series(struct curves *curves, struct drawing *d)
{
	struct call *call = curves->call;
	choose_curves(curves, d);
	for (struct curve *curve = curves->list; curve < curves->list + curves->count; curve++) {
		AUTO(buffer_free) struct buffer label = { 0 };
		const char *unit = curves->questions.units[curve->question];
		struct pen *pen = curve->data;
		if (!pen)
			continue;
		buffer_text(&label, curve->label);
		if (curves->deviation) {
			struct kerf_value mean = value_float(curve->mean),
					  stddev = value_float(curve->stddev);
			buffer_text(&label, "  (mean ");
			render_readable(&label, &mean, unit);
			buffer_text(&label, ", σ ");
			render_readable(&label, &stddev, unit);
			buffer_text(&label, ")");
		}
		if (lost_any(curve->lost))
			buffer_printf(&label, "  (%s events lost)",
				      rows_lost_text(curve->lost).text);
		if (!(pen->series = chart_add(&d->chart, buffer_string(&label),
					      curves->deviation ? "σ" : unit, &call->query.arena)))
			return kerf_no_memory(&call->err);
		pen->series->is_dots = curve->is_apart;
	}
	return 0;
}

static void set_time_range(const struct call *call, struct chart *chart)
{
	chart->from_ns = INT64_MAX;
	chart->to_ns = INT64_MIN;
	for (size_t i = 0; i < call->input.count; i++) {
		const struct window *window = &call->query.windows[i];
		chart->from_ns =
			MIN(chart->from_ns, window->from_ns == INT64_MIN ? 0 : window->from_ns);
		chart->to_ns = MAX(chart->to_ns, MIN(window->to_ns, call->input.traces[i].end_ns));
	}
	chart->to_ns = MAX(chart->to_ns, chart->from_ns + 1);
}

static int draw(struct curves *curves, const char *picture)
{
	struct call *call = curves->call;
	const struct trace *first = call->input.traces;
	AUTO(buffer_free) struct buffer footnote = { 0 };
	if (call->query.every_ns)
		buffer_printf(&footnote, "Each value is for an interval of %s. ",
			      units_show(call->query.every_ns, "ns").text);
	if (curves->count > CHART_MAX_SERIES)
		buffer_printf(&footnote, "%zu series with smaller values are left out.",
			      curves->count - CHART_MAX_SERIES);

	struct drawing d = { .chart = {
				     .title = call->input.is_folder ? "Over time" : first->name,
				     .footnote = buffer_string(&footnote),
				     .wall = call->query.selection.wall && first->wall.count
						     ? &first->wall
						     : NULL,
				     .width = picture_chart_width(picture),
			     } };
	set_time_range(call, &d.chart);
	TRY(add_series(curves, &d));
	TRY(curves_trace(curves, receive, &d));
	return picture_show_chart(call, picture, &d.chart);
}

static int run(struct call *call)
{
	AUTO(curves_free)
	struct curves curves = { .call = call, .deviation = call_option(call, OPT_DEVIATION) };
	TRY(picture_check(call, call_option(call, 'o')));
	struct live_plot live = { .curves = &curves };
	if (query_may_go_live(&call->query, &call->input) && !call_option(call, 'o') &&
	    !curves.deviation) {
		call->query.answer_live = live_plot_print;
		call->query.context = &live;
	}
	TRY(curves_find(&curves));
	if (live.has_begun)
		return live_plot_print(&live);
	return call->table.format == TABLE_TEXT ? draw(&curves, call_option(call, 'o'))
						: plot_print_table(&curves);
}

const struct command plot_command = {
	.name = "plot",
	.usage = "[OPTIONS] FILE MEASURE...",
	.summary = "how did measures move over time?",
	.help = "Draws measures over time, with a panel for each unit. Each column shows its least and\n"
		"greatest value, so no spike vanishes. With --every, an interval has one value: a level's\n"
		"mean over time, the sum of a delta, or else the mean, unless the measure names a figure.\n\n"
		"  --deviation         show distances from each series' mean, in standard deviations\n"
		"  -o FILE.svg         write a picture\n"
		"\nExamples:\n"
		"  kerf plot trace.kerf 'devices[*].queue' --by key\n"
		"  kerf plot trace.kerf 'p99(duration(span))' 'rate(count(proc:exec))' --every 1s\n"
		"  kerf plot trace.kerf 'rate(cpu.user_ns)' mem.dirty_bytes --deviation -o both.svg\n",
	.takes = TAKES_FOLLOW | TAKES_MEASURES,
	.options = (const struct option[]){ { "deviation", no_argument, NULL, OPT_DEVIATION },
					    { "output", required_argument, NULL, 'o' },
					    { 0 } },
	.least_arguments = 1,
	.most_arguments = -1,
	.run = run,
};
