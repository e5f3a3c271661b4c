#include "analyze/commands/curves.h"

#include <math.h>

#include "format/text.h"

/* A figure without --every is plotted at about so many intervals. */
#define USUAL_INTERVALS 60

void curves_free(struct curves *c)
{
	questions_free(&c->questions);
	free(c->list);
	slots_free(&c->by_group);
}

static uint64_t curve_hash(size_t question, uint32_t group)
{
	return hash_word(0, (uint64_t)question << 32 | group);
}

static struct curve *find_curve(const struct curves *c, size_t question, uint32_t group)
{
	const struct slot *slot = slots_find(&c->by_group, curve_hash(question, group));
	return slot ? &c->list[slot->number - 1] : NULL;
}

static int add_curve(struct curves *c, const struct answer *row)
{
	struct call *call = c->call;
	const struct formula *formula = c->questions.formulas[row->question];
	const char *text = c->questions.texts[row->question];
	AUTO(buffer_free) struct buffer label = { 0 };
	text_escape_string(&label, text);
	rows_describe_keys(call, row->group, &label);
	struct curve curve = {
		.question = row->question,
		.group = row->group,
		.place = c->count,
		.label = arena_text(&call->query.arena, label.data, label.len),
		.is_apart = !call->query.every_ns && !formula->measure->change &&
			    !call->query.measures[formula->measure->index].is_level,
		.weight = -INFINITY,
	};
	if (!curve.label || label.failed || !ARRAY_RESERVE(c->list, c->capacity, c->count + 1) ||
	    !slots_add_number(&c->by_group, curve_hash(row->question, row->group), c->count + 1))
		return kerf_no_memory(&call->err);
	c->list[c->count++] = curve;
	return 0;
}

static int row_value(const struct curves *c, const struct answer *row, struct kerf_value *ret)
{
	return answer_course(&c->call->query, c->questions.formulas[row->question], row, ret,
			     &c->call->err);
}

/* counts has, for each curve, how many intervals its mean and its squares so far rest on. */
static int weigh(struct curves *c, const struct answer *row, size_t *counts)
{
	const struct query *query = &c->call->query;
	const struct formula *formula = c->questions.formulas[row->question];
	struct curve *curve = find_curve(c, row->question, row->group);
	if (!query->every_ns) {
		const struct tally *tally =
			measure_find(&query->measures[formula->measure->index], row->group, 0);
		struct kerf_value stddev = summary_stddev(&tally->summary);
		curve->weight = tally->summary.count ? (double)value_real(&tally->summary.max) : 0;
		curve->mean = (double)tally->summary.mean;
		curve->stddev = stddev.kind == KERF_ABSENT ? 0 : (double)value_real(&stddev);
		return 0;
	}

	struct kerf_value value;
	TRY(row_value(c, row, &value));
	if (value.kind == KERF_ABSENT)
		return 0;
	double number = (double)value_real(&value), step = number - curve->mean,
	       count = (double)++counts[curve->place];
	double squares = curve->stddev * curve->stddev * MAX(count - 2, 0) +
			 step * step * (count - 1) / count;
	curve->weight = MAX(curve->weight, number);
	curve->mean += step / count;
	curve->stddev = sqrt(squares / MAX(count - 1, 1));
	return 0;
}

static int choose_interval(struct curves *c)
{
	struct call *call = c->call;
	const struct selection *s = &call->query.selection;
	int64_t longest_ns = 1;
	for (size_t i = 0; i < call->input.count; i++) {
		struct trace *trace = &call->input.traces[i];
		int64_t from_ns = 0, to_ns = INT64_MAX;
		TRY(replay_survey(&call->input, trace, &call->err));
		TRY(moment_resolve(&s->from, &trace->wall, trace->end_ns, &from_ns, &call->err));
		TRY(moment_resolve(&s->to, &trace->wall, trace->end_ns, &to_ns, &call->err));
		longest_ns = MAX(longest_ns, MIN(to_ns, trace->end_ns) - from_ns);
	}
	call->query.every_ns =
		(int64_t)units_round_step(MAX((long double)longest_ns / USUAL_INTERVALS, 1), "ns");
	return 0;
}

static int compare_rows(const void *a, const void *b, void *grouping)
{
	const struct answer *x = a, *y = b;
	return COMPARE(x->question, y->question) ?: grouping_compare(grouping, x->group, y->group);
}

int curves_find(struct curves *c)
{
	struct call *call = c->call;
	const struct answers *answers = &c->questions.answers;
	TRY(call->query.every_ns ? 0 : input_keep(&call->input, &call->err));
	for (int i = 0; i < call->argument_count; i++) {
		TRY(questions_add(call, &c->questions, call->arguments[i], false));
		if (c->questions.formulas[i]->kind != FORMULA_MEASURE && !call->query.every_ns)
			TRY(choose_interval(c));
	}
	TRY(rows_check_wall(call));
	TRY(questions_answer(call, &c->questions));
	questions_note_estimates(call, &c->questions);
	if (call->table.column_count)
		return 0;

	AUTO_FREE struct answer *sorted = calloc(answers->count + 1, sizeof(*sorted));
	AUTO_FREE size_t *counts = calloc(answers->count + 1, sizeof(*counts));
	if (!sorted || !counts)
		return kerf_no_memory(&call->err);
	for (size_t i = 0; i < answers->count; i++)
		sorted[i] = answers->rows[i];
	qsort_r(sorted, answers->count, sizeof(*sorted), compare_rows, &call->query.grouping);
	for (size_t i = 0; i < answers->count; i++) {
		if (!find_curve(c, sorted[i].question, sorted[i].group))
			TRY(add_curve(c, &sorted[i]));
		TRY(weigh(c, &sorted[i], counts));
	}
	for (size_t i = 0; i < c->count; i++)
		c->list[i].lost =
			answer_lost(&call->query, c->questions.formulas[c->list[i].question], NULL);
	return c->count ? 0 : kerf_fail(&call->err, ENOENT, "the selection keeps nothing to plot");
}

static int hand_over(struct curves *c, struct stroke stroke)
{
	if (!stroke.curve || stroke.value.kind == KERF_ABSENT)
		return 0;
	if (c->deviation)
		stroke.value = value_float(
			stroke.curve->stddev > 0
				? ((double)value_real(&stroke.value) - stroke.curve->mean) /
					  stroke.curve->stddev
				: 0);
	return c->receive(c->context, &stroke);
}

/* Without --every each question is one measure, so they are numbered alike. */
static int observe(void *context, struct measure *m, struct tally *tally UNUSED,
		   const struct point *point)
{
	int64_t time_ns = point->subject->time_ns;
	return hand_over(context,
			 (struct stroke){ find_curve(context, m->spec->index, point->group),
					  time_ns, m->spec->change ? point->since_ns : time_ns,
					  time_ns, point->value, false, point->trail });
}

static void observe_level(void *context, struct measure *m, const struct trail *trail,
			  int64_t from_ns, int64_t to_ns)
{
	struct curves *c = context;
	struct stroke stroke = { find_curve(c, m->spec->index, trail->group),
				 from_ns,
				 from_ns,
				 to_ns,
				 value_float(trail->level),
				 true,
				 trail };
	c->result = MIN(c->result, hand_over(c, stroke));
}

int curves_trace(struct curves *c, int (*receive)(void *context, const struct stroke *stroke),
		 void *context)
{
	struct query *query = &c->call->query;
	c->receive = receive;
	c->context = context;
	if (!query->every_ns) {
		query->observe = observe;
		query->observe_level = observe_level;
		query->context = c;
		TRY(query_run(query, &c->call->input, &c->call->err));
		return c->result;
	}
	for (size_t i = 0; i < c->questions.answers.count; i++) {
		const struct answer *row = &c->questions.answers.rows[i];
		int64_t time_ns = answer_time(query, row);
		struct stroke stroke = { .curve = find_curve(c, row->question, row->group),
					 .time_ns = time_ns,
					 .from_ns = time_ns,
					 .to_ns = query_interval_end(query, row->interval) };
		TRY(row_value(c, row, &stroke.value));
		TRY(hand_over(c, stroke));
	}
	return 0;
}
