/* What a command is, and what it is called with. A new one is a file here and a row in commands.c.
 */
#pragma once

#include "analyze/query/query.h"
#include "analyze/view/table.h"
#include "analyze/view/terminal.h"
#include "format/cleanup.h"
#include "format/flags.h"

/* A run that returns a negative errno exits with EXIT_WRONG. The first that applies wins. */
enum {
	EXIT_FAILED = 1,
	EXIT_WRONG = 2,
	EXIT_DAMAGED = 3,
	EXIT_UNJUDGED = 4
};

/* Of two that are 0, EXIT_FAILED or EXIT_UNJUDGED. */
static inline int exit_first(int status, int other)
{
	return status == EXIT_FAILED || !other ? status : other;
}

/* The sets of options that commands share. */
enum {
	TAKES_FORMAT = 1,
	TAKES_SELECTION = 2,
	TAKES_BY = 4,
	TAKES_EVERY = 8,
	TAKES_NO_FILE = 16,
	TAKES_FILE_OR_NONE = 32, /* without one, its input has no trace */
	TAKES_FOLLOW = 64,
	TAKES_MEASURES = TAKES_FORMAT | TAKES_SELECTION | TAKES_BY | TAKES_EVERY,
};

/* The val of a command's first option that has no letter. */
#define OWN_OPTION 256
#define MAX_GIVEN_OPTIONS 256

struct call {
	const struct command *command;
	char **arguments; /* after the FILE, for a command that takes one */
	int argument_count;
	struct given {
		int option;
		const char *value;
	} given[MAX_GIVEN_OPTIONS]; /* in order */
	size_t given_count;

	struct table table; /* with its format set */
	struct query query; /* with its selection and grouping set */
	struct input input;
	struct kerf_err err;
};

struct command {
	const char *name, *usage, *summary;
	const char *help; /* the description, its own options, and examples */
	unsigned takes;	  /* 0 for one that reads no trace, and gets its arguments as they are */
	const struct option *options;
	const struct option
		*passed_on; /* more, which its help does not list; they hide shared ones */
	int least_arguments, most_arguments; /* after the FILE; -1 for any number */
	/* Gives an exit status, or a negative errno that is described in call->err. */
	int (*run)(struct call *call);
};

extern const struct command record_command, doctor_command, emit_command, info_command,
	check_command, list_command, dump_command, tree_command, explain_command, top_command,
	state_command, stats_command, hist_command, plot_command, profile_command, compare_command,
	bench_command, import_command, export_command, cut_command, merge_command, replay_command,
	snapshot_command, listen_command, sql_command, script_command, report_command;

/* Parses a command's arguments and runs it. argv[0] is its name. Gives the exit status. */
int command_main(const struct command *command, int argc, char **argv);

/*
 * A call of its own for some traces of an input, with the same selection and a query that has not
 * run. It groups by first_key, which may be NULL, and with is_grouped also as --by says. Close it
 * even if this fails.
 */
int call_open_part(const struct call *call, const struct input *input, size_t first, size_t count,
		   const char *first_key, bool is_grouped, struct call *ret);
void call_close_part(struct call *part);
/* Gives an empty selection the options of a call, which is the context. */
int call_select(const void *context, struct selection *ret, struct kerf_err *err);

/* Its options of the selection as they were typed, but for the times. */
void call_describe_selection(const struct call *call, struct buffer *out);
/* All of them as words, of which there are at most two for an option. Gives their count. */
size_t call_list_selection(const struct call *call, struct arena *arena, const char **ret);

/* The value of the last such option, "" for one without a value, or NULL if it was not given. */
const char *call_option(const struct call *call, int option);
/* A whole number from 1 to most. *ret is left alone if the option was not given. */
int call_count(struct call *call, int option, const char *name, size_t most, size_t *ret);
/* Refuses an -o that names this file, which is - for standard input; or any trace of an input. */
int call_spare_file(struct call *call, const char *path);
int call_spare_input(struct call *call, const struct input *input);
/* Its reading shows no progress from now on. */
void call_hide_progress(struct call *call);
/* Refuses a folder of several. who starts the message, as in "cut takes". */
int call_needs_one_trace(struct call *call, const char *who);
