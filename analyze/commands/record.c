#include <limits.h>
#include <stdio.h>

#include "analyze/commands/command.h"
#include "analyze/commands/recorder.h"

#define RECORDER "kerf-record"
#define EXIT_NO_RECORDER 125

/* The recorder beside this program is of the same version, which one in PATH need not be. */
int recorder_exec(char **argv, struct kerf_err *err)
{
	char path[PATH_MAX + sizeof(RECORDER)] = "";
	char *slash =
		readlink("/proc/self/exe", path, PATH_MAX - 1) > 0 ? strrchr(path, '/') : NULL;
	argv[0] = RECORDER;
	if (slash) {
		stpcpy(slash + 1, RECORDER);
		execv(path, argv);
	}
	execvp(RECORDER, argv);
	return kerf_fail(err, errno, "cannot run " RECORDER ": %m; it belongs beside kerf or in PATH");
}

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
