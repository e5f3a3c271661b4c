#include "analyze/commands/list.h"

#include "format/recorder_flags.h"

static bool mentions(const struct offer *offer, const char *word)
{
	return !word || strcasestr(offer->text, word) || strcasestr(offer->holds, word);
}

static int find_nothing(struct call *call, const struct survey *survey, const char *word)
{
	AUTO(buffer_free) struct buffer hint = { 0 };
	survey_suggest(survey, ~0u, word, &hint);
	return kerf_fail(&call->err, ENOENT, "nothing in the trace is called '%.80s'%s", word,
			 buffer_string(&hint));
}

static void put_offer(struct table *table, const char *kind, const struct offer *offer,
		      const char *word)
{
	if (!mentions(offer, word))
		return;
	table_put(table, value_string(kind), NULL);
	if (offer->events && (offer->kind != OFFER_FIELD || table->format != TABLE_TEXT))
		table_put(table, value_unsigned(offer->events), NULL);
	else
		table_put_as(table, VALUE_ABSENT, "");
	table_put(table, value_string(offer->text), NULL);
	for (int part = 0; part < 2; part++) {
		const char *text = part ? offer->holds : offer->unit;
		if (text && *text)
			table_put(table, value_string(text), NULL);
		else
			table_put_as(table, VALUE_ABSENT, "");
	}
}

static void put_metrics(struct table *table, const struct survey *survey, const char *word)
{
	AUTO(buffer_free) struct buffer text = { 0 };
	size_t at = 0;
	for (struct metric_binding b;
	     metrics_next(survey->counters, survey->counter_count, &at, &b); text.len = 0) {
		buffer_printf(&text, "metric(%s%s)", b.metric->name, b.ending);
		put_offer(table, "metric",
			  &(struct offer){ .text = buffer_string(&text),
					   .holds = b.metric->description,
					   .unit = b.metric->unit },
			  word);
	}
}

static int run(struct call *call)
{
	static const char *const kinds[] = { "variable", "pair", "counter", "type", "field" };
	const char *word = call->argument_count > 1 ? call->arguments[1] : NULL;
	struct table *table = &call->table;
	AUTO(survey_free) struct survey survey = { .wants_counters = true };
	if (!strcmp(call->arguments[0], "counters"))
		return list_counters(call, word);
	if (call_option(call, RECORD_COUNTER_INFO) || call_option(call, RECORD_SYS) ||
	    call_option(call, RECORD_PROC) || call_option(call, RECORD_CONFIG))
		return kerf_fail(&call->err, EINVAL, "that option is for 'kerf list counters'");
	if (!strcmp(call->arguments[0], "events"))
		return list_events(call, word);
	TRY(input_open(&call->input, call->arguments[0], call->input.voice, &call->err));
	TRY(survey_read(&survey, &call->input, &call->err));

	table_column(table, "kind", "kind", COLUMN_LEFT);
	table_column(table, "events", "events", 0);
	table_column(table, "name", "name", COLUMN_LEFT);
	table_column(table, "unit", "unit", COLUMN_LEFT | COLUMN_IF_ANY);
	table_column(table, "holds", "holds", COLUMN_LEFT | COLUMN_CUT);
	AUTO(buffer_free) struct buffer text = { 0 };
	for (size_t i = 0; i < survey.count; i++) {
		struct offer offer = survey.offers[i];
		text.len = 0;
		buffer_printf(&text, offer.kind == OFFER_COUNTER ? "counter(%s)" : "%s",
			      offer.text);
		offer.text = buffer_string(&text);
		put_offer(table, kinds[offer.kind], &offer, word);
		if (offer.kind == OFFER_COUNTER &&
		    (i + 1 == survey.count || survey.offers[i + 1].kind != offer.kind))
			put_metrics(table, &survey, word);
	}
	if (word && !table->rows)
		return find_nothing(call, &survey, word);
	if (survey.is_partial)
		terminal_note("only the first %d variables are listed; 'kerf state' shows them all",
			      SURVEY_MAX_SHAPES);
	return table_finish(table, &call->err);
}

const struct command list_command = {
	.name = "list",
	.usage = "[OPTIONS] FILE|events|counters [WORD]",
	.summary = "what can be asked of a trace?",
	.help = "Lists a trace's variables, likely pairs, types of event and their fields, each as a query\n"
		"writes it. With a WORD, only those that mention it.\n\n"
		"'list events' lists what 'kerf record -e' can take from this kernel, and 'list counters'\n"
		"what its -c can, by topic. For a trace of such a name, write ./events.\n\n"
		"  --counter-info PATH more counters: a folder in sysfs's layout, or a vendor's JSON\n"
		"  --sys DIR, --proc DIR, --config FILE   as for 'kerf record'\n"
		"\nExamples:\n"
		"  kerf list trace.kerf\n"
		"  kerf list trace.kerf bytes\n"
		"  kerf list events sched\n"
		"  kerf list counters cache\n",
	.options = (const struct option[]){ { "counter-info", required_argument, NULL,
					      RECORD_COUNTER_INFO },
					    { "sys", required_argument, NULL, RECORD_SYS },
					    { "proc", required_argument, NULL, RECORD_PROC },
					    { "config", required_argument, NULL, RECORD_CONFIG },
					    { 0 } },
	.takes = TAKES_FORMAT | TAKES_NO_FILE,
	.least_arguments = 1,
	.most_arguments = 2,
	.run = run,
};
