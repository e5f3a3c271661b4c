/* Two recordings over each other, by the time of day. */
#include <stdio.h>

#include "analyze/commands/compare/wording.h"
#include "analyze/commands/picture.h"
#include "analyze/commands/questions.h"
#include "format/text.h"

#define DAY_NS (86400 * NS_PER_S)
#define USUAL_INTERVALS 100

struct day {
	struct input input;
	struct call part;
	struct questions questions;
	int64_t first_ns, last_ns; /* of what is selected, as the local zone counts */
	int64_t midnight_ns;	   /* the one that is laid on the other side's */
};

struct spot {
	int64_t interval;
	uint32_t question, scope;
	int side;
	double value;
	struct lost lost;
};

struct aligning {
	struct call *call;
	const struct request *request;
	struct day days[2];
	int64_t every_ns;
	struct lexicon scopes;
	struct spot *spots;
	size_t count, capacity;
};

static void aligning_free(struct aligning *a)
{
	for (int side = BASE; side <= NEW; side++) {
		a->call->input.damaged |=
			a->days[side].input.damaged || a->days[side].part.input.damaged;
		questions_free(&a->days[side].questions);
		call_close_part(&a->days[side].part);
		input_close(&a->days[side].input);
	}
	lexicon_free(&a->scopes);
	free(a->spots);
}

static int survey_day(struct call *call, const char *path, struct day *day)
{
	const struct selection *s = &call->query.selection;
	TRY(input_open(&day->input, path, call->input.voice, &call->err));
	TRY(call_spare_input(call, &day->input));
	TRY(input_keep(&day->input, &call->err));
	day->first_ns = INT64_MAX;
	for (struct trace *trace = day->input.traces; trace < day->input.traces + day->input.count;
	     trace++) {
		int64_t from_ns = 0, to_ns = INT64_MAX;
		TRY(replay_survey(&day->input, trace, &call->err));
		if (!trace->wall.count)
			return kerf_fail(&call->err, EINVAL, "--align: %s has no wall time",
					 trace->name);
		TRY(moment_resolve(&s->from, &trace->wall, trace->end_ns, &from_ns, &call->err));
		TRY(moment_resolve(&s->to, &trace->wall, trace->end_ns, &to_ns, &call->err));
		int64_t start_ns = wall_local_ns(&trace->wall, 0);
		int64_t slip_ns =
			wall_local_ns(&trace->wall, trace->end_ns) - trace->end_ns - start_ns;
		if (llabs(slip_ns) > NS_PER_S)
			terminal_note(
				"%s: the local clock moves by %s on the way; it is laid out by the clock of its start",
				trace->name, units_show(slip_ns, "ns").text);
		if ((from_ns = MAX(from_ns, 0)) > (to_ns = MIN(to_ns, trace->end_ns)))
			continue;
		day->first_ns = MIN(day->first_ns, start_ns + from_ns);
		day->last_ns = MAX(day->last_ns, start_ns + to_ns);
	}
	if (day->first_ns > day->last_ns)
		return kerf_fail(&call->err, ERANGE, "%s has nothing between --from and --to",
				 path);
	day->midnight_ns = day->first_ns - day->first_ns % DAY_NS;
	return 0;
}

static int64_t from_of(const struct day *day)
{
	return day->first_ns - day->midnight_ns;
}

static int64_t to_of(const struct day *day)
{
	return day->last_ns - day->midnight_ns;
}

/* A night that starts at 23:50 goes with one that starts at 00:10. */
static void lay_over(struct aligning *a)
{
	const struct day *base = &a->days[BASE];
	struct day *new = &a->days[NEW];
	int64_t own_ns = new->midnight_ns, best_ns = own_ns, most_ns = INT64_MIN;
	static const int shifts[] = { 0, -1, 1 };
	for (size_t i = 0; i < COUNT_OF(shifts); i++) {
		new->midnight_ns = own_ns + shifts[i] * DAY_NS;
		int64_t overlap_ns =
			MIN(to_of(base), to_of(new)) - MAX(from_of(base), from_of(new));
		best_ns = overlap_ns > most_ns ? new->midnight_ns : best_ns;
		most_ns = MAX(most_ns, overlap_ns);
	}
	new->midnight_ns = best_ns;
	if (most_ns < 0)
		terminal_note("the two have no time of day in common");
	int64_t longest_ns = MAX(to_of(base) - from_of(base), to_of(new) - from_of(new));
	a->every_ns = a->call->query.every_ns
			      ?: (int64_t)units_round_step(
					 MAX((long double)longest_ns / USUAL_INTERVALS, 1), "ns");
}

static int add_spot(struct aligning *a, int side, const struct answer *row)
{
	struct call *part = &a->days[side].part;
	const struct formula *formula = a->days[side].questions.formulas[row->question];
	AUTO(buffer_free) struct buffer keys = { 0 };
	struct kerf_value value;
	TRY(answer_course(&part->query, formula, row, &value, &part->err));
	if (value.kind == KERF_ABSENT)
		return 0;
	rows_describe_keys(part, row->group, &keys);
	const char *scope = keys.len ? buffer_string(&keys) + 1 : WHOLE_RUN;
	struct spot spot = { row->interval,
			     (uint32_t)row->question,
			     keys.failed ? 0 : lexicon_number(&a->scopes, scope, strlen(scope)),
			     side,
			     (double)value_real(&value),
			     answer_lost(&part->query, formula, row) };
	if (!spot.scope || !ARRAY_RESERVE(a->spots, a->capacity, a->count + 1))
		return kerf_no_memory(&part->err);
	a->spots[a->count++] = spot;
	return 0;
}

static int read_day(struct aligning *a, int side)
{
	struct day *day = &a->days[side];
	struct query *query = &day->part.query;
	TRY(call_open_part(a->call, &day->input, 0, day->input.count, NULL, true, &day->part));
	int64_t *origins_ns = ARENA_ARRAY(&query->arena, int64_t, day->input.count);
	if (!origins_ns)
		return kerf_no_memory(&day->part.err);
	for (size_t i = 0; i < day->input.count; i++)
		origins_ns[i] = day->midnight_ns - wall_local_ns(&day->input.traces[i].wall, 0);
	query->origins_ns = origins_ns;
	query->every_ns = a->every_ns;
	query->grouping.blurs = true;

	for (size_t i = 0; i < a->request->asked_count; i++)
		TRY(questions_add(&day->part, &day->questions, a->request->asked[i].text, false));
	TRY(questions_answer(&day->part, &day->questions));
	questions_note_estimates(&day->part, &day->questions);
	for (size_t i = 0; i < day->questions.answers.count; i++)
		TRY(add_spot(a, side, &day->questions.answers.rows[i]));
	return 0;
}

static int compare_places(const struct spot *x, const struct spot *y)
{
	return COMPARE(x->interval, y->interval) ?: COMPARE(x->question, y->question) ?: COMPARE(x->scope, y->scope);
}

static int compare_spots(const void *a, const void *b)
{
	return compare_places(a, b)
		       ?: COMPARE(((const struct spot *)a)->side, ((const struct spot *)b)->side);
}

static int print_rows(struct aligning *a)
{
	static const char *const keys[] = { "time_ns", "time_of_day", "metric", "scope", "base",
					    "new",     "change",      "unit",	"lost" };
	struct table *table = &a->call->table;
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		table_column(table, keys[i], NULL, 0);
	for (const struct spot *spot = a->spots, *end = spot + a->count, *next = spot; spot < end;
	     spot = next) {
		double values[2] = { NAN, NAN };
		struct lost lost = { 0 };
		for (; next < end && !compare_places(spot, next); next++) {
			values[next->side] = next->value;
			lost_join(&lost, next->lost);
		}
		char clock[32];
		int64_t time_ns = spot->interval * a->every_ns,
			of_day_ns = (time_ns % DAY_NS + DAY_NS) % DAY_NS;
		int seconds = (int)(of_day_ns / NS_PER_S);
		snprintf(clock, sizeof(clock), "%02d:%02d:%02d.%09d", seconds / 3600,
			 seconds / 60 % 60, seconds % 60, (int)(of_day_ns % NS_PER_S));
		table_put(table, value_signed(time_ns), NULL);
		table_put(table,
			  value_text(clock,
				     a->every_ns % NS_PER_S ? strlen(clock) : strlen("03:12:45")),
			  NULL);
		table_put(table, value_string(a->request->asked[spot->question].text), NULL);
		table_put(table, a->scopes.texts[spot->scope], NULL);
		const double reals[] = { values[BASE], values[NEW],
					 values[NEW] == values[BASE]
						 ? 0
						 : (values[NEW] - values[BASE]) /
							   fabs(values[BASE]) };
		for (size_t i = 0; i < COUNT_OF(reals); i++)
			table_put(table, wording_value(reals[i]), NULL);
		table_put(table, value_string(a->days[BASE].questions.units[spot->question]), NULL);
		rows_put_lost(table, lost);
	}
	return table_finish(table, &a->call->err);
}

static bool is_of(const struct spot *spot, const struct spot *first)
{
	return spot->question == first->question && spot->scope == first->scope;
}

static int draw_series(struct aligning *a, struct chart *chart, const struct spot *first, int side)
{
	AUTO(buffer_free) struct buffer label = { 0 };
	const struct trace *trace = a->days[side].input.traces;
	const struct spot *end = a->spots + a->count, *last = NULL;
	struct lost lost = answer_lost(&a->days[side].part.query,
				       a->days[side].questions.formulas[first->question], NULL);
	text_escape_string(&label, a->request->asked[first->question].text);
	if (a->call->query.grouping.key_count)
		buffer_printf(&label, " %s", a->scopes.texts[first->scope].text);
	buffer_printf(&label, ", %s (%.10s)", side_names[side], wall_show(&trace->wall, 0).text);
	if (lost_any(lost))
		buffer_printf(&label, "  (%s lost)", rows_lost_events(lost).text);
	struct chart_series *series =
		chart_add(chart, buffer_string(&label),
			  a->days[side].questions.units[first->question], &a->call->query.arena);
	if (!series)
		return kerf_no_memory(&a->call->err);
	for (const struct spot *spot = a->spots; spot < end; spot++) {
		int64_t from_ns = spot->interval * a->every_ns;
		if (!is_of(spot, first) || spot->side != side)
			continue;
		if (last && last->interval + 1 == spot->interval)
			chart_mark(chart, series, from_ns, from_ns, last->value);
		chart_mark(chart, series, from_ns, from_ns + a->every_ns, spot->value);
		last = spot;
	}
	return 0;
}

/* The measures take turns at the places, each with its largest group that has none yet. */
static size_t choose(const struct aligning *a, const struct spot **chosen, size_t most,
		     bool *ret_has_more)
{
	size_t count = 0;
	for (size_t turn = 0; turn < a->request->asked_count * (most + 1); turn++) {
		const struct spot *best = NULL;
		for (const struct spot *spot = a->spots; spot < a->spots + a->count; spot++) {
			bool is_free = spot->question == turn % a->request->asked_count;
			for (size_t i = 0; is_free && i < count; i++)
				is_free = !is_of(spot, chosen[i]);
			best = is_free && (!best || spot->value > best->value) ? spot : best;
		}
		if ((*ret_has_more = best && count == most))
			break;
		if (best)
			chosen[count++] = best;
	}
	return count;
}

static int draw(struct aligning *a, const char *picture)
{
	AUTO(buffer_free) struct buffer footnote = { 0 };
	const struct wall *own = &a->days[BASE].input.traces->wall;
	struct wall_pair midnight = { 0, wall_at(own, 0) - wall_local_ns(own, 0) +
						 a->days[BASE].midnight_ns };
	const struct spot *chosen[CHART_MAX_SERIES / 2];
	bool has_more = false;
	size_t count = choose(a, chosen, COUNT_OF(chosen), &has_more);
	buffer_printf(&footnote, "Each value is for an interval of %s.%s",
		      units_show(a->every_ns, "ns").text,
		      has_more ? " Series with smaller values are left out." : "");
	struct chart chart = {
		.title = "By time of day",
		.footnote = buffer_string(&footnote),
		.from_ns = a->spots[0].interval * a->every_ns,
		.to_ns = (a->spots[a->count - 1].interval + 1) * a->every_ns,
		.wall = &(struct wall){ &midnight, 1, 1 },
		.width = picture_chart_width(picture),
	};
	for (size_t i = 0; i < 2 * count; i++)
		TRY(draw_series(a, &chart, chosen[i / 2], (int)(i % 2)));
	return picture_show_chart(a->call, picture, &chart);
}

int align_run(struct call *call, const struct request *request, const char *picture)
{
	AUTO(aligning_free) struct aligning a = { .call = call, .request = request };
	for (int side = BASE; side <= NEW; side++)
		TRY(survey_day(call, call->arguments[side], &a.days[side]));
	lay_over(&a);
	for (int side = BASE; side <= NEW; side++) {
		int r = read_day(&a, side);
		if (r < 0)
			return kerf_fail(&call->err, -r, "%s: %s", call->arguments[side],
					 a.days[side].part.err.message);
	}
	if (!a.count)
		return kerf_fail(&call->err, ENOENT, "the selection keeps nothing to plot");
	qsort(a.spots, a.count, sizeof(*a.spots), compare_spots);
	return call->table.format == TABLE_TEXT ? draw(&a, picture) : print_rows(&a);
}
