#include "analyze/commands/list.h"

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

static int run(struct call *call)
{
	static const char *const kinds[] = { "variable", "pair", "type", "field" };
	const char *word = call->argument_count > 1 ? call->arguments[1] : NULL;
	struct table *table = &call->table;
	AUTO(survey_free) struct survey survey = { 0 };
	if (!strcmp(call->arguments[0], "events"))
		return list_events(call, word);
	TRY(input_open(&call->input, call->arguments[0], call->input.voice, &call->err));
	TRY(survey_read(&survey, &call->input, &call->err));

	table_column(table, "kind", "kind", COLUMN_LEFT);
	table_column(table, "events", "events", 0);
	table_column(table, "name", "name", COLUMN_LEFT);
	table_column(table, "unit", "unit", COLUMN_LEFT | COLUMN_IF_ANY);
	table_column(table, "holds", "holds", COLUMN_LEFT | COLUMN_CUT);
	for (size_t i = 0; i < survey.count; i++) {
		const struct offer *offer = &survey.offers[i];
		if (!mentions(offer, word))
			continue;
		table_put(table, value_string(kinds[offer->kind]), NULL);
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
	if (word && !table->rows)
		return find_nothing(call, &survey, word);
	if (survey.is_partial)
		terminal_note("only the first %d variables are listed; 'kerf state' shows them all",
			      SURVEY_MAX_SHAPES);
	return table_finish(table, &call->err);
}

const struct command list_command = {
	.name = "list",
	.usage = "[OPTIONS] FILE|events [WORD]",
	.summary = "what can be asked of a trace?",
	.help = "Lists a trace's variables, likely pairs, types of event and their fields, each as a query\n"
		"writes it. With a WORD, only those that mention it.\n\n"
		"'list events' lists what 'kerf record -e' can take from this kernel. For a trace of that\n"
		"name, write ./events.\n\n"
		"\nExamples:\n"
		"  kerf list trace.kerf\n"
		"  kerf list trace.kerf bytes\n"
		"  kerf list events sched\n",
	.takes = TAKES_FORMAT | TAKES_NO_FILE,
	.least_arguments = 1,
	.most_arguments = 2,
	.run = run,
};
