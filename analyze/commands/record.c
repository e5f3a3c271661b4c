#include "analyze/commands/command.h"
#include "analyze/commands/recorder.h"

static int run(struct call *call)
{
	recorder_exec(call->arguments - 1, &call->err);
	terminal_note("%s", call->err.message);
	return EXIT_NO_RECORDER;
}

const struct command record_command = {
	.name = "record",
	.summary = "write the trace of a command, or of what is running",
	.run = run,
};
