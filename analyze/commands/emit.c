#include "analyze/commands/command.h"
#include "libtrace/emit/kerf.h"
#include "libtrace/emit/protocol.h"
#include "libtrace/state/statement.h"

static int check(const char *text, struct kerf_err *err)
{
	if (strlen(text) > MAX_STRING_BYTES)
		return kerf_fail(err, E2BIG, "'%.40s...' is longer than %d bytes, and is cut", text,
				 MAX_STRING_BYTES);

	AUTO(arena_free) struct arena arena = { 0 };
	struct scan scan = scan_over(text, &arena);
	if (*text == '#')
		statement_parse(&scan);
	return scan.fault ? place_fail((struct place){ text, scan.fault_at }, err, "%s", scan.fault)
			  : 0;
}

static int run(struct call *call)
{
	int status = 0;
	for (int i = 0; i < call->argument_count; i++) {
		kerf_emit(call->arguments[i]);
		if (check(call->arguments[i], &call->err) < 0) {
			terminal_note("%s", call->err.message);
			status = EXIT_WRONG;
		}
	}
	return status;
}

const struct command emit_command = {
	.name = "emit",
	.usage = "TEXT...",
	.summary = "add an event or an assignment to the running recording",
	.help = "Writes an event for each TEXT into the recording that this runs under; one that starts\n"
		"with # is an assignment. Outside a recording it does nothing, but still checks them.\n"
		"\nExamples:\n"
		"  kerf emit '#build.stage = \"link\"'\n"
		"  kerf emit \"#job = Start $n\"; make; kerf emit \"#job = Done $n\"\n",
	.least_arguments = 1,
	.most_arguments = -1,
	.run = run,
};
