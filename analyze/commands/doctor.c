#include "analyze/commands/command.h"
#include "analyze/commands/recorder.h"
#include "analyze/view/prose.h"

enum {
	VERDICT,
	NAME,
	DETAIL,
	NEEDS,
	PARTS
};

struct report {
	struct table *table;
	struct buffer out;
};

static void report_free(struct report *report)
{
	buffer_free(&report->out);
}

static void put_finding(void *context, char *line)
{
	struct table *table = ((struct report *)context)->table;
	struct buffer *out = &((struct report *)context)->out;
	const char *parts[PARTS];
	for (size_t i = 0; i < PARTS; i++)
		parts[i] = strsep(&line, "\t\n") ?: "";
	bool can = !strcmp(parts[VERDICT], "yes");
	if (table->format != TABLE_TEXT) {
		table_put(table, value_string(parts[NAME]), NULL);
		table_put(table, value_bool(can), NULL);
		table_put(table, value_string(parts[DETAIL]), NULL);
		table_put(table, value_string(*parts[NEEDS] ? parts[NEEDS] : NULL), NULL);
		return;
	}

	AUTO(buffer_free) struct buffer text = { 0 };
	size_t width = terminal_columns() ?: SIZE_MAX;
	buffer_printf(&text, "%s: %s", parts[NAME], parts[DETAIL]);
	prose_wrap(out, can ? "yes  " : "NO   ", &text, width);
	buffer_text(&text, parts[NEEDS]);
	if (text.len)
		prose_wrap(out, "       needs ", &text, width);
}

static int run(struct call *call)
{
	static const char *const keys[] = { "name", "available", "detail", "needs" };
	AUTO(report_free) struct report report = { .table = &call->table };
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		table_column(&call->table, keys[i], NULL, 0);

	int status = recorder_ask("--doctor", put_finding, &report, &call->err);
	if (status)
		return status < 0 ? status : EXIT_WRONG;
	return call->table.format == TABLE_TEXT ? terminal_print(&report.out, &call->err)
						: table_finish(&call->table, &call->err);
}

const struct command doctor_command = {
	.name = "doctor",
	.usage = "[OPTIONS]",
	.summary = "what can be recorded here, and what would allow more?",
	.help = "Tries each engine and source on a process of its own, as this user. For each that fails,\n"
		"it names the setting or the capability that would allow it.\n\n"
		"\nExamples:\n"
		"  kerf doctor\n"
		"  kerf doctor --json | jq 'select(.available | not)'\n",
	.takes = TAKES_FORMAT | TAKES_NO_FILE,
	.run = run,
};
