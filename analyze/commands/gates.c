#include "analyze/commands/gates.h"

#define MAX_NOTES 5

struct judging {
	struct call *call;
	const struct gate *gate;
	const char *unit;
	size_t failed, doubtful, judged;
};

static void say(const struct judging *j, const struct answer *row, const char *verdict,
		const struct kerf_value *value, struct lost lost)
{
	AUTO(buffer_free) struct buffer text = { 0 };
	render_readable(&text, value, j->unit);
	if (j->call->query.grouping.key_count)
		buffer_text(&text, " for");
	rows_describe_keys(j->call, row->group, &text);
	rows_describe_interval(j->call, row, &text);
	if (lost_any(lost))
		buffer_printf(&text, ", and %s events are lost", rows_lost_text(lost).text);
	terminal_note("gate '%s' %s: it is %s", j->gate->text, verdict, buffer_string(&text));
}

/* A gate on the losses themselves is spoiled only by those of unknown size. */
static bool spoils(struct lost lost, const struct gate *gate)
{
	bool on_losses =
		gate->formula->kind == FORMULA_FIGURE && gate->formula->figure == FIGURE_LOST;
	return lost.more || (lost.count && !on_losses);
}

static int judge_row(struct judging *j, const struct answer *row)
{
	const struct query *query = &j->call->query;
	const struct gate *gate = j->gate;
	struct kerf_value value, limit;
	TRY(answer_value(query, gate->formula, row, &value, &j->call->err));
	TRY(answer_value(query, gate->limit, row, &limit, &j->call->err));

	struct formula both = { .kind = FORMULA_OPERATION,
				.left = gate->formula,
				.right = gate->limit };
	struct lost lost = answer_lost(query, &both, row);
	bool known = value.kind != KERF_ABSENT && limit.kind != KERF_ABSENT;
	j->judged += known;
	if (known && relation_holds(gate->relation, value_compare(&value, &limit))) {
		if (j->failed++ < MAX_NOTES)
			say(j, row, "failed", &value, lost);
	} else if (spoils(lost, gate) && j->doubtful++ < MAX_NOTES) {
		say(j, row, "cannot be judged", &value, lost);
	}
	return 0;
}

static int judge(struct judging *j)
{
	struct call *call = j->call;
	const struct gate *gate = j->gate;
	const char *limit_unit = formula_unit(&call->query, gate->limit);
	struct place place = { gate->text, gate->text };
	j->unit = formula_unit(&call->query, gate->formula);
	if (j->unit && limit_unit && strncmp(j->unit, limit_unit, strlen(limit_unit)) != 0)
		return place_fail(place, &call->err, "this gate compares %s with %s", j->unit,
				  limit_unit);

	if (!j->unit && limit_unit && !strcmp(limit_unit, "ns"))
		terminal_note("%s is compared with a time, and so is taken to be in ns",
			      gate->subject);

	AUTO(answers_free) struct answers answers = { 0 };
	TRY(answers_list(&call->query, &gate->formula, 1, &answers, &call->err));
	for (size_t i = 0; i < answers.count; i++)
		TRY(judge_row(j, &answers.rows[i]));
	if (j->failed > MAX_NOTES)
		terminal_note("gate '%s' failed in %zu more rows", gate->text,
			      j->failed - MAX_NOTES);

	/* What is lost may be all that a group or an interval would have had. */
	struct lost lost = answer_lost(&call->query, gate->formula, NULL);
	if (!j->failed && !j->doubtful && spoils(lost, gate)) {
		j->doubtful++;
		terminal_note("gate '%s' cannot be judged: %s events are lost", gate->text,
			      rows_lost_text(lost).text);
	}
	return j->judged || j->doubtful
		       ? 0
		       : place_fail(place, &call->err, "this gate has no value to judge");
}

int gates_judge(struct call *call, const struct gate *gates, size_t count)
{
	int status = 0;
	for (size_t i = 0; i < count; i++) {
		struct judging j = { .call = call, .gate = &gates[i] };
		TRY(judge(&j));
		status = exit_first(status, j.failed	 ? EXIT_FAILED
					    : j.doubtful ? EXIT_UNJUDGED
							 : 0);
	}
	return status;
}
