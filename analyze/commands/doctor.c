#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>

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

static int start_recorder(pid_t *ret_pid, FILE **ret, struct kerf_err *err)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return kerf_fail(err, errno, "cannot start the recorder: %m");
	AUTO_CLOSE int write_end = ends[1];
	TRY(recorder_start((char *[]){ NULL, "--doctor", NULL }, write_end, ret_pid, err));
	return (*ret = fdopen(ends[0], "r")) ? 0 : kerf_no_memory(err);
}

static void put_finding(struct table *table, struct buffer *out, char *line)
{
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
	AUTO(buffer_free) struct buffer out = { 0 };
	AUTO_FREE char *line = NULL;
	FILE *findings;
	pid_t pid;
	int status = -1;
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		table_column(&call->table, keys[i], NULL, 0);

	TRY(start_recorder(&pid, &findings, &call->err));
	for (size_t capacity = 0; getline(&line, &capacity, findings) > 0;)
		put_finding(&call->table, &out, line);
	fclose(findings);
	if (waitpid(pid, &status, 0) < 0 || status)
		return kerf_fail(&call->err, EIO, "the recorder could not examine this machine");
	return call->table.format == TABLE_TEXT ? terminal_print(&out, &call->err)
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
