#include <inttypes.h>

#include "analyze/commands/command.h"
#include "analyze/commands/staging.h"

static int run(struct call *call)
{
	AUTO(staging_close) struct staging output = { .fd = -1 };
	const char *path = call_option(call, 'o');
	struct import_report report;
	if (!path)
		return kerf_fail(&call->err, EINVAL,
				 "-o names the trace to write, as in -o trace.kerf");
	TRY(call_spare_file(call, call->arguments[0]));
	TRY(staging_open_file(&output, path, &call->err));
	TRY(input_import(&call->input, call->arguments[0], output.fd, &report, &call->err));
	TRY(staging_commit(&output, &call->err));
	if (isatty(STDERR_FILENO))
		terminal_note("%" PRIu64 " event%s in %s", report.events,
			      report.events == 1 ? "" : "s", path);
	return 0;
}

const struct command import_command = {
	.name = "import",
	.usage = "FILE -o FILE",
	.summary = "make a trace of another tool's",
	.help = "Reads CTF (a folder from LTTng, barectf or perf), trace.dat, the text of ftrace, trace-cmd\n"
		"and atrace, or Chrome's JSON, whichever the content is. Every other command takes those too,\n"
		"but converts them anew each time.\n\n"
		"  -o, --output FILE   the trace to write; - for standard output\n"
		"\nExamples:\n"
		"  kerf import ~/lttng-traces/session -o session.kerf\n"
		"  kerf import trace.dat -o trace.kerf && kerf stats trace.kerf 'duration(runq)' --by comm\n",
	.takes = TAKES_NO_FILE,
	.options = (const struct option[]){ { "output", required_argument, NULL, 'o' }, { 0 } },
	.least_arguments = 1,
	.most_arguments = 1,
	.run = run,
};
