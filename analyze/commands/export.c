#include "analyze/export/export.h"

#include "analyze/commands/rows.h"
#include "analyze/commands/staging.h"
#include "analyze/commands/tabling.h"

enum {
	OPT_FORMAT = OWN_OPTION,
	OPT_PAIR
};

static const struct exporter *const exporters[] = { &chrome_exporter, &ctf_exporter, &csv_exporter,
						    &sqlite_exporter };

static const char *format_of(const struct call *call, const char *path)
{
	static const char *const endings[][2] = { { ".json", "chrome" },
						  { ".sqlite", "sqlite" },
						  { ".db", "sqlite" } };
	const char *name = call_option(call, OPT_FORMAT);
	for (size_t i = 0; !name && i < COUNT_OF(endings); i++)
		name = strcasecmp(strrchr(path, '.') ?: "", endings[i][0]) ? NULL : endings[i][1];
	return name ?: "";
}

static int choose(struct call *call, const char *name, const struct exporter **ret)
{
	for (size_t i = 0; i < COUNT_OF(exporters); i++)
		if (!strcasecmp(name, (*ret = exporters[i])->name))
			return 0;
	return kerf_fail(&call->err, EINVAL, "--format takes chrome, ctf, csv, sqlite or tables");
}

static int write_tables(struct call *call, const struct exporter *exporter, struct export e)
{
	AUTO(tabling_close) struct tables tables = { 0 };
	e.tables = &tables;
	TRY(tabling_open(call, &tables));
	TRY(exporter->write(&e));
	tabling_note_losses(call, NULL);
	return e.count ? 0 : rows_explain_silence(call, true);
}

static int review(struct call *call, const struct export *e)
{
	struct selection *s = &call->query.selection;
	TRY(selection_review(s, false));
	TRY(survey_glance(&call->query.known, s->replay));
	TRY(selection_diagnose(s, &call->query.known, call->input.voice, &call->err));
	rows_note_losses(call->input.traces, NULL, s->from_ns, s->to_ns);
	bool any_type = false;
	for (uint32_t id = 0; id < kerf_reader_type_count(s->replay->reader); id++) {
		const struct kerf_type *type = kerf_reader_type(s->replay->reader, id);
		any_type |= type && selection_has_type(s, type);
	}
	return e->count && any_type ? 0 : rows_explain_silence(call, any_type);
}

static int run(struct call *call)
{
	AUTO(staging_close) struct staging output = { .fd = -1 };
	const char *path = call_option(call, 'o'), *pairs[MAX_GIVEN_OPTIONS];
	const struct exporter *exporter;
	struct export e = { &call->query, &call->input, output.part, .pairs = pairs,
			    .err = &call->err };
	if (!path)
		return kerf_fail(&call->err, EINVAL, "-o names the file or the folder to write");
	const char *format = format_of(call, path);
	if (call_option(call, OPT_PAIR) && strcasecmp(format, chrome_exporter.name) != 0)
		return kerf_fail(&call->err, EINVAL, "--pair is for --format chrome");
	if (!strcasecmp(format, "tables"))
		return tabling_export_fleet(call, path);
	TRY(choose(call, format, &exporter));
	TRY(exporter->takes_tables ? 0 : call_needs_one_trace(call, "this format takes"));
	for (const struct given *given = call->given; given < call->given + call->given_count;
	     given++)
		if (given->option == OPT_PAIR)
			pairs[e.pair_count++] = given->value;

	TRY(input_keep(&call->input, &call->err));
	TRY(exporter->makes_folder ? staging_open_folder(&output, path, &call->err)
				   : staging_open_file(&output, path, &call->err));
	e.fd = output.fd;
	TRY(exporter->takes_tables ? write_tables(call, exporter, e) : exporter->write(&e) ?: review(call, &e));
	return staging_commit(&output, &call->err);
}

const struct command export_command = {
	.name = "export",
	.usage = "[OPTIONS] FILE --format FORMAT -o PATH",
	.summary = "write a trace for other tools",
	.help = "Writes what is selected of a trace in another format.\n\n"
		"  --format chrome     JSON for Perfetto and speedscope: processes, spans, pairs and counters\n"
		"  --format ctf        a folder for babeltrace2 and Trace Compass\n"
		"  --format csv        a folder with a table for each type of event, and processes.csv\n"
		"  --format sqlite     a database with the tables of 'kerf sql'\n"
		"  --format tables     compressed JSON lines by type, host and date, for DuckDB and Spark;\n"
		"                      the folder is added to, and traces that it has are passed over\n"
		"  -o, --output PATH   the file, or - for standard output; or a new folder\n"
		"  --pair PAIR         for chrome: show this pair too\n"
		"\nExamples:\n"
		"  kerf export trace.kerf --format chrome -o trace.json\n"
		"  kerf export trace.kerf --format csv --under make --from 10s -o tables\n"
		"  kerf export nightly/ --format tables -o fleet\n",
	.takes = TAKES_SELECTION,
	.options = (const struct option[]){ { "format", required_argument, NULL, OPT_FORMAT },
					    { "output", required_argument, NULL, 'o' },
					    { "pair", required_argument, NULL, OPT_PAIR },
					    { 0 } },
	.run = run,
};
