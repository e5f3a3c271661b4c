#include "analyze/commands/questions.h"

int questions_add(struct call *call, struct questions *questions, const char *text,
		  bool percentiles)
{
	struct formula *formula;
	const char *suffix = strrchr(text, '.');
	if (suffix && !strcmp(suffix, ".kerf") && access(text, F_OK) == 0)
		return kerf_fail(
			&call->err, EINVAL,
			"%s is a file and no measure; for several traces, name their folder", text);
	TRY(parse_formula(&call->query.selection.syntax, text, &formula, &call->err));
	if (formula->kind == FORMULA_MEASURE)
		formula->measure->needs_percentiles = percentiles;
	questions->texts[questions->count] = text;
	questions->formulas[questions->count++] = formula;
	return 0;
}

int questions_answer(struct call *call, struct questions *questions)
{
	struct query *query = &call->query;
	TRY(query_run(query, &call->input, &call->err));
	TRY(query_diagnose(query, &call->err));
	return questions_list(call, questions);
}

int questions_list(struct call *call, struct questions *questions)
{
	struct query *query = &call->query;
	questions->answers.count = 0;
	for (size_t i = 0; i < questions->count; i++)
		questions->units[i] = formula_unit(query, questions->formulas[i]);
	return answers_list(query, questions->formulas, questions->count, &questions->answers,
			    &call->err);
}

void questions_note_estimates(const struct call *call, const struct questions *questions)
{
	for (size_t i = 0; i < questions->count; i++) {
		struct counter_caveats caveats =
			answer_caveats(&call->query, questions->formulas[i], NULL);
		if (caveats.is_estimate)
			terminal_note(
				"%s is an estimate: a counter ran for only a part of the time",
				questions->texts[i]);
		if (caveats.is_user_only)
			terminal_note("%s counts in user mode only", questions->texts[i]);
	}
}
