/* The runs that bench makes. */
#pragma once

#include "analyze/commands/command.h"

struct trials {
	struct call *call; /* its arguments are the commands */
	const char *folder;
	size_t runs, warmups; /* of each command */
	const char **prepares;
	size_t prepare_count; /* none, one for all commands, or one for each */
	char **options;	      /* for the recorder */
	size_t option_count;
	bool appends, shows_output;
};

/* The folder of a command's runs, which count from 0. */
const char *trials_folder(const struct trials *trials, size_t command, struct buffer *out);
/* After SIGINT, SIGTERM or SIGHUP it says what is kept, and ends the program by that signal. */
int trials_run(const struct trials *trials);

/* shelf.c. Makes a command's folder, and gives the last run's number there, or 0. */
int shelf_prepare(const struct trials *trials, size_t command, size_t *ret_last);
/* Without --append: moves the runs that the folder has to FOLDER/old, in place of those there. */
int shelf_clear(const struct trials *trials);
