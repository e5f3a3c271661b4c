#include <inttypes.h>

#include "analyze/commands/picture.h"
#include "analyze/commands/questions.h"
#include "analyze/query/bins.h"
#include "analyze/view/histogram.h"
#include "analyze/view/svg.h"
#include "format/text.h"

#define PLAIN_WIDTH 80
#define MAX_PANELS 64

enum {
	OPT_LINEAR = OWN_OPTION,
	OPT_LOG,
	OPT_BINS
};

struct hist {
	struct call *call;
	struct questions questions;
	struct bins bins;
	bool is_pooled; /* a figure has one value in each row, and those make one histogram */
	struct tally pool;
	struct buffer heading, figures, out;
};

static void hist_free(struct hist *h)
{
	questions_free(&h->questions);
	summary_free(&h->pool.summary);
	buffer_free(&h->heading);
	buffer_free(&h->figures);
	buffer_free(&h->out);
}

static size_t count_histograms(const struct hist *h)
{
	return h->is_pooled ? 1 : h->questions.answers.count;
}

/* NULL stands for all the rows. */
static const struct answer *row_of(const struct hist *h, size_t histogram)
{
	return h->is_pooled ? NULL : &h->questions.answers.rows[histogram];
}

static const struct tally *tally_of(const struct hist *h, const struct answer *row)
{
	return row ? measure_find(&h->call->query.measures[0], row->group, row->interval)
		   : &h->pool;
}

/* Gives each row's value to the pool: to its summary, or once there are bins, to those. */
static int pool_rows(struct hist *h)
{
	struct call *call = h->call;
	h->pool.summary.budget = &call->query.budget;
	for (size_t i = 0; i < h->questions.answers.count; i++) {
		struct kerf_value value;
		TRY(answer_value(&call->query, h->questions.formulas[0],
				 &h->questions.answers.rows[i], &value, &call->err));
		if (value.kind != KERF_ABSENT)
			TRY(h->bins.count ? bins_count(&h->bins, &h->pool, &value, &call->err)
					  : summary_add(&h->pool.summary, &value, &call->err));
	}
	return summary_settle(&h->pool.summary, &call->err);
}

static int print_table(struct hist *h)
{
	static const char *const taken[] = { "low",  "high",	"count", "unit",
					     "lost", "time_ns", "wall",	 NULL };
	struct call *call = h->call;
	struct table *table = &call->table;
	if (call->query.every_ns && !h->is_pooled)
		rows_time_columns(call, "time_ns", NULL);
	if (!h->is_pooled)
		TRY(rows_key_columns(call, taken));
	for (size_t i = 0; i < 5; i++)
		table_column(table, taken[i], NULL, 0);

	for (size_t r = 0; r < count_histograms(h); r++) {
		const struct answer *row = row_of(h, r);
		const uint64_t *counts = bins_counts(tally_of(h, row));
		struct lost lost = answer_lost(&call->query, h->questions.formulas[0], row);
		for (size_t i = 0; counts && i < h->bins.count; i++) {
			if (row && call->query.every_ns)
				rows_put_time(call, call->input.traces,
					      answer_time(&call->query, row));
			if (row)
				rows_put_keys(call, row->group);
			table_put(table, number_from(h->bins.edges[i]), NULL);
			table_put(table, number_from(h->bins.edges[i + 1]), NULL);
			table_put(table, value_unsigned(counts[i]), NULL);
			table_put(table, value_string(h->questions.units[0]), NULL);
			rows_put_lost(table, lost);
		}
	}
	return table_finish(table, &call->err);
}

static int describe(struct hist *h, const struct answer *row, struct histogram *ret)
{
	struct call *call = h->call;
	const struct tally *tally = tally_of(h, row);
	const struct summary *summary = &tally->summary;
	const char *unit = h->questions.units[0];
	struct kerf_value figures[4] = { summary->min, [3] = summary->max };
	TRY(summary_percentiles(summary, (double[]){ 0.5, 0.99 }, 2, &figures[1], &call->err));

	h->heading.len = h->figures.len = 0;
	text_escape_string(&h->heading, h->questions.texts[0]);
	if (row)
		rows_describe_keys(call, row->group, &h->heading);
	if (!row && call->query.every_ns)
		buffer_printf(&h->heading, " for every %s",
			      units_show(call->query.every_ns, "ns").text);
	else if (row)
		rows_describe_interval(call, row, &h->heading);
	buffer_printf(&h->figures, "%" PRIu64 " value%s:", summary->count,
		      summary->count == 1 ? "" : "s");
	for (size_t i = 0; i < COUNT_OF(figures); i++) {
		buffer_text(&h->figures,
			    (const char *[]){ " min ", ", median ", ", p99 ", ", max " }[i]);
		render_readable(&h->figures, &figures[i], unit);
	}
	struct lost lost = answer_lost(&call->query, h->questions.formulas[0], row);
	if (lost_any(lost))
		buffer_printf(&h->figures, ", %s events lost", rows_lost_text(lost).text);
	rows_describe_unmatched(tally, &h->figures);

	*ret = (struct histogram){ buffer_string(&h->heading),
				   buffer_string(&h->figures),
				   unit,
				   h->bins.edges,
				   bins_counts(tally),
				   h->bins.count,
				   h->bins.is_log,
				   !summary->has_reals };
	return 0;
}

static int draw(struct hist *h, const char *picture)
{
	struct call *call = h->call;
	double top = SVG_TOP;
	for (size_t r = 0, drawn = 0; r < count_histograms(h); r++) {
		const struct answer *row = row_of(h, r);
		struct histogram histogram;
		if (!bins_counts(tally_of(h, row)))
			continue;
		if (picture && drawn == MAX_PANELS)
			return kerf_fail(&call->err, E2BIG,
					 "a picture holds at most %d histograms; use fewer groups",
					 MAX_PANELS);
		TRY(describe(h, row, &histogram));
		buffer_text(&h->out, drawn++ ? "\n" : "");
		if (picture) {
			top = histogram_draw_svg(&h->out, &histogram, top);
			continue;
		}
		histogram_draw_terminal(&h->out, &histogram, terminal_columns() ?: PLAIN_WIDTH);
		TRY(terminal_print(&h->out, &call->err));
	}
	if (!picture)
		return 0;

	AUTO(buffer_free) struct buffer page = { 0 };
	svg_page(&page, call->input.is_folder ? "Distribution" : call->input.traces[0].name,
		 &h->out, top);
	return picture_write(call, picture, &page);
}

static int run(struct call *call)
{
	AUTO(hist_free) struct hist h = { .call = call, .bins.query = &call->query };
	const char *picture = call_option(call, 'o');
	size_t wanted = 0;
	if (call_option(call, OPT_LINEAR) && call_option(call, OPT_LOG))
		return kerf_fail(&call->err, EINVAL, "give --linear or --log, and not both");
	enum scale scale = call_option(call, OPT_LOG)	   ? SCALE_LOG
			   : call_option(call, OPT_LINEAR) ? SCALE_LINEAR
							   : SCALE_AUTO;
	TRY(call_count(call, OPT_BINS, "--bins", BINS_MAX, &wanted));
	TRY(picture_check(call, picture));
	TRY(questions_add(call, &h.questions, call->arguments[0], true));

	h.is_pooled = h.questions.formulas[0]->kind != FORMULA_MEASURE;
	TRY(call->query.every_ns && !h.is_pooled ? rows_check_wall(call) : 0);
	TRY(input_keep(&call->input, &call->err));
	TRY(questions_answer(call, &h.questions));
	questions_note_estimates(call, &h.questions);
	if (h.is_pooled)
		TRY(pool_rows(&h));
	TRY(bins_choose(&h.bins, h.is_pooled ? &h.pool : call->query.measures[0].tallies,
			h.questions.units[0], scale, wanted, &call->err));
	TRY(h.is_pooled ? pool_rows(&h) : bins_fill(&h.bins, &call->err));
	return call->table.format == TABLE_TEXT ? draw(&h, picture) : print_table(&h);
}

const struct command hist_command = {
	.name = "hist",
	.usage = "[OPTIONS] FILE MEASURE",
	.summary = "how are a measure's values distributed?",
	.help = "Draws a histogram. A bin holds the values from its low edge up to, but without, its high\n"
		"one. The bins are logarithmic where the values have a long tail. Of a figure, it shows\n"
		"the values that the groups and intervals have.\n\n"
		"  --linear, --log     choose the scale\n"
		"  --bins N            about so many bins (20)\n"
		"  -o FILE.svg         write a picture\n"
		"\nExamples:\n"
		"  kerf hist trace.kerf 'duration(devices[*].io, Start, Done)'\n"
		"  kerf hist trace.kerf 'duration(span)' --by name -o spans.svg\n",
	.takes = TAKES_FOLLOW | TAKES_MEASURES,
	.options = (const struct option[]){ { "linear", no_argument, NULL, OPT_LINEAR },
					    { "log", no_argument, NULL, OPT_LOG },
					    { "bins", required_argument, NULL, OPT_BINS },
					    { "output", required_argument, NULL, 'o' },
					    { 0 } },
	.least_arguments = 1,
	.most_arguments = 1,
	.run = run,
};
