#include "analyze/query/answer.h"

#include <stdio.h>
#include <stdlib.h>

static const struct measure *measure_of(const struct query *q, const struct formula *formula)
{
	return &q->measures[formula->measure->index];
}

void answers_free(struct answers *answers)
{
	free(answers->rows);
}

static int add_row(struct answers *answers, struct answer row, struct kerf_err *err)
{
	if (answers->count == 4 * (size_t)QUERY_MAX_TALLIES)
		return kerf_fail(
			err, E2BIG,
			"the answer has more than %u rows; use a longer --every, or fewer groups",
			QUERY_MAX_TALLIES);
	if (!ARRAY_RESERVE(answers->rows, answers->capacity, answers->count + 1))
		return kerf_no_memory(err);
	answers->rows[answers->count++] = row;
	return 0;
}

/* The part of a trace that the selection covers. */
static struct window covered(const struct query *q, size_t trace)
{
	return (struct window){ MAX(q->windows[trace].from_ns, 0),
				MIN(q->windows[trace].to_ns, q->input->traces[trace].end_ns),
				q->windows[trace].origin_ns };
}

/* How much later an interval lies in a trace than the query's own origin has it. */
static int64_t lag_ns(const struct query *q, const struct window *window)
{
	return window->origin_ns - q->origin_ns;
}

static int add_every_interval(const struct query *q, struct answer row, struct answers *answers,
			      struct kerf_err *err)
{
	int64_t first = INT64_MAX, last = INT64_MIN;
	for (size_t i = 0; i < q->input->count; i++) {
		struct window window = covered(q, i);
		if (window.from_ns < window.to_ns || !q->every_ns) {
			first = MIN(first, query_interval(q, window.from_ns - lag_ns(q, &window)));
			last = MAX(last, query_interval(q, window.to_ns - 1 - lag_ns(q, &window)));
		}
	}
	last = MIN(last, q->end_interval - 1);
	for (row.interval = MAX(first, q->first_interval); row.interval <= last; row.interval++)
		TRY(add_row(answers, row, err));
	return 0;
}

static bool has_zeros(const struct formula *f)
{
	if (f->kind == FORMULA_OPERATION)
		return has_zeros(f->left) && has_zeros(f->right);
	return f->kind == FORMULA_NUMBER || f->measure->needs_no_values;
}

/* seen has a mark for each group that the question has rows for. */
static int add_tallied(const struct query *q, const struct formula *f, size_t question, bool *seen,
		       struct answers *answers, struct kerf_err *err)
{
	if (f->kind == FORMULA_OPERATION) {
		TRY(add_tallied(q, f->left, question, seen, answers, err));
		return add_tallied(q, f->right, question, seen, answers, err);
	}
	for (const struct tally *t = f->measure ? measure_of(q, f)->tallies : NULL; t;
	     t = t->next) {
		seen[t->group] = true;
		if (t->interval < q->end_interval)
			TRY(add_row(answers, (struct answer){ question, t->group, t->interval },
				    err));
	}
	return 0;
}

static int add_question(const struct query *q, const struct formula *f, size_t question,
			struct answers *answers, struct kerf_err *err)
{
	bool *seen = calloc(q->grouping.count + 1, sizeof(*seen));
	if (!seen)
		return kerf_no_memory(err);
	int r = add_tallied(q, f, question, seen, answers, err);
	for (uint32_t group = 0; r == 0 && has_zeros(f) && group <= q->grouping.count; group++)
		if (seen[group] || !q->grouping.key_count)
			r = add_every_interval(q, (struct answer){ question, group, 0 }, answers,
					       err);
	free(seen);
	return r;
}

static int compare_rows(const void *a, const void *b, void *grouping)
{
	const struct answer *x = a, *y = b;
	return COMPARE(x->interval, y->interval) ?: COMPARE(x->question, y->question) ?: grouping_compare(grouping, x->group, y->group);
}

int answers_list(const struct query *q, struct formula *const *formulas, size_t count,
		 struct answers *ret, struct kerf_err *err)
{
	void *grouping = (void *)&q->grouping;
	for (size_t i = 0; i < count; i++)
		TRY(add_question(q, formulas[i], i, ret, err));
	if (!ret->count)
		return 0;

	size_t kept = 1;
	qsort_r(ret->rows, ret->count, sizeof(*ret->rows), compare_rows, grouping);
	for (size_t i = 1; i < ret->count; i++)
		if (compare_rows(&ret->rows[kept - 1], &ret->rows[i], grouping))
			ret->rows[kept++] = ret->rows[i];
	ret->count = kept;
	return 0;
}

static const struct kerf_value *key_of(const struct query *q, const struct answer *row,
				       enum meaning meaning)
{
	const struct names *names = &q->selection.syntax.names;
	int key = grouping_key(&q->grouping, names, meaning);
	return key < 0 || names->list[q->grouping.names[key]].seen
		       ? NULL
		       : &q->grouping.groups[row->group][key];
}

/* Narrows a trace's window to a row. False if the row is about other traces. */
static bool narrow(const struct query *q, const struct answer *row, size_t trace,
		   struct window *window)
{
	const struct kerf_value *file = key_of(q, row, MEANS_FILE);
	if (q->every_ns) {
		window->from_ns = MAX(window->from_ns, answer_time(q, row) + lag_ns(q, window));
		window->to_ns = MIN(window->to_ns, MIN(query_interval_end(q, row->interval),
						       INT64_MAX - MAX(lag_ns(q, window), 0)) +
							   lag_ns(q, window));
	}
	return !file || value_is_text(file, q->input->traces[trace].path);
}

/* A variable or a depth may still be wrong long after a loss. */
static bool rests_on_state(const struct measure *m)
{
	const struct pair_spec *pair = m->spec->pair;
	return m->from_variables || m->spec->kind == MEASURE_DEPTH ||
	       (pair && pair->has_path && path_has_inner_path(&pair->path));
}

static void add_sources(const struct query *q, const struct formula *f, struct sources *all,
			struct sources *lasting)
{
	if (f->kind == FORMULA_OPERATION) {
		add_sources(q, f->left, all, lasting);
		add_sources(q, f->right, all, lasting);
	} else if (f->measure) {
		sources_join(all, &measure_of(q, f)->sources);
		if (rests_on_state(measure_of(q, f)))
			sources_join(lasting, &measure_of(q, f)->sources);
	}
}

struct lost answer_lost(const struct query *q, const struct formula *f, const struct answer *row)
{
	const struct kerf_value *key = row ? key_of(q, row, MEANS_PID) : NULL;
	int32_t pid = key ? (int32_t)value_integer(key, KERF_UNKNOWN) : KERF_UNKNOWN;
	struct sources sources = q->selection.during ? q->selection.during->sources
						     : (struct sources){ 0 },
		       lasting = { 0 };
	struct lost lost = { 0 };
	add_sources(q, f, &sources, &lasting);
	for (size_t i = 0; i < q->input->count; i++) {
		const struct losses *losses = &q->input->traces[i].losses;
		struct window window = q->windows[i];
		if (!losses->count || (row && !narrow(q, row, i, &window)))
			continue;
		losses_sum(losses, &sources, pid, window.from_ns, window.to_ns, &lost);
		if (lasting.count || lasting.all)
			losses_sum_before(losses, &lasting, pid, window.from_ns, &lost);
	}
	return lost;
}

struct kerf_value tally_figure(const struct measure *m, const struct tally *tally,
			       enum figure figure)
{
	const struct summary *s = tally ? &tally->summary : NULL;
	if (figure == FIGURE_COUNT)
		return value_unsigned(s ? s->count : 0);
	if (figure == FIGURE_UNMATCHED_BEGIN || figure == FIGURE_UNMATCHED_END)
		return value_unsigned(s ? tally->unmatched[figure == FIGURE_UNMATCHED_END] : 0);
	if (figure == FIGURE_TIME_MEAN)
		return s && m->is_level && tally->held_ns > 0
			       ? number_from(tally->weighted / tally->held_ns)
			       : VALUE_ABSENT;
	if (!s || !s->count)
		return VALUE_ABSENT;

	switch (figure) {
	case FIGURE_MIN:
		return s->min;
	case FIGURE_MAX:
		return s->max;
	case FIGURE_MEAN:
		return number_from(s->mean);
	case FIGURE_STDDEV:
		return summary_stddev(s);
	default:
		return number_from((long double)s->integer_sum + s->real_sum);
	}
}

static struct kerf_value count_rate(const struct query *q, const struct tally *tally,
				    const struct answer *row)
{
	long double covered_ns = 0;
	for (size_t i = 0; i < q->input->count; i++) {
		struct window window = covered(q, i);
		if (narrow(q, row, i, &window) && window.from_ns < window.to_ns)
			covered_ns += (long double)(window.to_ns - window.from_ns);
	}
	return covered_ns > 0 ? number_from((long double)(tally ? tally->summary.count : 0) *
					    NS_PER_S / covered_ns)
			      : VALUE_ABSENT;
}

static struct kerf_value operate(char operation, const struct kerf_value *a,
				 const struct kerf_value *b)
{
	if (a->kind == KERF_ABSENT || b->kind == KERF_ABSENT ||
	    (operation == '/' && value_real(b) == 0))
		return VALUE_ABSENT;
	return number_from(formula_operate(operation, value_real(a), value_real(b)));
}

int answer_value(const struct query *q, const struct formula *f, const struct answer *row,
		 struct kerf_value *ret, struct kerf_err *err)
{
	if (f->kind == FORMULA_NUMBER) {
		*ret = f->number;
		return 0;
	}
	if (f->kind == FORMULA_OPERATION) {
		struct kerf_value left = { 0 }, right = { 0 };
		TRY(answer_value(q, f->left, row, &left, err));
		TRY(answer_value(q, f->right, row, &right, err));
		/* A ratio means nothing where its counts are not of the same processes. */
		struct counter_caveats caveats = answer_caveats(q, f, row);
		*ret = caveats.least_uncounted == caveats.most_uncounted
			       ? operate(f->operation, &left, &right)
			       : VALUE_ABSENT;
		return 0;
	}

	const struct measure *m = measure_of(q, f);
	const struct tally *tally = measure_find(m, row->group, row->interval);
	if (f->figure == FIGURE_TIME_MEAN && !m->is_level)
		return place_fail(
			m->spec->place, err,
			"this is no level, so it has no time_mean; variables, gauges and depths are");
	if (f->figure == FIGURE_PERCENTILE && tally && tally->summary.count)
		return summary_percentiles(&tally->summary, &f->share, 1, ret, err);
	if (f->figure == FIGURE_LOST) {
		struct lost lost = answer_lost(q, f, row);
		*ret = lost.more ? VALUE_ABSENT : value_unsigned(lost.count);
	} else {
		*ret = f->figure == FIGURE_COUNT_RATE ? count_rate(q, tally, row)
						      : tally_figure(m, tally, f->figure);
	}
	return 0;
}

int answer_course(const struct query *q, const struct formula *f, const struct answer *row,
		  struct kerf_value *ret, struct kerf_err *err)
{
	struct formula figure = *f;
	if (f->kind == FORMULA_MEASURE && measure_of(q, f)->is_level)
		figure.figure = FIGURE_TIME_MEAN;
	return answer_value(q, &figure, row, ret, err);
}

static const char *join_units(struct query *q, const char *left, char sign, const char *right)
{
	size_t size = strlen(left) + strlen(right) + 2;
	char *unit = arena_take(&q->arena, size);
	if (unit)
		snprintf(unit, size, "%s%c%s", left, sign, right);
	return unit;
}

const char *measure_unit(struct query *q, const struct measure *m)
{
	return m->spec->change == CHANGE_RATE ? join_units(q, m->unit ?: "", '/', "s") : m->unit;
}

const char *formula_unit(struct query *q, const struct formula *f)
{
	if (f->metric || f->kind == FORMULA_NUMBER)
		return f->metric ? f->metric->unit : f->unit;
	if (f->kind != FORMULA_OPERATION) {
		bool counts = f->measure->needs_no_values;
		return f->figure == FIGURE_COUNT_RATE ? "/s"
		       : counts			      ? NULL
						      : measure_unit(q, measure_of(q, f));
	}

	const char *left = formula_unit(q, f->left), *right = formula_unit(q, f->right);
	bool same = left && right && !strcmp(left, right);
	if (f->operation == '/' && right)
		return same ? NULL : join_units(q, left ?: "", '/', right);
	if (!left || !right)
		return left ?: right;
	return f->operation == '*' ? join_units(q, left, '*', right) : same ? left : NULL;
}

bool formula_is_lower_bound(const struct query *q, const struct formula *f)
{
	if (f->kind == FORMULA_OPERATION)
		return formula_is_lower_bound(q, f->left) || formula_is_lower_bound(q, f->right);
	return f->measure && measure_of(q, f)->is_lower_bound;
}

struct counter_caveats answer_caveats(const struct query *q, const struct formula *f,
				      const struct answer *row)
{
	if (f->kind == FORMULA_OPERATION) {
		struct counter_caveats a = answer_caveats(q, f->left, row),
				       b = answer_caveats(q, f->right, row);
		if (!a.has_counters || !b.has_counters)
			return a.has_counters ? a : b;
		return (struct counter_caveats){ true, a.is_estimate || b.is_estimate,
						 a.is_user_only || b.is_user_only,
						 MIN(a.least_uncounted, b.least_uncounted),
						 MAX(a.most_uncounted, b.most_uncounted) };
	}
	if (!f->measure || !f->measure->counter)
		return (struct counter_caveats){ 0 };
	const struct measure *m = measure_of(q, f);
	const struct tally *tally = row ? measure_find(m, row->group, row->interval) : m->tallies;
	while (!row && tally && !tally->is_estimate)
		tally = tally->next;
	uint32_t uncounted = row && tally ? tally->uncounted : 0;
	bool is_user_only =
		m->is_user_only || !strcmp(strrchr(f->measure->counter, ':') ?: "", ":u");
	return (struct counter_caveats){ true, tally && tally->is_estimate, is_user_only, uncounted,
					 uncounted };
}
