/* The first lines of a comparison: what changed, by how much, and what accounts for it. */
#include "analyze/commands/compare/population.h"
#include "analyze/commands/compare/wording.h"
#include "analyze/view/prose.h"
#include "format/code.h"

#define MOST_HEADLINES 3
#define MOST_LISTED 4
/* What has so much of a change accounts for most of it. */
#define MOST 0.5
#define NEARLY_ALL 0.95
#define LARGE 0.25

struct lead {
	const struct contest *contest;
	struct buffer *out;
	const struct row *named[4 * MOST_HEADLINES];
	size_t named_count;
};

enum urgency {
	OF_FAILED_GATE,
	OF_RUNS_TIME,
	OF_ASKED,
	OF_APPLICATION,
	OF_PROCESS_TIME,
	OF_CODE,
	OF_RUNS_USAGE,
	OF_OTHER_USAGE,
	RESTLESS
};

static enum urgency urgency(const struct row *row)
{
	if (row->has_failed)
		return OF_FAILED_GATE;
	if (row->kind == OF_RUN && row_is_time(row))
		return OF_RUNS_TIME;
	if (row->kind == OF_FUNCTION)
		return OF_CODE;
	if (row->is_asked || !row->of_processes)
		return row->is_asked ? OF_ASKED : OF_APPLICATION;
	if (row_is_restless(row))
		return RESTLESS;
	if (row->kind == OF_PROCESS && row_is_time(row))
		return OF_PROCESS_TIME;
	return row->kind == OF_RUN ? OF_RUNS_USAGE : OF_OTHER_USAGE;
}

/* A program is covered by a process of it, and so is a process by its program. */
static bool is_named(const struct lead *l, const struct row *row)
{
	const struct population *p = l->contest->population;
	for (size_t i = 0; i < l->named_count; i++) {
		const struct row *other = l->named[i];
		bool is_alike = row->of_processes && other->of_processes &&
				(row_is_time(row) ? row_is_time(other)
						  : !strcmp(row->metric, other->metric));
		if (row == other || (row->kind == other->kind && row->kind >= OF_SPAN &&
				     row->node == other->node && !strcmp(row->scope, other->scope)))
			return true;
		if (is_alike && row->kind > OF_SPAN &&
		    (other->kind == OF_RUN || row->kind != OF_PROCESS))
			return true;
		if (row->kind == OF_PROCESS && other->kind == OF_PROGRAM &&
		    !strcmp(node_program(p, row->node), other->scope))
			return true;
	}
	return false;
}

static bool is_main(const struct row *row)
{
	return (row->kind == OF_RUN && row_is_time(row)) || row->is_asked;
}

/* A large change that only the correction for all rows leaves open. */
static bool is_likely(const struct contest *c, const struct row *row)
{
	return is_main(row) && row->outcome == IS_INCONCLUSIVE && row->p_alone <= ALARM_CHANCE &&
	       fabs(row_share(row, row_difference(row))) > fmax(c->comparison.margin, LARGE);
}

static const struct row *next_headline(const struct lead *l)
{
	const struct contest *c = l->contest;
	const struct row *best = NULL;
	for (size_t i = 0; i < c->comparison.count; i++) {
		const struct row *row = c->comparison.rows[i];
		bool is_news = row->has_failed || row_has_changed(row) || is_likely(c, row) ||
			       (row_is_suspect(c, row) && urgency(row) < RESTLESS);
		if (!is_news || row->kind == OF_BRANCH || row_is_echo(c, row) || is_named(l, row))
			continue;
		if (!row->has_failed &&
		    (row_weight(c, row) < (row_has_changed(row) ? SLIGHT_WEIGHT : NOTABLE_WEIGHT) ||
		     (l->named_count && urgency(row) >= RESTLESS)))
			continue;
		if (!best || urgency(row) < urgency(best) ||
		    (urgency(row) == urgency(best) && urgency(row) > OF_RUNS_TIME &&
		     row_weight(c, row) > row_weight(c, best)))
			best = row;
	}
	return best;
}

static void put_scope(struct buffer *out, const struct row *row)
{
	buffer_text(out, row->kind == OF_SPAN					? "the span "
			 : row->kind == OF_PROGRAM				? "the program "
			 : row->kind == OF_FUNCTION && !strchr(row->scope, ' ') ? "the function "
										: "");
	prose_quote(out, row->scope);
}

static void put_subject(struct buffer *out, const struct row *row)
{
	AUTO(buffer_free) struct buffer metric = { 0 };
	wording_put_metric(&metric, row);
	if (row->kind == OF_SPAN)
		buffer_text(out, row->adds_up ? "all the time in " : "");
	else if (metric_named(row->metric) < METRICS && row->of_processes)
		buffer_printf(out, "%s%s", row->metric, row->kind == OF_RUN ? "" : " of ");
	else if (!strcmp(row->metric, OWN_WALL))
		buffer_text(out, "own wall time of ");
	else {
		prose_quote(out, buffer_string(&metric));
		buffer_text(out, row->kind <= OF_MEASURE ? "" : " of ");
	}
	if (row->kind > OF_MEASURE)
		put_scope(out, row);
}

/* How much of the whole's change a part has. A peak is that of whoever reaches the higher one. */
static double share_of(const struct row *part, const struct row *whole)
{
	int higher = row_difference(whole) > 0;
	if (!whole->adds_up && !(part->medians[higher] >= NEARLY_ALL * whole->medians[higher]))
		return 0;
	return !whole->adds_up && row_is_one_sided(part)
		       ? 1
		       : row_difference(part) / row_difference(whole);
}

static bool is_part_of(const struct row *part, const struct row *whole, enum row_kind kind)
{
	bool is_wall = !strcmp(whole->metric, "wall");
	if (part->kind != kind || (part->is_judged && part->p_alone > ALARM_CHANCE))
		return false;
	if (kind == OF_FUNCTION)
		return row_is_time(whole) && !strcmp(part->unit ?: "", "ns") &&
		       (is_wall || strcmp(part->metric, "self(" OFF_CPU_EVENT ")") != 0);
	return kind == OF_SPAN ? part->adds_up && row_is_time(whole)
			       : !strcmp(part->metric,
					 is_wall && kind == OF_PROCESS ? OWN_WALL : whole->metric);
}

/* Whether a process's CPU time has changed with its wall time: the others in a pipeline wait. */
static bool has_worked(const struct contest *c, const struct row *part)
{
	struct row like = *part;
	like.metric = "cpu";
	const struct row *cpu = comparison_find(&c->comparison, &like);
	return cpu && row_difference(cpu) / row_difference(part) >= MOST;
}

/* Spans nest, and programs run within each other. Of those with most of it, the inmost is smallest.
 */
static const struct row *find_part(const struct contest *c, const struct row *whole,
				   enum row_kind kind)
{
	bool nests = kind == OF_SPAN ||
		     (kind != OF_PROCESS && kind != OF_FUNCTION && !strcmp(whole->metric, "wall"));
	const struct row *best = NULL;
	for (size_t i = 0; i < c->comparison.count; i++) {
		const struct row *part = c->comparison.rows[i];
		if (!is_part_of(part, whole, kind) || !(share_of(part, whole) > 0))
			continue;
		bool are_large =
			best && share_of(best, whole) >= MOST && share_of(part, whole) >= MOST;
		if (are_large && part->of_processes && has_worked(c, part) != has_worked(c, best))
			best = has_worked(c, part) ? part : best;
		else if (!best ||
			 (are_large && nests ? fmax(part->medians[BASE], part->medians[NEW]) <
						       fmax(best->medians[BASE], best->medians[NEW])
					     : share_of(part, whole) > share_of(best, whole)))
			best = part;
	}
	return best;
}

static void put_part(struct lead *l, const struct row *part, const struct row *whole)
{
	double share = share_of(part, whole);
	if (share >= NEARLY_ALL)
		buffer_text(l->out, share > 1.5 ? " It comes from a larger change in "
						: " All of that is in ");
	else
		buffer_printf(l->out,
			      share >= MOST ? " %.0f%% of that is in "
					    : " The largest part, %.0f%%, is in ",
			      100 * share);
	put_scope(l->out, part);
	if (row_is_one_sided(part))
		buffer_printf(l->out, ", which is %s.", outcome_names[part->outcome]);
	else
		buffer_printf(l->out, ", from %s to %s.",
			      wording_amount(part, part->medians[BASE]).text,
			      wording_amount(part, part->medians[NEW]).text);
	l->named[l->named_count++] = part;
}

static void put_parts(struct lead *l, const struct row *whole)
{
	const struct contest *c = l->contest;
	const struct row *process = find_part(c, whole, OF_PROCESS),
			 *span = find_part(c, whole, OF_SPAN);
	const struct row *program =
		find_part(c, whole, OF_PROGRAM) ?: find_part(c, whole, OF_GROUP);

	/* A span's time is wall time, which stands for CPU time only where both have moved alike.
	 */
	double likeness = row_difference(contest_whole(c, "wall")) / row_difference(whole);
	bool has_span = span && share_of(span, whole) >= MOST && fabs(likeness - 1) < MOST;

	/* The command lasts as long as the run, whatever is to blame. */
	if (program && !strcmp(whole->metric, "wall") && process &&
	    program->medians[NEW] >= NEARLY_ALL * whole->medians[NEW])
		program = NULL;
	const struct row *part =
		process && (share_of(process, whole) >= MOST || !program ||
			    share_of(program, whole) < 1.5 * share_of(process, whole))
			? process
			: program;
	if (has_span)
		put_part(l, span, whole);
	if (part && !population_is_one(c->population))
		put_part(l, part, whole);
	const struct row *function = find_part(c, whole, OF_FUNCTION);
	if (function && share_of(function, whole) >= LARGE)
		put_part(l, function, whole);
}

static void put_headline(struct lead *l, const struct row *row)
{
	double difference = row_difference(row);
	bool is_worse = row_has_changed(row) ? row->outcome == IS_WORSE
					     : (difference > 0) != row->higher_is_better;
	if (row->has_failed && !is_worse)
		buffer_text(l->out, "Past its gate: ");
	else if (row->has_failed || row_has_changed(row))
		buffer_text(l->out, is_worse ? "Worse: " : "Better: ");
	else
		buffer_text(l->out, is_worse ? "Perhaps worse: " : "Perhaps better: ");
	put_subject(l->out, row);
	buffer_printf(l->out, " %s, from %s to %s%s.", wording_change(row, difference).text,
		      wording_amount(row, row->medians[BASE]).text,
		      wording_amount(row, row->medians[NEW]).text,
		      lost_any(row->lost) ? ", but events are lost" : "");
	l->named[l->named_count++] = row;
	if (row->kind == OF_RUN && difference)
		put_parts(l, row);
	buffer_text(l->out, "\n");
}

/* A new program stands for its processes. What only a few runs have is left to the table. */
static bool is_listed(const struct contest *c, const struct row *row, enum outcome outcome)
{
	int side = outcome == IS_NEW;
	if (row->outcome != outcome || row->kind == OF_BRANCH ||
	    2 * (size_t)row->present[side] <= c->comparison.runs[side] || row_is_echo(c, row))
		return false;
	struct row like = { .kind = OF_PROGRAM,
			    .metric = "wall",
			    .scope = row->kind == OF_PROCESS
					     ? node_program(c->population, row->node)
					     : "" };
	const struct row *program = comparison_find(&c->comparison, &like);
	return row->kind == OF_RUN ? !strcmp(row->metric, "wall")
				   : !program || program->outcome != outcome;
}

static void put_one_sided(struct lead *l, enum outcome outcome)
{
	const struct contest *c = l->contest;
	size_t count = 0;
	for (size_t i = 0; i < c->comparison.count; i++) {
		const struct row *row = c->comparison.rows[i];
		if (!is_listed(c, row, outcome) || count++ >= MOST_LISTED)
			continue;
		buffer_text(l->out, count > 1 ? ", " : outcome == IS_NEW ? "New: " : "Gone: ");
		if (row->kind == OF_RUN)
			buffer_text(l->out, selection_is_empty(&c->call->query.selection)
						    ? "all processes"
						    : "all that is selected");
		else
			(row->of_processes ? put_scope : put_subject)(l->out, row);
	}
	if (count > MOST_LISTED)
		buffer_printf(l->out, " and %zu more", count - MOST_LISTED);
	buffer_text(l->out, count ? ".\n" : "");
}

/* How large a change could have gone unseen. */
static void put_calm(struct lead *l, bool has_news)
{
	const struct comparison *comparison = &l->contest->comparison;
	size_t shown = 0, needed = 0, slight = 0;
	bool is_open = false;
	for (size_t i = 0; i < comparison->count; i++) {
		const struct row *row = comparison->rows[i];
		slight += row_has_changed(row);
		is_open |= is_main(row) && row->outcome == IS_INCONCLUSIVE;
	}
	buffer_text(l->out, !slight && !has_news ? "No change is found"
			    : is_open ? "No large change is found in what both sides have"
				      : "Nothing that both sides have has changed by much");
	for (int pass = 0; pass < 2; pass++)
		for (size_t i = 0; i < comparison->count && shown < MOST_HEADLINES; i++) {
			const struct row *row = comparison->rows[i];
			if (isnan(row->low) ||
			    (pass ? shown || row->kind > OF_SPAN : !is_main(row)))
				continue;
			buffer_text(l->out, shown++ ? ", " : ": ");
			put_subject(l->out, row);
			buffer_printf(l->out, " %s%s", shown > 1 ? "" : "is within ",
				      wording_interval(row).text);
			needed = MAX(needed, row->runs_needed);
		}
	buffer_text(l->out, ".");
	if (needed)
		buffer_printf(l->out, " About %zu runs on each side would settle that.", needed);
	buffer_text(l->out, "\n");
}

int lead_write(const struct contest *c, struct buffer *out)
{
	const struct comparison *comparison = &c->comparison;
	AUTO(buffer_free) struct buffer one_sided = { 0 };
	struct lead l = { .contest = c, .out = &one_sided };
	put_one_sided(&l, IS_NEW);
	put_one_sided(&l, IS_GONE);
	l.out = out;

	const char *flaw = conditions_flaw(c);
	if (flaw)
		buffer_printf(out, "The sides may not have done the same work: %s.\n", flaw);
	bool has_enough =
		comparison_is_enough(comparison, comparison->runs[BASE], comparison->runs[NEW]);
	if (!has_enough)
		buffer_printf(
			out,
			"Inconclusive: %zu against %zu runs cannot tell a change from noise. It takes at least %zu on each side.\n",
			comparison->runs[BASE], comparison->runs[NEW],
			comparison_least_runs(comparison));
	const struct row *row;
	for (int i = 0; i < MOST_HEADLINES && (row = next_headline(&l)); i++)
		put_headline(&l, row);
	if (has_enough && !l.named_count)
		put_calm(&l, one_sided.len);
	buffer_text(out, buffer_string(&one_sided));
	return buffer_check(&one_sided, &c->call->err) ?: buffer_check(out, &c->call->err);
}
