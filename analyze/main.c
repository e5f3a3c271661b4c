/* kerf: finds the command, and exits as that says. */
#include <locale.h>
#include <stdio.h>

#include "analyze/commands/commands.h"

static void print_help(FILE *to)
{
	fputs("Usage: kerf COMMAND [OPTIONS] FILE ...\n"
	      "Records what a workload does into one file, and answers questions about it.\n\n",
	      to);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(to, "  %-9s%s\n", (*command)->name, (*command)->summary);
	fputs("\nFILE is a trace, - for standard input, or a folder of traces; or one of another tool,\n"
	      "as 'kerf import' takes.\n"
	      "'kerf COMMAND --help' tells more, and so does 'man kerf'.\n"
	      "\nExamples:\n"
	      "  kerf record -- make -j2\n"
	      "  kerf explain trace.kerf\n"
	      "  kerf tree trace.kerf\n"
	      "  kerf stats trace.kerf proc:exit.cpu_ns --by comm\n"
	      "  kerf bench -n 10 -o runs './old' './new'\n",
	      to);
}

int main(int argc, char **argv)
{
	/* Text in traces is taken as UTF-8, whatever the user's locale is. */
	setlocale(LC_CTYPE, "C.UTF-8");
	if (argc < 2) {
		print_help(stderr);
		return EXIT_WRONG;
	}

	bool is_help =
		!strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h");
	if (is_help && argc > 2) {
		argv[1] = argv[2];
		argv[2] = "--help";
	} else if (is_help || !strcmp(argv[1], "--version")) {
		if (is_help)
			print_help(stdout);
		else
			puts("kerf " PACKAGE_VERSION);
		return fflush(stdout) ? EXIT_WRONG : 0;
	}

	return commands_run(argc - 1, argv + 1);
}
