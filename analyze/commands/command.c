#include "analyze/commands/command.h"

#include <stdio.h>
#include <sys/stat.h>

#include "format/units.h"

#define MAX_OPTIONS 96

enum {
	OPT_JSON = 512,
	OPT_CSV,
	OPT_BY,
	OPT_EVERY,
	OPT_HOST,
	OPT_FOLLOW,
	OPT_SELECTION
};

static const struct shared_option {
	unsigned set;
	const char *name, *value, *help;
	int val; /* 0 for those of the selection, which goes by their names */
} shared[] = {
	{ TAKES_SELECTION, "from", "TIME", "from then on: 1.5s, 03:12:45 or ISO 8601", 0 },
	{ TAKES_SELECTION, "to", "TIME", "before then", 0 },
	{ TAKES_SELECTION, "pid", "LIST", "these processes", 0 },
	{ TAKES_SELECTION, "comm", "GLOB", "processes with such a name", 0 },
	{ TAKES_SELECTION, "under", "PID|COMM", "a process and its descendants", 0 },
	{ TAKES_SELECTION, "cgroup", "PATH", "processes in or below a cgroup", 0 },
	{ TAKES_SELECTION, "host", "NAME", "one host of a folder or of a merged trace", OPT_HOST },
	{ TAKES_SELECTION, "cpu", "LIST", "what happened on these CPUs", 0 },
	{ TAKES_SELECTION, "type", "GLOB", "events of such a type", 0 },
	{ TAKES_SELECTION, "where", "CONDITION", "as in 'name == request && duration > 50ms'", 0 },
	{ TAKES_SELECTION, "during", "PAIR", "what a thread did inside such a pair", 0 },
	{ TAKES_SELECTION, "fifo", NULL, "of two begins with one key, the oldest ends first", 0 },
	{ TAKES_SELECTION, "global", NULL, "a pointer means the same in every process", 0 },
	{ TAKES_BY, "by", "LIST", "group by comm, pid, tid, key, name, file, a field, ...",
	  OPT_BY },
	{ TAKES_EVERY, "every", "TIME", "group by intervals of time", OPT_EVERY },
	{ TAKES_SELECTION, "wall", NULL, "show wall times", 0 },
	{ TAKES_FOLLOW, "follow", NULL, "read on while the file grows, until its end or Ctrl-C",
	  OPT_FOLLOW },
	{ TAKES_FORMAT, "json", NULL, "one JSON object a line, in ns and bytes", OPT_JSON },
	{ TAKES_FORMAT, "csv", NULL, "CSV, in ns and bytes", OPT_CSV },
};

/* NULL for any other option. */
static const struct shared_option *of_selection(int option)
{
	return option >= OPT_SELECTION ? &shared[option - OPT_SELECTION] : NULL;
}

static bool is_taken(const struct command *command, const struct shared_option *option)
{
	for (const struct option *other = command->passed_on; other && other->name; other++)
		if (!strcmp(other->name, option->name))
			return false;
	return option->set & command->takes &&
	       !(option->val == OPT_HOST && command->takes & TAKES_NO_FILE);
}

static int print_help(const struct command *command, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer out = { 0 };
	const char *examples = strstr(command->help, "\nExamples:");
	buffer_printf(&out, "Usage: kerf %s %s\n%.*s", command->name, command->usage,
		      (int)(examples - command->help), command->help);
	for (size_t i = 0; i < COUNT_OF(shared); i++)
		if (is_taken(command, &shared[i]))
			buffer_printf(&out, "  --%s %-*s %s\n", shared[i].name,
				      17 - (int)strlen(shared[i].name), shared[i].value ?: "",
				      shared[i].help);
	buffer_text(&out, examples);
	return terminal_print(&out, err);
}

static void list_options(const struct command *command, struct option *table)
{
	for (const struct option *own = command->options; own && own->name; own++)
		*table++ = *own;
	for (size_t i = 0; i < COUNT_OF(shared); i++)
		if (is_taken(command, &shared[i]))
			*table++ = (struct option){ shared[i].name, shared[i].value != NULL, NULL,
						    shared[i].val ?: OPT_SELECTION + (int)i };
	*table++ = (struct option){ "help", no_argument, NULL, 'h' };
	*table++ = (struct option){ "version", no_argument, NULL, 'V' };
	for (const struct option *other = command->passed_on; other && other->name; other++)
		*table++ = *other;
	*table = (struct option){ 0 };
}

static int take_option(struct call *call, int option, const char *value)
{
	struct query *query = &call->query;
	struct kerf_err *err = &call->err;
	if (of_selection(option))
		return selection_option(&query->selection, of_selection(option)->name, value, err);
	if (option == OPT_BY)
		return grouping_option(&query->grouping, &query->selection.syntax, value, err);
	if (option == OPT_EVERY) {
		TRY(units_parse_time(value, "--every", &query->every_ns, err));
		return query->every_ns > 0 ? 0
					   : kerf_fail(err, EINVAL, "--every needs a time above 0");
	}
	if (option == OPT_JSON || option == OPT_CSV) {
		enum table_format format = option == OPT_JSON ? TABLE_JSON : TABLE_CSV;
		if (call->table.format && call->table.format != format)
			return kerf_fail(err, EINVAL, "give --json or --csv, and not both");
		call->table.format = format;
	}
	return 0;
}

static int keep_option(struct call *call, int option, const char *value)
{
	if (call->given_count == MAX_GIVEN_OPTIONS)
		return kerf_fail(&call->err, E2BIG, "a command takes at most %d options",
				 MAX_GIVEN_OPTIONS);
	call->given[call->given_count].option = option;
	call->given[call->given_count++].value = value ?: "";
	return take_option(call, option, value);
}

static int print_version(struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer out = { 0 };
	buffer_text(&out, "kerf " PACKAGE_VERSION "\n");
	return terminal_print(&out, err);
}

static int parse_and_run(struct call *call, int argc, char **argv)
{
	static const struct voice voice = { terminal_note, terminal_progress };
	const struct command *command = call->command;
	struct kerf_err *err = &call->err;
	struct option table[MAX_OPTIONS];
	list_options(command, table);
	for (int option; (option = flags_next(argc, argv, !command->takes, table, err));) {
		if (option == 'h' || option == 'V')
			return option == 'h' ? print_help(command, err) : print_version(err);
		TRY(option < 0 ? option : keep_option(call, option, optarg));
	}

	int has_file = command->takes && !(command->takes & TAKES_NO_FILE) &&
		       (optind < argc || !(command->takes & TAKES_FILE_OR_NONE));
	call->input.voice = &voice;
	call->input.is_live = command->takes & TAKES_FILE_OR_NONE;
	call->arguments = argv + optind + has_file;
	call->argument_count = argc - optind - has_file;
	if (call->argument_count < command->least_arguments)
		return kerf_fail(err, EINVAL, "too few arguments; usage: kerf %s %s", command->name,
				 command->usage);
	if (command->most_arguments >= 0 && call->argument_count > command->most_arguments)
		return kerf_fail(err, EINVAL, "unexpected argument '%s'; usage: kerf %s %s",
				 call->arguments[command->most_arguments], command->name,
				 command->usage);
	TRY(selection_complete(&call->query.selection, err));
	if (has_file) {
		call->input.follows = call_option(call, OPT_FOLLOW);
		TRY(input_open(&call->input, argv[optind], &voice, err));
		TRY(call_spare_input(call, &call->input));
		if (call_option(call, OPT_HOST))
			TRY(input_choose_host(&call->input, call_option(call, OPT_HOST), err));
		call->query.selection.syntax.input = &call->input;
	}
	if (!has_file && (call_option(call, OPT_FOLLOW) || call_option(call, OPT_HOST)))
		return kerf_fail(err, EINVAL, "--follow and --host need a file");
	return command->run(call);
}

int command_main(const struct command *command, int argc, char **argv)
{
	static struct call call;
	/* A report runs commands in its children. */
	memset(&call, 0, sizeof(call));
	optind = 0;
	call.command = command;
	call.arguments = argv + 1;
	call.argument_count = argc - 1;
	int status = command->help ? parse_and_run(&call, argc, argv) : command->run(&call);
	status = status < 0 ? status : memory_check(&call.err) ?: status;
	if (status < 0)
		terminal_note("%s", call.err.message);

	bool damaged = call.input.damaged;
	table_free(&call.table);
	query_free(&call.query);
	input_close(&call.input);
	return status < 0 ? EXIT_WRONG : status ?: damaged ? EXIT_DAMAGED : 0;
}

int call_open_part(const struct call *call, const struct input *input, size_t first, size_t count,
		   const char *first_key, bool is_grouped, struct call *ret)
{
	*ret = (struct call){ .command = call->command,
			      .input = { .traces = input->traces + first,
					 .count = count,
					 .is_folder = input->is_folder,
					 .voice = input->voice } };
	ret->query.selection.syntax.input = &ret->input;
	if (first_key)
		TRY(take_option(ret, OPT_BY, first_key));
	for (const struct given *given = call->given; given < call->given + call->given_count;
	     given++)
		if (given->option != OPT_BY || is_grouped)
			TRY(take_option(ret, given->option, given->value));
	return selection_complete(&ret->query.selection, &ret->err);
}

int call_select(const void *context, struct selection *ret, struct kerf_err *err)
{
	const struct call *call = context;
	for (const struct given *given = call->given; given < call->given + call->given_count;
	     given++)
		if (of_selection(given->option))
			TRY(selection_option(ret, of_selection(given->option)->name, given->value,
					     err));
	return selection_complete(ret, err);
}

void call_close_part(struct call *part)
{
	query_free(&part->query);
}

void call_describe_selection(const struct call *call, struct buffer *out)
{
	for (const struct given *given = call->given; given < call->given + call->given_count;
	     given++) {
		const struct shared_option *option = of_selection(given->option);
		if (option && option->value && strcmp(option->value, "TIME") != 0)
			buffer_printf(out, "%s--%s '%s'", out->len ? " " : "", option->name,
				      given->value);
	}
}

size_t call_list_selection(const struct call *call, struct arena *arena, const char **ret)
{
	size_t count = 0;
	for (const struct given *given = call->given; given < call->given + call->given_count;
	     given++) {
		const struct shared_option *option = of_selection(given->option);
		char word[32];
		if (given->option == OPT_HOST)
			ret[count++] = "--host";
		else if (option)
			ret[count++] = arena_text(arena, word,
						  (size_t)snprintf(word, sizeof(word), "--%s",
								   option->name))
					       ?: "--?";
		if (given->option == OPT_HOST || (option && option->value))
			ret[count++] = given->value;
	}
	return count;
}

const char *call_option(const struct call *call, int option)
{
	for (size_t i = call->given_count; i--;)
		if (call->given[i].option == option)
			return call->given[i].value;
	return NULL;
}

int call_spare_file(struct call *call, const char *path)
{
	const char *output = call_option(call, 'o');
	struct stat written, source;
	if (!output || !strcmp(output, "-") || stat(output, &written) < 0 ||
	    (strcmp(path, "-") ? stat(path, &source) : fstat(STDIN_FILENO, &source)) < 0 ||
	    written.st_dev != source.st_dev || written.st_ino != source.st_ino)
		return 0;
	return kerf_fail(&call->err, EINVAL, "-o: %s is the input, or one of the inputs", output);
}

int call_spare_input(struct call *call, const struct input *input)
{
	for (size_t i = 0; i < input->count; i++)
		TRY(call_spare_file(call, input->traces[i].path));
	return 0;
}

static void show_nothing(const char *name UNUSED, uint64_t done_bytes UNUSED,
			 uint64_t total_bytes UNUSED)
{
}

void call_hide_progress(struct call *call)
{
	static const struct voice voice = { terminal_note, show_nothing };
	call->input.voice = &voice;
}

int call_needs_one_trace(struct call *call, const char *who)
{
	if (call->input.count > 1)
		return kerf_fail(&call->err, EINVAL, "%s one trace, and the folder has %zu", who,
				 call->input.count);
	return 0;
}

int call_count(struct call *call, int option, const char *name, size_t most, size_t *ret)
{
	const char *text = call_option(call, option);
	if (!text)
		return 0;
	*ret = text[strspn(text, "0123456789")] ? 0 : strtoul(text, NULL, 10);
	if (*ret < 1 || *ret > most)
		return kerf_fail(&call->err, EINVAL, "%s takes a number from 1 to %zu, not '%.40s'",
				 name, most, text);
	return 0;
}
