#include "analyze/commands/compare/contest.h"

#include "analyze/commands/compare/population.h"
#include "analyze/commands/rows.h"
#include "format/text.h"

/* While the runs are read: a run has the row's scope, but not its value. */
#define PRESENT_UNKNOWN INFINITY

const char *const side_names[2] = { "base", "new" };

int contest_open_part(struct contest *c, size_t run, const char *first_key, bool is_grouped,
		      struct call *ret)
{
	const struct input *input = &c->inputs[comparison_side(&c->comparison, run)];
	int r = call_open_part(c->call, input, (size_t)(c->entries[run].trace - input->traces), 1,
			       first_key, is_grouped, ret);
	ret->query.grouping.blurs = ret->query.is_lenient = true;
	return r;
}

int contest_close_part(struct contest *c, size_t run, struct call *part, int result)
{
	c->entries[run].is_damaged |= part->input.damaged;
	if (result < 0 && *part->err.message)
		c->call->err = part->err;
	call_close_part(part);
	return result;
}

int contest_put(struct contest *c, const struct row *like, size_t run, double value,
		struct row **ret)
{
	TRY(comparison_row(&c->comparison, like, ret, &c->call->err));
	struct row *row = *ret;
	row->present[comparison_side(&c->comparison, run)] += isnan(row->values[run]) ? 1 : 0;
	row->values[run] = isfinite(value) ? value : PRESENT_UNKNOWN;
	return 0;
}

struct row *contest_whole(const struct contest *c, const char *metric)
{
	return comparison_find(&c->comparison,
			       &(struct row){ .kind = OF_RUN,
					      .metric = strcmp(metric, OWN_WALL) ? metric : "wall",
					      .scope = WHOLE_RUN });
}

struct row *contest_asked(const struct contest *c, const struct asked *asked)
{
	const struct row measure = { .kind = OF_MEASURE,
				     .metric = asked->text,
				     .scope = WHOLE_RUN };
	const struct row span = { .kind = OF_SPAN,
				  .metric = "duration(span)",
				  .scope = asked->name };
	return contest_whole(c, asked->name) ?: comparison_find(&c->comparison, &measure) ?: comparison_find(&c->comparison, &span);
}

int contest_name_group(struct contest *c, const struct call *part, uint32_t group,
		       struct buffer *scope, struct kerf_value **ret_keys)
{
	const struct grouping *given = &c->call->query.grouping, *own = &part->query.grouping;
	const struct name *given_names = c->call->query.selection.syntax.names.list,
			  *own_names = part->query.selection.syntax.names.list;
	struct kerf_value *keys = *ret_keys =
		ARENA_NEW(&c->comparison.arena, struct kerf_value, given->key_count);
	bool is_known = false, fits = keys;
	for (unsigned i = 0; fits && i < given->key_count; i++) {
		unsigned place = 0;
		while (strcmp(own_names[own->names[place]].word,
			      given_names[given->names[i]].word) != 0)
			place++;
		keys[i] = own->groups[group][place];
		is_known |= keys[i].kind != KERF_ABSENT;
		fits = value_keep(&keys[i], &c->comparison.arena);
	}
	AUTO(buffer_free) struct buffer text = { 0 };
	rows_describe_keys(part, group, &text);
	buffer_text(scope, text.len ? buffer_string(&text) + 1 : "");
	return fits && !text.failed && !scope->failed ? is_known : kerf_no_memory(&c->call->err);
}

static int open_sides(struct contest *c)
{
	static const struct voice voice = { terminal_note_once, terminal_progress };
	struct kerf_err *err = &c->call->err;
	c->comparison = (struct comparison){ .margin = c->request->margin, .rounds = c->rounds };
	for (int side = BASE; side <= NEW && c->paths[side]; side++) {
		TRY(input_open(&c->inputs[side], c->paths[side], &voice, err));
		TRY(call_spare_input(c->call, &c->inputs[side]));
		TRY(input_keep(&c->inputs[side], err));
		if ((c->comparison.runs[side] = c->inputs[side].count) > COMPARISON_MAX_RUNS)
			return kerf_fail(err, E2BIG, "%s has %zu runs, and a side has at most %d",
					 c->paths[side], c->inputs[side].count,
					 COMPARISON_MAX_RUNS);
	}

	size_t runs = comparison_runs(&c->comparison);
	c->entries = ARENA_NEW(&c->comparison.arena, struct entry, runs);
	c->why_not_asked =
		ARENA_NEW(&c->comparison.arena, struct kerf_err, c->request->asked_count);
	if (!c->entries || !c->why_not_asked)
		return kerf_no_memory(err);
	for (size_t run = 0; run < runs; run++) {
		int side = comparison_side(&c->comparison, run);
		c->entries[run].trace =
			&c->inputs[side].traces[run - (side ? c->comparison.runs[BASE] : 0)];
	}
	return 0;
}

static int read_runs(struct contest *c)
{
	size_t runs = comparison_runs(&c->comparison);
	for (size_t run = 0; run < runs; run++) {
		struct entry *entry = &c->entries[run];
		terminal_progress("the runs", run, runs);
		TRY(conditions_read(c, run));
		TRY(population_read(c, run));
		TRY(measures_read(c, run));
		losses_sum(&entry->trace->losses, NULL, KERF_UNKNOWN, INT64_MIN, INT64_MAX,
			   &entry->lost);
		entry->lost.more |= entry->is_damaged;
	}
	terminal_progress("", 0, 0);
	TRY(functions_finish(c));
	return population_finish(c);
}

/* What a run lacks is 0, if it adds up. A loss in that run may be why it is lacking. */
static void fill_row(const struct contest *c, struct row *row)
{
	for (size_t run = 0; run < comparison_runs(&c->comparison); run++) {
		const struct entry *entry = &c->entries[run];
		double *value = &row->values[run];
		row->lost.more |= entry->is_damaged;
		if (isnan(*value) && !row->of_processes)
			lost_join(&row->lost, entry->lost);
		bool is_zero = isnan(*value) && row->adds_up &&
			       (entry->has_processes || !row->of_processes);
		*value = is_zero ? 0 : isinf(*value) ? NAN : *value;
	}
}

/* "p99(x)" is about x, and goes its way; a count or a spread of it does not. */
static bool is_figure_of(const char *metric, const char *name)
{
	const char *inner = strchr(metric, '(');
	size_t len = strlen(name), function = inner ? (size_t)(inner++ - metric) : 0;
	bool is_location = function && (strspn(metric + 1, "0123456789") == function - 1 ||
					!strncmp(metric, "m", 1) || !strncmp(metric, "sum(", 4) ||
					!strncmp(metric, "time_mean(", 10));
	return is_location && !strncmp(inner, name, len) && !strcmp(inner + len, ")");
}

static int mark_asked(struct contest *c, const struct asked *asked)
{
	AUTO(buffer_free) struct buffer name = { 0 };
	struct row *own = contest_asked(c, asked);
	own->is_asked = true;
	for (size_t i = 0; asked->higher_is_better && i < c->comparison.count; i++) {
		struct row *row = c->comparison.rows[i];
		name.len = 0;
		request_name(&name, strcmp(row->metric, OWN_WALL) ? row->metric : "wall");
		row->higher_is_better |=
			own->kind == OF_SPAN
				? row->kind == OF_SPAN && !strcmp(row->scope, own->scope)
				: !strcmp(buffer_string(&name), asked->name) ||
					  is_figure_of(buffer_string(&name), asked->name);
	}
	return buffer_check(&name, &c->call->err);
}

static int refuse_asked(struct contest *c, size_t place)
{
	const struct asked *asked = &c->request->asked[place];
	struct nearest nearest = { .wanted = asked->name };
	AUTO(buffer_free) struct buffer hint = { 0 };
	if (metric_named(asked->name) < METRICS && *c->why_no_process.message)
		return kerf_fail(&c->call->err, ENOENT, "no run has %s: %s", asked->name,
				 c->why_no_process.message);
	if (strpbrk(asked->name, "([.:\"") && *c->why_not_asked[place].message)
		return kerf_fail(&c->call->err, ENOENT, "%s", c->why_not_asked[place].message);
	for (size_t i = 0; i < c->comparison.count; i++) {
		const struct row *row = c->comparison.rows[i];
		if (row->kind <= OF_MEASURE || (row->kind == OF_SPAN && row->adds_up))
			nearest_offer(&nearest, row->kind == OF_SPAN ? row->scope : row->metric);
	}
	nearest_describe(&nearest, &hint);
	return kerf_fail(
		&c->call->err, ENOENT,
		"no run has a figure, counter, span or numeric variable called '%.200s'%s%s",
		asked->text,
		selection_is_empty(&c->call->query.selection) ? "" : " in the selection",
		buffer_string(&hint));
}

static int complete_rows(struct contest *c)
{
	struct kerf_err *err = &c->call->err;
	if (!c->names_are_known && *c->why_no_names.message)
		return kerf_fail(err, EINVAL, "%s", c->why_no_names.message);
	for (size_t i = 0; i < c->request->asked_count; i++)
		TRY(contest_asked(c, &c->request->asked[i]) ? mark_asked(c, &c->request->asked[i])
							    : refuse_asked(c, i));
	if (!c->comparison.count)
		return kerf_fail(
			err, ENOENT,
			"there is nothing to compare: %s; nor is there a span or a numeric variable%s",
			c->why_no_process.message,
			selection_is_empty(&c->call->query.selection) ? "" : " in the selection");
	for (size_t i = 0; i < c->comparison.count; i++)
		fill_row(c, c->comparison.rows[i]);
	return 0;
}

static void note_lines(struct buffer *lines)
{
	for (const char *at = buffer_string(lines), *end; (end = strchr(at, '\n')); at = end + 1)
		terminal_note("%.*s", (int)(end - at), at);
}

static int hold(struct contest *c)
{
	TRY(open_sides(c));
	TRY(read_runs(c));
	TRY(complete_rows(c));
	TRY(comparison_judge(&c->comparison, &c->call->err));
	TRY(verdicts_check(c));
	int status = verdicts_judge(c);
	TRY(status);
	conditions_warn(c);
	TRY(buffer_check(&c->warnings, &c->call->err));
	TRY(c->request->makes_page ? paper_write(c) : sheet_print(c));
	note_lines(&c->warnings);
	note_lines(&c->gate_lines);
	return status;
}

int contest_run(struct contest *c)
{
	int status = hold(c);
	for (size_t run = 0; c->entries && run < comparison_runs(&c->comparison); run++)
		c->call->input.damaged |= c->entries[run].is_damaged;
	for (int side = BASE; side <= NEW; side++) {
		c->call->input.damaged |= c->inputs[side].damaged;
		input_close(&c->inputs[side]);
	}
	comparison_free(&c->comparison);
	conditions_free(c->conditions);
	population_free(c->population);
	functions_free(c->functions);
	buffer_free(&c->warnings);
	buffer_free(&c->gate_lines);
	return status;
}
