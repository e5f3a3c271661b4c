#include <limits.h>
#include <stdio.h>

#include "analyze/commands/command.h"

#define RECORDER "kerf-record"
#define EXIT_NO_RECORDER 125

/* The recorder beside this program is of the same version, which one in PATH need not be. */
static int run(struct call *call)
{
	char **argv = call->arguments - 1, path[PATH_MAX + sizeof(RECORDER)] = "";
	char *slash =
		readlink("/proc/self/exe", path, PATH_MAX - 1) > 0 ? strrchr(path, '/') : NULL;
	argv[0] = RECORDER;
	if (slash) {
		stpcpy(slash + 1, RECORDER);
		execv(path, argv);
	}
	execvp(RECORDER, argv);
	error_describe(&call->err, errno,
		       "cannot run " RECORDER ": %m; it belongs beside kerf or in PATH");
	terminal_note("%s", call->err.message);
	return EXIT_NO_RECORDER;
}

const struct command record_command = {
	.name = "record",
	.summary = "run a command and write its trace",
	.run = run,
};
