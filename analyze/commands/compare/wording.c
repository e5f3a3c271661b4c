#include "analyze/commands/compare/wording.h"

#include <stdio.h>

#include "analyze/commands/compare/population.h"
#include "format/text.h"

#define FOLLOWS 0.8

const char *const outcome_names[] = {
	[IS_INCONCLUSIVE] = "inconclusive",
	[IS_SAME] = "same",
	[IS_WORSE] = "worse",
	[IS_BETTER] = "better",
	[IS_NEW] = "new",
	[IS_GONE] = "gone",
};

struct kerf_value wording_value(double number)
{
	return isfinite(number) ? number_from(number) : VALUE_ABSENT;
}

struct short_text wording_amount(const struct row *row, double amount)
{
	AUTO(buffer_free) struct buffer safe = { 0 };
	struct short_text out = { "-" };
	if (isnan(amount))
		return out;
	render_amount(&safe, amount, row->unit);
	snprintf(out.text, sizeof(out.text), "%s", buffer_string(&safe));
	/* The unit may be a trace's, and stands in Markdown without quotes. */
	for (char *at = out.text; (at = strpbrk(at, "`*[<&@~"));)
		*at = '?';
	return out;
}

struct short_text wording_step(const struct row *row, double amount)
{
	struct short_text out;
	snprintf(out.text, sizeof(out.text), "%s%.40s", amount > 0 ? "+" : "",
		 wording_amount(row, amount).text);
	return out;
}

struct short_text wording_change(const struct row *row, double amount)
{
	double percent = 100 * row_share(row, amount), size = fabs(percent);
	struct short_text out = { "0%" };
	if (!(size < 1e7))
		return wording_step(row, amount);
	if (percent)
		snprintf(out.text, sizeof(out.text), size < 0.095 ? "%+.*g%%" : "%+.*f%%",
			 size < 99.95, percent);
	return out;
}

struct short_text wording_interval(const struct row *row)
{
	struct short_text out = { "" };
	if (!isnan(row->low))
		snprintf(out.text, sizeof(out.text), "%.20s to %.20s",
			 wording_change(row, row->low).text, wording_change(row, row->high).text);
	return out;
}

struct short_text wording_p(double p)
{
	struct short_text out = { "" };
	if (!isnan(p))
		snprintf(out.text, sizeof(out.text),
			 p < 0.001 ? "<0.001"
			 : p < 0.1 ? "%.3f"
				   : "%.2f",
			 p);
	return out;
}

void wording_put_metric(struct buffer *out, const struct row *row)
{
	text_escape_string(out, row->metric);
}

bool row_is_time(const struct row *row)
{
	return row->of_processes &&
	       (metric_named(row->metric) <= METRIC_CPU || !strcmp(row->metric, OWN_WALL));
}

bool row_is_restless(const struct row *row)
{
	return row->of_processes && !row_is_time(row) && metric_named(row->metric) >= METRIC_RUNQ;
}

double row_weight(const struct contest *c, const struct row *row)
{
	const struct row *whole = row->of_processes ? contest_whole(c, row->metric) ?: row : row;
	double size = fmax(row->whole, fmax(fabs(whole->medians[BASE]), fabs(whole->medians[NEW])));
	double difference = isnan(row_difference(row)) && row_is_one_sided(row)
				    ? fmax(row->medians[BASE], row->medians[NEW])
				    : row_difference(row);
	size = size > 0 ? size : fmax(fabs(row->medians[BASE]), fabs(row->medians[NEW]));
	return size > 0 && !isnan(difference) ? fabs(difference) / size : 0;
}

bool row_is_suspect(const struct contest *c, const struct row *row)
{
	return row->outcome == IS_INCONCLUSIVE && !row->is_judged &&
	       fabs(row_share(row, row_difference(row))) > c->comparison.margin;
}

static bool repeats(const struct contest *c, const struct row *row, const char *metric,
		    double tolerance)
{
	struct row like = *row;
	like.metric = metric;
	const struct row *other = comparison_find(&c->comparison, &like);
	for (size_t i = 0; other && i < comparison_runs(&c->comparison); i++)
		if (fabs(row->values[i] - other->values[i]) > tolerance * row->values[i] ||
		    isnan(row->values[i]) > isnan(other->values[i]) ||
		    (isnan(other->values[i]) && row->values[i] > 0))
			return false;
	return other;
}

/* A program that lasts as long as the run waits for the rest, and a busy one's time is its CPU's.
 */
static bool wall_follows(const struct contest *c, const struct row *row)
{
	struct row like = *row;
	like.metric = "cpu";
	const struct row *cpu = comparison_find(&c->comparison, &like),
			 *whole = contest_whole(c, "wall");
	if (cpu && cpu->outcome == row->outcome &&
	    row_difference(cpu) / row_difference(row) >= FOLLOWS)
		return true;
	return row->kind == OF_PROGRAM && row->medians[BASE] >= FOLLOWS * whole->medians[BASE] &&
	       row->medians[NEW] >= FOLLOWS * whole->medians[NEW];
}

bool row_is_echo(const struct contest *c, const struct row *row)
{
	const struct population *p = c->population;
	if (row->is_asked)
		return false;
	if (row->kind >= OF_PROGRAM && row->kind <= OF_PROCESS && !row_is_one_sided(row) &&
	    population_is_one(p))
		return true;
	if (!strcmp(row->metric, "task-clock"))
		return repeats(c, row, "cpu", 0.01);
	if (!strcmp(row->metric, "sum(duration(span))"))
		return row_is_one_sided(row) || repeats(c, row, "duration(span)", 0);
	if ((row->kind == OF_PROGRAM || row->kind == OF_PROCESS) && !row_is_one_sided(row) &&
	    row_is_time(row) && strcmp(row->metric, "cpu") != 0)
		return wall_follows(c, row);
	if (!row_is_one_sided(row) || !row->of_processes || row->kind == OF_RUN)
		return false;

	/* What is new or gone is listed once, by its CPU time where that is known. */
	struct row like = *row;
	like.metric = "cpu";
	const struct row *cpu = comparison_find(&c->comparison, &like);
	bool has_cpu = cpu && cpu->counts[BASE] + cpu->counts[NEW];
	if (row->kind != OF_BRANCH && strcmp(row->metric, has_cpu ? "cpu" : "processes") != 0)
		return true;
	uint32_t parent = row->node ? p->matching.nodes[row->node].parent : 0;
	return parent && !(p->places[parent].present[BASE] && p->places[parent].present[NEW]);
}
