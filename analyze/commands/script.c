#include "analyze/script/script.h"

#include <libgen.h>
#include <stdio.h>

#include "analyze/commands/rows.h"
#include "analyze/script/shelf.h"
#include "analyze/script/starter.h"

enum {
	OPT_LIST = OWN_OPTION,
	OPT_GENERATE
};

static void list_one(void *context, int shelf, const char *name, const char *path)
{
	struct table *table = context;
	struct heading h;
	heading_read(path, &h);
	const char *const cells[] = {
		name, h.usage, h.needs, h.summary, shelf == SHELF_USER ? "yours" : "", path
	};
	for (size_t i = 0; i < COUNT_OF(cells); i++)
		if (*cells[i] || table->format != TABLE_TEXT)
			table_put(table, value_string(*cells[i] ? cells[i] : NULL), NULL);
		else
			table_put_as(table, VALUE_ABSENT, "");
}

static int list(struct call *call, const struct shelves *shelves)
{
	static const char *const keys[] = { "script", "arguments", "needs", "summary", "whose" };
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		table_column(&call->table, keys[i], keys[i],
			     COLUMN_LEFT | COLUMN_IF_ANY | (i == 3 ? COLUMN_CUT : 0));
	table_column(&call->table, "path", NULL, 0);
	for (int shelf = 0; shelf < SHELVES; shelf++)
		shelves_list(shelves, shelf, list_one, &call->table);
	return table_finish(&call->table, &call->err);
}

static int generate(struct call *call)
{
	struct selection *s = &call->query.selection;
	TRY(call_needs_one_trace(call, "--generate takes"));
	TRY(input_keep(&call->input, &call->err));
	TRY(survey_read(&call->query.known, &call->input, &call->err));
	TRY(selection_open(s, &call->input, call->input.traces, &call->err));
	TRY(replay_run(s->replay));
	TRY(starter_write(&call->table.out, s, &call->query.known, &call->err));
	return terminal_print(&call->table.out, &call->err);
}

static int read_all(struct call *call, struct script *script)
{
	struct selection *s = script->selection;
	for (size_t i = 0; i < call->input.count && !script->is_stopped; i++) {
		struct trace *trace = &call->input.traces[i];
		TRY(script_read(script, trace));
		if (!script->is_stopped) {
			TRY(selection_review(s, false));
			TRY(selection_is_empty(s) ? 0
						  : survey_glance(&call->query.known, s->replay));
		}
		rows_note_losses(trace, script->keeps_variables ? NULL : &script->sources,
				 s->from_ns, script->is_stopped ? script->now_ns : s->to_ns);
	}
	return script->is_stopped
		       ? 0
		       : selection_diagnose(s, &call->query.known, call->input.voice, &call->err);
}

static int run_script(struct call *call, const struct shelves *shelves)
{
	AUTO(script_free)
	struct script script = { &call->query.selection, &call->input, call->table.format,
				 .err = &call->err };
	char path[PATH_MAX], folder[PATH_MAX], advice[256] = "";
	struct heading heading;
	TRY(shelves_resolve(shelves, call->arguments[0], path, &call->err));
	stpcpy(folder, path);
	const char *const folders[] = { dirname(folder), shelves->folders[SHELF_USER],
					shelves->folders[SHELF_INSTALLED], NULL };
	TRY(script_load(&script, path, folders, call->arguments + 1, call->argument_count - 1));
	heading_read(path, &heading);
	if (*heading.needs)
		snprintf(advice, sizeof(advice), "record with %s", heading.needs);

	int result = read_all(call, &script);
	if (result < 0) {
		struct kerf_err first = call->err;
		printer_flush(&script, false);
		call->err = first;
	}
	return result ?: script_finish(&script, advice);
}

static int run(struct call *call)
{
	struct shelves shelves;
	bool lists = call_option(call, OPT_LIST), generates = call_option(call, OPT_GENERATE);
	shelves_find(&shelves);
	if (lists && !call->input.count)
		return list(call, &shelves);
	if (generates && !lists && call->input.count && !call->argument_count)
		return generate(call);
	if (lists || generates || !call->input.count || !call->argument_count)
		return kerf_fail(
			&call->err, EINVAL,
			"usage: kerf script FILE SCRIPT [ARGUMENT...], or FILE --generate, or --list");
	return run_script(call, &shelves);
}

const struct command script_command = {
	.name = "script",
	.usage = "[OPTIONS] FILE SCRIPT [ARGUMENT...]",
	.summary = "run a Lua script on the events",
	.help = "Calls a script's handlers for events and pairs, also on a live stream. SCRIPT is a file that\n"
		"ends in .lua, or a name from --list. Arguments that start with - go after --.\n\n"
		"  --list              the installed scripts, and yours in ~/.config/kerf/scripts\n"
		"  --generate          print a script to start from, with a handler for each type of FILE\n"
		"\nExamples:\n"
		"  kerf script trace.kerf rw-by-file\n"
		"  kerf script trace.kerf --generate >mine.lua\n"
		"  kerf record -a -e syscall -o - | kerf script - watch-file /etc/shadow\n",
	.takes = TAKES_FILE_OR_NONE | TAKES_FOLLOW | TAKES_FORMAT | TAKES_SELECTION,
	.options = (const struct option[]){ { "list", no_argument, NULL, OPT_LIST },
					    { "generate", no_argument, NULL, OPT_GENERATE },
					    { 0 } },
	.most_arguments = -1,
	.run = run,
};
