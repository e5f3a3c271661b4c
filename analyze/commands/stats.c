#include "analyze/commands/gates.h"
#include "analyze/commands/stats_table.h"
#include "analyze/query/live.h"
#include "analyze/query/slowest.h"

#define MAX_SUMMARIZED 100

enum {
	OPT_VALUE = OWN_OPTION,
	OPT_SLOWEST,
	OPT_FAIL_ON
};

struct stats {
	struct call *call;
	struct questions questions;
	struct gate gates[MAX_GIVEN_OPTIONS];
	size_t gate_count;
	struct slowest slowest;
	struct survey survey;
};

static void stats_free(struct stats *s)
{
	questions_free(&s->questions);
	slowest_free(&s->slowest);
	survey_free(&s->survey);
}

/* What stats shows where it is given no measure. */
static int ask_for_summary(struct call *call, struct stats *s)
{
	struct query *query = &call->query;
	size_t left_out = 0;
	TRY(input_keep(&call->input, &call->err));
	TRY(survey_read(&s->survey, &call->input, &call->err));
	for (size_t i = 0; i < s->survey.count; i++) {
		const struct offer *offer = &s->survey.offers[i];
		if (offer->kind != OFFER_VARIABLE || !offer->numeric || offer_is_recorders(offer))
			continue;
		if (s->questions.count == MAX_SUMMARIZED) {
			left_out++;
			continue;
		}
		TRY(questions_add(call, &s->questions, offer->text, true));
	}
	if (left_out)
		terminal_note("%zu more variables are left out; 'kerf list' names them", left_out);
	if (s->survey.has_spans) {
		TRY(questions_add(call, &s->questions, "duration(span)", true));
		TRY(grouping_option(&query->grouping, &query->selection.syntax, "name",
				    &call->err));
	}
	query->is_lenient = true;
	if (s->questions.count)
		return 0;
	return kerf_fail(
		&call->err, ENOENT,
		"the trace has no numeric variables or spans to summarize; name a measure, such as "
		"proc:exit.cpu_ns, from those that 'kerf list' shows");
}

static int ask(struct call *call, struct stats *s)
{
	struct syntax *syntax = &call->query.selection.syntax;
	for (int i = 0; i < call->argument_count; i++)
		TRY(questions_add(call, &s->questions, call->arguments[i],
				  !call_option(call, OPT_SLOWEST)));
	for (size_t i = 0; i < call->given_count; i++) {
		if (call->given[i].option != OPT_FAIL_ON)
			continue;
		struct gate *gate = &s->gates[s->gate_count++];
		TRY(parse_gate(syntax, call->given[i].value, gate, &call->err));
		if (gate->formula->kind == FORMULA_MEASURE)
			return place_fail(
				(struct place){ gate->text, gate->text }, &call->err,
				"a gate needs one figure of this measure, such as max(%.80s)",
				gate->subject);
		if (!call->argument_count) {
			s->questions.texts[s->questions.count] = gate->subject;
			s->questions.formulas[s->questions.count++] = gate->formula;
		}
	}
	return s->questions.count ? 0 : ask_for_summary(call, s);
}

static int check_value_call(struct call *call, const struct questions *questions)
{
	if (questions->count != 1 || call->query.grouping.key_count || call->query.every_ns ||
	    call_option(call, OPT_SLOWEST))
		return kerf_fail(
			&call->err, EINVAL,
			"--value prints one number: give one measure, and no --by, --every or --slowest");
	if (questions->formulas[0]->kind == FORMULA_MEASURE)
		return kerf_fail(&call->err, EINVAL,
				 "--value needs one figure of the measure, such as 'mean(%.200s)'",
				 questions->texts[0]);
	return 0;
}

static int print_value(struct call *call, const struct questions *questions)
{
	AUTO(buffer_free) struct buffer out = { 0 };
	const struct answer row = { 0 };
	struct kerf_value value;
	struct lost lost = answer_lost(&call->query, questions->formulas[0], &row);
	TRY(answer_value(&call->query, questions->formulas[0], &row, &value, &call->err));
	if (value.kind == KERF_ABSENT)
		return kerf_fail(
			&call->err, ENOENT,
			"%.200s has no value: it divides by zero, or rests on too few values",
			questions->texts[0]);
	if (lost_any(lost))
		terminal_note("%s events that this rests on are lost", rows_lost_text(lost).text);
	render_json(&out, &value);
	buffer_byte(&out, '\n');
	return terminal_print(&out, &call->err);
}

static int want_slowest(struct call *call, struct stats *s)
{
	size_t wanted = 0;
	TRY(call_count(call, OPT_SLOWEST, "--slowest", SLOWEST_MAX, &wanted));
	for (size_t i = 0; i < s->questions.count; i++)
		if (s->questions.formulas[i]->kind != FORMULA_MEASURE)
			return kerf_fail(&call->err, EINVAL,
					 "--slowest lists values, and '%.200s' is a single figure",
					 s->questions.texts[i]);
	return slowest_attach(&s->slowest, &call->query, wanted, &call->err);
}

static int print_live(void *context)
{
	struct stats *s = context;
	TRY(questions_list(s->call, &s->questions));
	s->call->table.is_live = true;
	return s->questions.answers.count ? stats_print_table(s->call, &s->questions) : 0;
}

static int run(struct call *call)
{
	AUTO(stats_free) struct stats s = { .call = call };
	bool only_value = call_option(call, OPT_VALUE), slowest = call_option(call, OPT_SLOWEST);
	TRY(call->query.every_ns && !slowest ? rows_check_wall(call) : 0);
	TRY(ask(call, &s));
	if (only_value)
		TRY(check_value_call(call, &s.questions));
	if (slowest)
		TRY(want_slowest(call, &s));

	if (query_may_go_live(&call->query, &call->input) && !slowest && !s.gate_count) {
		call->query.answer_live = print_live;
		call->query.context = &s;
	}
	TRY(questions_answer(call, &s.questions));
	if (!s.questions.answers.count && call->query.is_lenient)
		return kerf_fail(&call->err, ENOENT,
				 "the selection keeps no value of any variable or span");
	if (only_value || slowest)
		questions_note_estimates(call, &s.questions);
	TRY((only_value ? print_value
	     : slowest	? stats_print_slowest
			: stats_print_table)(call, &s.questions));
	return gates_judge(call, s.gates, s.gate_count);
}

const struct command stats_command = {
	.name = "stats",
	.usage = "[OPTIONS] FILE [MEASURE...]",
	.summary = "statistics of variables, fields and durations",
	.help = "Summarizes each measure, or without one, the trace's variables and spans. A measure is a\n"
		"variable's path, TYPE.FIELD, count(TYPE), delta(M), rate(M), duration(PAIR), depth(PAIR),\n"
		"counter(NAME), one figure such as p99(M) or metric(ipc), or arithmetic on figures.\n"
		"'kerf list' shows what a trace has.\n\n"
		"  --slowest N         list the N largest values, with their time, thread and key\n"
		"  --value             print one figure alone, in ns or bytes\n"
		"  --fail-on GATE      exit with 1 where it holds, or 4 if a loss leaves that open\n"
		"\nExamples:\n"
		"  kerf stats trace.kerf 'devices[devnames.ad5].queue'\n"
		"  kerf stats trace.kerf proc:exit.cpu_ns --by comm\n"
		"  kerf stats trace.kerf 'duration(devices[*].io, Start, Done)' --slowest 5\n"
		"  kerf stats trace.kerf 'p99(duration(span))' --where 'name == request' --value\n"
		"  kerf stats trace.kerf --fail-on 'max(devices[*].queue) > 100'\n",
	.takes = TAKES_FOLLOW | TAKES_MEASURES,
	.options = (const struct option[]){ { "value", no_argument, NULL, OPT_VALUE },
					    { "slowest", required_argument, NULL, OPT_SLOWEST },
					    { "fail-on", required_argument, NULL, OPT_FAIL_ON },
					    { 0 } },
	.most_arguments = -1,
	.run = run,
};
