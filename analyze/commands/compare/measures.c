/* One run's spans and variables, and the measures that the options name. */
#include "analyze/commands/compare/contest.h"
#include "analyze/commands/compare/population.h"
#include "analyze/commands/questions.h"

#define SPANS "duration(span)"
#define SPAN_SUMS "sum(" SPANS ")"

/* As many measures as one query takes. */
struct lot {
	const char *texts[QUERY_MAX_MEASURES];
	struct kerf_err *whys[QUERY_MAX_MEASURES]; /* each may be NULL; why it has no value */
	size_t count;
	bool of_spans;
};

struct asking {
	struct contest *contest;
	size_t run;
	const struct lot *lot;
	bool is_grouped;
	struct call part;
	struct questions questions;
};

static bool only_counts(const struct formula *f)
{
	return f->kind == FORMULA_FIGURE && f->measure->needs_no_values;
}

static int put_figure(struct asking *a, struct row like, const struct formula *formula,
		      const struct answer *answer)
{
	struct query *query = &a->part.query;
	struct kerf_value value;
	struct row *row;
	like.unit = formula_unit(query, formula);
	like.higher_is_better = formula->metric && formula->metric->higher_is_better;
	like.adds_up = only_counts(formula) || (a->lot->of_spans && formula->figure == FIGURE_SUM);
	TRY(answer_value(query, formula, answer, &value, &a->part.err));
	TRY(contest_put(a->contest, &like, a->run,
			value_is_number(&value) ? (double)value_real(&value) : NAN, &row));
	lost_join(&row->lost, answer_lost(query, formula, answer));
	return 0;
}

static int put_answer(struct asking *a, const struct answer *answer)
{
	AUTO(buffer_free) struct buffer scope = { 0 };
	struct formula formula = *a->questions.formulas[answer->question];
	struct row like = { .kind = a->is_grouped      ? OF_GROUP
				    : a->lot->of_spans ? OF_SPAN
						       : OF_MEASURE,
			    .metric = a->lot->texts[answer->question] };
	int is_known = a->is_grouped ? contest_name_group(a->contest, &a->part, answer->group,
							  &scope, &like.keys)
				     : true;
	if (is_known <= 0)
		return is_known;
	if (like.kind == OF_SPAN)
		render_readable(&scope, a->part.query.grouping.groups[answer->group], NULL);
	like.scope = like.kind == OF_MEASURE ? WHOLE_RUN : buffer_string(&scope);

	if (formula.kind == FORMULA_MEASURE &&
	    (!formula.measure->counter || formula.measure->change == CHANGE_RATE))
		formula.figure = FIGURE_MEAN;
	TRY(put_figure(a, like, &formula, answer));
	like.metric = SPAN_SUMS;
	formula.figure = FIGURE_SUM;
	return a->lot->of_spans ? put_figure(a, like, &formula, answer) : 0;
}

static int answer_lot(struct asking *a)
{
	struct contest *c = a->contest;
	struct call *part = &a->part;
	struct questions *questions = &a->questions;
	bool has_values[QUERY_MAX_MEASURES] = { 0 };
	TRY(contest_open_part(c, a->run, a->lot->of_spans ? "name" : NULL, a->is_grouped, part));
	if (a->is_grouped && a->lot->of_spans && part->query.grouping.key_count == 1)
		return 0;
	for (size_t i = 0; i < a->lot->count; i++)
		TRY(questions_add(part, questions, a->lot->texts[i], false));
	TRY(query_run(&part->query, &part->input, &part->err));

	/* Another run may well have what this one lacks. */
	bool has_names = query_diagnose(&part->query, &c->why_no_names) == 0;
	c->names_are_known |= has_names && (a->is_grouped || !c->call->query.grouping.key_count);
	for (size_t i = 0; i < a->lot->count; i++)
		has_values[i] = formula_diagnose(&part->query, questions->formulas[i],
						 a->lot->whys[i] ?: &(struct kerf_err){ "" }) == 0;
	TRY(answers_list(&part->query, questions->formulas, questions->count, &questions->answers,
			 &part->err));
	for (size_t i = 0; i < questions->answers.count; i++)
		if (has_values[questions->answers.rows[i].question])
			TRY(put_answer(a, &questions->answers.rows[i]));
	return 0;
}

/* For the whole run, and under --by for its groups. It empties the lot. */
static int ask_lot(struct contest *c, size_t run, struct lot *lot)
{
	for (int pass = 0; lot->count && pass <= !!c->call->query.grouping.key_count; pass++) {
		struct asking a = { .contest = c, .run = run, .lot = lot, .is_grouped = pass };
		int r = answer_lot(&a);
		questions_free(&a.questions);
		TRY(contest_close_part(c, run, &a.part, r));
	}
	*lot = (struct lot){ 0 };
	return 0;
}

static bool is_asked(const struct request *request, const char *name)
{
	for (size_t i = 0; i < request->asked_count; i++)
		if (!strcmp(request->asked[i].name, name))
			return true;
	return false;
}

static int ask_variables(struct contest *c, size_t run, struct survey *survey)
{
	struct lot lot = { 0 };
	for (const struct offer *offer = survey->offers; offer < survey->offers + survey->count;
	     offer++) {
		if (offer->kind != OFFER_VARIABLE || !offer->numeric || offer_is_recorders(offer))
			continue;
		AUTO(buffer_free) struct buffer text = { 0 };
		buffer_printf(&text, "%s%s", population_has_metric(c, offer->text) ? "var:" : "",
			      offer->text);
		if (is_asked(c->request, buffer_string(&text)))
			continue;
		if (text.failed ||
		    !(lot.texts[lot.count++] = arena_text(&survey->arena, text.data, text.len)))
			return kerf_no_memory(&c->call->err);
		if (lot.count == QUERY_MAX_MEASURES)
			TRY(ask_lot(c, run, &lot));
	}
	if (survey->is_partial)
		c->inputs[BASE].voice->note(
			"a run has over %d shapes of variables, and the later ones are left out",
			SURVEY_MAX_SHAPES);
	return ask_lot(c, run, &lot);
}

int measures_read(struct contest *c, size_t run)
{
	AUTO(survey_free) struct survey survey = { 0 };
	struct call part;
	struct lot lot = { 0 };
	TRY(contest_close_part(c, run, &part,
			       contest_open_part(c, run, NULL, false, &part)
				       ?: survey_read(&survey, &part.input, &part.err)));

	for (size_t i = 0; i < c->request->asked_count; i++)
		if (!population_has_metric(c, c->request->asked[i].name)) {
			lot.whys[lot.count] = &c->why_not_asked[i];
			lot.texts[lot.count++] = c->request->asked[i].text;
		}
	TRY(ask_lot(c, run, &lot));
	TRY(ask_variables(c, run, &survey));
	TRY(survey.has_stacks ? functions_read(c, run) : 0);
	return survey.has_spans
		       ? ask_lot(c, run, &(struct lot){ { SPANS }, .count = 1, .of_spans = true })
		       : 0;
}
