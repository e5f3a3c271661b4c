/* The dashboard's charts: a stacked bar for each sample, or for the busiest of several. */
#include "analyze/view/dashboard.h"
#include "analyze/view/process_text.h"
#include "analyze/view/terminal.h"
#include "format/cleanup.h"

#define LAYERS (INK_COLOURS + 2)
#define EIGHTHS 8
#define LEGEND_NAME_WIDTH 16
#define LABEL_SPACING 16
/* In percent: a process that never used so much is not worth a colour. */
#define LEAST_COLOURED 0.5

struct stack {
	int count;
	enum ink inks[LAYERS];
	int64_t samples[DASHBOARD_MOST_COLUMNS]; /* the one that a column shows, or -1 */
	float percents[DASHBOARD_MOST_COLUMNS][LAYERS];
};

static const struct {
	const char *name;
	enum ink ink;
	const char *parts[2]; /* vitals */
} system_layers[] = {
	{ "usr", INK_USER, { "usr", "nice" } },
	{ "sys", INK_SYSTEM, { "sys", "irq" } },
	{ "wait", INK_WAIT, { "iowait", "steal" } },
};

enum ink dashboard_ink(const struct dashboard *d, const struct digest_row *row)
{
	for (int i = 0; row->series && i < INK_COLOURS; i++)
		if (d->coloured[i] == row->key)
			return (enum ink)i;
	return row->kind == ROW_UNEXPLAINED ? INK_REST : INK_OTHERS;
}

/* A row keeps its colour for as long as it is among the busiest. Gives how many have one. */
static size_t give_colours(struct dashboard *d)
{
	const struct digest_row *rows = d->chart.rows;
	uint64_t kept[INK_COLOURS] = { 0 };
	size_t count = 0;
	for (; count < MIN(d->chart.count, INK_COLOURS) &&
	       rows[count].figures[ROW_MAX] >= LEAST_COLOURED;
	     count++)
		if (dashboard_ink(d, &rows[count]) < INK_COLOURS)
			kept[dashboard_ink(d, &rows[count])] = rows[count].key;
	memcpy(d->coloured, kept, sizeof(kept));
	for (size_t i = 0, vacant = 0; i < count; i++) {
		while (vacant < INK_COLOURS - 1 && d->coloured[vacant])
			vacant++;
		if (dashboard_ink(d, &rows[i]) >= INK_COLOURS)
			d->coloured[vacant] = rows[i].key;
	}
	return count;
}

/* The samples of a column. */
static void column_reach(const struct dashboard *d, int x, int64_t *ret_first, int64_t *ret_end)
{
	*ret_first = MAX((d->left + x) * d->zoom, d->chart.first);
	*ret_end = MIN((d->left + x + 1) * d->zoom, d->chart.end);
}

static float known(double percent)
{
	return isnan(percent) ? 0 : (float)percent;
}

/* Each column shows its sample with the greatest total, so that no burst is averaged away. */
static void choose_samples(const struct dashboard *d, struct stack *stack, const float *totals)
{
	for (int x = 0; x < dashboard_chart_width(d); x++) {
		int64_t first, end, *best = &stack->samples[x];
		column_reach(d, x, &first, &end);
		*best = -1;
		for (int64_t n = first; n < end; n++)
			if (history_is_telling(d->history, n, d->chart.first, d->chart.end) &&
			    (*best < 0 ||
			     totals[n - d->chart.first] > totals[*best - d->chart.first]))
				*best = n;
	}
}

static void stack_processes(struct dashboard *d, struct stack *stack, float *totals)
{
	struct digest *chart = &d->chart;
	const struct digest_row *layers[LAYERS];
	stack->count = 0;
	for (enum ink ink = 0; ink <= INK_OTHERS; ink++)
		for (size_t i = 0; i < chart->count; i++)
			if (dashboard_ink(d, &chart->rows[i]) == ink)
				layers[stack->count++] = &chart->rows[i];
	if (d->has_rest)
		layers[stack->count++] = &chart->unexplained;

	for (int i = 0; i < stack->count; i++) {
		digest_follow(chart, layers[i]);
		for (int64_t n = chart->first; n < chart->end; n++)
			totals[n - chart->first] += known(digest_percent(chart, n));
	}
	choose_samples(d, stack, totals);
	for (int i = 0; i < stack->count; i++) {
		stack->inks[i] = dashboard_ink(d, layers[i]);
		digest_follow(chart, layers[i]);
		for (int x = 0; x < dashboard_chart_width(d); x++)
			if (stack->samples[x] >= 0)
				stack->percents[x][i] =
					known(digest_percent(chart, stack->samples[x]));
	}
}

static struct spread system_spread(const struct dashboard *d, const struct time_series *system,
				   const char *name, int64_t first, int64_t end)
{
	const struct vital *vital = vitals_of(SERIES_SYSTEM);
	while (strcmp(vital->name, name) != 0)
		vital++;
	return vital_spread(vital, d->history, system, first, end);
}

static double system_layer(const struct dashboard *d, const struct time_series *system, int layer,
			   int64_t first, int64_t end)
{
	double sum = NAN;
	for (size_t i = 0; i < COUNT_OF(system_layers[layer].parts); i++)
		figure_add(
			&sum,
			system_spread(d, system, system_layers[layer].parts[i], first, end).mean);
	return sum;
}

static void stack_system(const struct dashboard *d, const struct time_series *system,
			 struct stack *stack, float *totals)
{
	stack->count = COUNT_OF(system_layers);
	for (int64_t n = d->chart.first; n < d->chart.end; n++)
		totals[n - d->chart.first] = known(system_layer(d, system, 0, n, n + 1)) +
					     known(system_layer(d, system, 1, n, n + 1));
	choose_samples(d, stack, totals);
	for (int i = 0; i < stack->count; i++) {
		stack->inks[i] = system_layers[i].ink;
		for (int x = 0; x < dashboard_chart_width(d); x++)
			if (stack->samples[x] >= 0)
				stack->percents[x][i] = known(system_layer(
					d, system, i, stack->samples[x], stack->samples[x] + 1));
	}
}

/* A cell has room for two inks: those of the layers that have most of it. tops are in eighths. */
static void draw_cell(const struct stack *stack, const int *tops, int floor, int y, int x)
{
	int shares[LAYERS + 1] = { 0 }, most = LAYERS, next = LAYERS, filled = 0;
	for (int i = 0; i < stack->count; i++) {
		shares[i] = MIN(MAX(tops[i] - floor, 0), EIGHTHS) - filled;
		filled += shares[i];
		if (shares[i] > shares[most])
			next = TAKE(most, i);
		else if (shares[i] > shares[next])
			next = i;
	}
	if (!filled)
		return;
	if (filled < EIGHTHS || next == LAYERS) {
		screen_block(y, x, filled, stack->inks[most], INK_PLAIN);
		return;
	}
	int lower = MIN(most, next), upper = MAX(most, next);
	screen_block(y, x, EIGHTHS * shares[lower] / (shares[lower] + shares[upper]),
		     stack->inks[lower], stack->inks[upper]);
}

/* The top of the scale is at least least. A bar may pass it by a tick's worth. */
static double choose_scale(const struct dashboard *d, const struct stack *stack, double least)
{
	double greatest = 0;
	for (int x = 0; x < dashboard_chart_width(d); x++) {
		double total = 0;
		for (int i = 0; stack->samples[x] >= 0 && i < stack->count; i++)
			total += stack->percents[x][i];
		greatest = MAX(greatest, total * 0.93);
	}
	double step = (double)units_round_step(MAX(greatest, least) / 4, NULL);
	return MAX(ceil(greatest / step) * step, least);
}

static void draw_stack(const struct dashboard *d, const struct stack *stack, int y, int height,
		       double least)
{
	double scale = choose_scale(d, stack, least);
	for (int row = 0; row < height; row++) {
		bool has_label = row == 0 || (height >= 6 && 2 * row == height);
		if (has_label)
			screen_print(y + row, 0, INK_FAINT, "%5.0f%%",
				     scale * (height - row) / height);
		screen_print(y + row, DASHBOARD_MARGIN - 1, INK_FAINT, has_label ? "┤" : "│");
	}
	for (int x = 0; x < dashboard_chart_width(d); x++) {
		int tops[LAYERS];
		double total = 0;
		for (int i = 0; stack->samples[x] >= 0 && i < stack->count; i++) {
			total += stack->percents[x][i];
			tops[i] = (int)lround(fmin(total / scale, 1) * height * EIGHTHS);
		}
		for (int row = 0; stack->samples[x] >= 0 && row < height; row++)
			draw_cell(stack, tops, row * EIGHTHS, y + height - 1 - row,
				  DASHBOARD_MARGIN + x);
	}
}

static void draw_legend(const struct dashboard *d, int y)
{
	AUTO(buffer_free) struct buffer name = { 0 };
	int x = screen_print(y, 0, INK_BOLD, "CPU") + DASHBOARD_MARGIN - 3;
	for (size_t i = 0; i < d->chart.count + d->has_rest; i++) {
		const struct digest_row *row =
			i < d->chart.count ? &d->chart.rows[i] : &d->chart.unexplained;
		name.len = 0;
		top_put_name(&name, row, d->chart.by);
		text_shorten(&name, 0, LEGEND_NAME_WIDTH);
		if (x + 2 + (int)terminal_width(name.data, name.len) > d->columns)
			break;
		x = screen_swatch(y, x, dashboard_ink(d, row));
		x = screen_print(y, x, INK_PLAIN, "%s  ", buffer_string(&name));
	}
}

static void draw_system_title(const struct dashboard *d, const struct time_series *system, int y)
{
	static const char *const others[] = { "idle", "prun", "pblock", "pstart", "cpus" };
	int64_t first = d->table->first, end = d->table->end;
	int x = screen_print(y, 0, INK_BOLD, "System") + 1;
	for (int i = 0; i < (int)COUNT_OF(system_layers); i++) {
		x = screen_swatch(y, x, system_layers[i].ink);
		x = screen_print(y, x, INK_FAINT, "%s ", system_layers[i].name);
		x = screen_print(y, x, INK_PLAIN, "%-5s ",
				 top_show(system_layer(d, system, i, first, end), "%").text);
	}
	for (size_t i = 0; i < COUNT_OF(others); i++) {
		struct short_text mean = top_show(
			system_spread(d, system, others[i], first, end).mean, i ? NULL : "%");
		if (x + (int)(strlen(others[i]) + strlen(mean.text)) >= d->columns)
			break;
		x = screen_print(y, x, INK_FAINT, "%s ", others[i]);
		x = screen_print(y, x, INK_PLAIN, "%s  ", mean.text);
	}
}

/* The samples that the table covers have a heavy line, and one with a loss has a mark. */
static void draw_axis(const struct dashboard *d, int y)
{
	const struct sample *whole = &d->chart.whole;
	int64_t first, end,
		step_ns = (whole->until_ns - whole->from_ns) / (d->chart.end - d->chart.first);
	screen_fill(y, screen_print(y, DASHBOARD_MARGIN - 1, INK_FAINT, "└"), INK_FAINT, "─");
	for (int x = 0; x < dashboard_chart_width(d); x++) {
		column_reach(d, x, &first, &end);
		if (first >= end)
			continue;
		bool has_label = (d->left + x) % LABEL_SPACING == 0;
		struct short_text label =
			top_time(d->wall, history_sample(d->history, first)->from_ns, step_ns);
		if (has_label && DASHBOARD_MARGIN + x + (int)strlen(label.text) <= d->columns)
			screen_print(y + 1, DASHBOARD_MARGIN + x, INK_FAINT, "%s", label.text);
		if (first < d->table->end && end > d->table->first)
			screen_print(y, DASHBOARD_MARGIN + x, INK_BOLD, has_label ? "┯" : "━");
		else if (has_label)
			screen_print(y, DASHBOARD_MARGIN + x, INK_FAINT, "┬");
		for (int64_t n = first; n < end; n++)
			if (lost_any(history_sample(d->history, n)->lost))
				screen_print(y, DASHBOARD_MARGIN + x, INK_ALERT, "!");
	}
}

int dashboard_draw_charts(struct dashboard *d, int y, int height, struct kerf_err *err)
{
	AUTO_FREE struct stack *stack = malloc(sizeof(*stack));
	AUTO_FREE float *totals = calloc((size_t)(d->chart.end - d->chart.first), sizeof(*totals));
	if (!stack || !totals)
		return kerf_no_memory(err);
	/* Even heights put the middle of a scale on a round number. */
	int upper = (height - 4) * 5 / 8 / 2 * 2, lower = height - 4 - upper;
	digest_fold(&d->chart, give_colours(d));
	stack_processes(d, stack, totals);
	draw_legend(d, y);
	draw_stack(d, stack, y + 1, upper, 10);

	for (size_t i = 0; i < d->history->count; i++)
		if (d->history->series[i]->kind == SERIES_SYSTEM) {
			stack_system(d, d->history->series[i], stack, totals);
			draw_system_title(d, d->history->series[i], y + upper + 1);
			draw_stack(d, stack, y + upper + 2, lower, 100);
		}
	draw_axis(d, y + height - 2);
	return 0;
}
