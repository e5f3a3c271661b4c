#include "analyze/commands/commands.h"

#include "format/text.h"

const struct command *const commands[] = {
	&record_command,  &doctor_command,   &emit_command,    &info_command,
	&check_command,	  &list_command,     &dump_command,    &tree_command,
	&explain_command, &top_command,	     &state_command,   &stats_command,
	&hist_command,	  &plot_command,     &profile_command, &report_command,
	&sql_command,	  &script_command,   &compare_command, &bench_command,
	&import_command,  &export_command,   &cut_command,     &merge_command,
	&replay_command,  &snapshot_command, &listen_command,  NULL,
};

int commands_run(int argc, char **argv)
{
	struct nearest nearest = { .wanted = argv[0] };
	struct kerf_err err;
	for (const struct command *const *command = commands; *command; command++) {
		if (!strcmp((*command)->name, argv[0]))
			return command_main(*command, argc, argv);
		nearest_offer(&nearest, (*command)->name);
	}
	nearest_fail(&nearest, "command", &err);
	terminal_note("%s", err.message);
	return EXIT_WRONG;
}
