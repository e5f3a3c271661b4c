/* The list of all commands. */
#pragma once

#include "analyze/commands/command.h"

/* In the order of the help, up to a NULL. */
extern const struct command *const commands[];

/* Runs the one that argv[0] names. Gives the exit status. */
int commands_run(int argc, char **argv);
