#include "analyze/commands/compare/contest.h"
#include "analyze/commands/compare/trials.h"
#include "analyze/view/process_text.h"
#include "analyze/view/prose.h"
#include "format/recorder_flags.h"
#include "format/text.h"

#define USUAL_RUNS 10
#define USUAL_FOLDER "runs"
#define TITLE_COLUMNS 70

enum {
	OPT_PREPARE = OPT_AFTER_REQUEST,
	OPT_APPEND,
	OPT_SHOW_OUTPUT
};

static int pass_on(struct call *call, const struct given *given, struct trials *t)
{
	AUTO(buffer_free) struct buffer word = { 0 };
	const struct option *flag = recorder_flags;
	while (flag->name && flag->val != given->option)
		flag++;
	if (!flag->name || flag->val == 'o')
		return 0;
	if (flag->val == RECORD_DOCTOR || flag->val == RECORD_LIST_EVENTS)
		return kerf_fail(&call->err, EINVAL, "--%s records nothing", flag->name);
	buffer_printf(&word, "--%s%s%s", flag->name, flag->has_arg ? "=" : "", given->value);
	t->options[t->option_count] =
		word.failed ? NULL : arena_text(&call->query.arena, word.data, word.len);
	return t->options[t->option_count++] ? 0 : kerf_no_memory(&call->err);
}

static int read_options(struct call *call, const struct request *request, struct trials *t)
{
	const char *warmups = call_option(call, 'w');
	size_t commands = (size_t)call->argument_count;
	TRY(call_count(call, 'n', "-n", COMPARISON_MAX_RUNS, &t->runs));
	if (warmups && strcmp(warmups, "0") != 0)
		TRY(call_count(call, 'w', "--warmup", COMPARISON_MAX_RUNS, &t->warmups));
	for (const struct given *given = call->given; given < call->given + call->given_count;
	     given++) {
		if (given->option == OPT_PREPARE)
			t->prepares[t->prepare_count++] = given->value;
		TRY(pass_on(call, given, t));
	}
	if (!*t->folder || !strcmp(t->folder, "-"))
		return kerf_fail(&call->err, EINVAL, "-o takes the folder for the runs");
	if (t->prepare_count > 1 && t->prepare_count != commands)
		return kerf_fail(
			&call->err, EINVAL,
			"give --prepare once, or once for each command; here are %zu for %zu",
			t->prepare_count, commands);
	if (commands == 1 && (request->gate_count || request->shows_tree))
		return kerf_fail(
			&call->err, EINVAL,
			"%s needs two commands; against a baseline that is kept, give it to 'kerf compare'",
			request->gate_count ? "--fail-on" : "--tree");
	return 0;
}

static void put_command(struct buffer *out, const struct call *call, size_t command)
{
	AUTO(buffer_free) struct buffer text = { 0 };
	text_escape_string(&text, call->arguments[command]);
	text_shorten(&text, 0, TITLE_COLUMNS);
	prose_quote(out, buffer_string(&text));
}

/* With the first; that one alone is a baseline. */
static int compare(const struct trials *t, const struct request *request, size_t command)
{
	AUTO(buffer_free) struct buffer base = { 0 }, own = { 0 }, title = { 0 };
	struct call *call = t->call;
	buffer_text(&title, command ? "" : "A baseline of ");
	put_command(&title, call, command);
	if (command) {
		buffer_text(&title, " against ");
		put_command(&title, call, 0);
	}
	return contest_run(&(struct contest){
		.call = call,
		.request = request,
		.paths = { trials_folder(t, 0, &base),
			   command ? trials_folder(t, command, &own) : NULL },
		.title = call->argument_count != 2 ? buffer_string(&title) : NULL,
		.command = command + 1,
		.rounds = (size_t)MAX(call->argument_count - 1, 1),
	});
}

static int run(struct call *call)
{
	struct request request;
	const char *prepares[MAX_GIVEN_OPTIONS];
	char *options[MAX_GIVEN_OPTIONS];
	struct trials trials = { .call = call,
				 .folder = call_option(call, 'o') ?: USUAL_FOLDER,
				 .runs = USUAL_RUNS,
				 .prepares = prepares,
				 .options = options,
				 .appends = call_option(call, OPT_APPEND),
				 .shows_output = call_option(call, OPT_SHOW_OUTPUT) };
	TRY(request_read(call, &request));
	TRY(read_options(call, &request, &trials));
	TRY(trials_run(&trials));

	int status = 0;
	for (size_t command = call->argument_count > 1; command < (size_t)call->argument_count;
	     command++) {
		int own = compare(&trials, &request, command);
		TRY(own);
		status = exit_first(status, own);
	}
	return status;
}

const struct command bench_command = {
	.name = "bench",
	.usage = "[OPTIONS] COMMAND...",
	.summary = "record commands in turns, and compare them",
	.help = "Records each COMMAND, which is one string for sh, in rounds of a random order, and compares\n"
		"each with the first, as 'kerf compare' does. One command alone makes a baseline to keep.\n"
		"The runs are DIR/1/1.kerf and so on. It also takes the options of 'kerf record'.\n\n"
		"  -n, --runs N        of each command (10)\n"
		"  -o, --output DIR    where they go (runs); earlier ones move to DIR/old\n"
		"  --append            add to the runs that are there\n"
		"  -w, --warmup N      first run each command so often, and keep nothing of that\n"
		"  --prepare COMMAND   run this, unrecorded, before every run; once, or once for each command\n"
		"  --show-output       let the commands write to standard error\n" REQUEST_HELP
		"\nExamples:\n"
		"  kerf bench -n 10 -o runs 'gzip -1 <big' 'zstd -1 <big'\n"
		"  kerf bench --prepare 'make -C old clean' --prepare 'make -C new clean' \\\n"
		"      'make -C old' 'make -C new' --fail-on 'cpu>5%'\n"
		"  kerf bench -n 20 -o baseline --warmup 2 --cpus 0-3 ./server-test\n",
	.takes = TAKES_FORMAT | TAKES_SELECTION | TAKES_BY | TAKES_NO_FILE,
	.options = (const struct option[]){ { "runs", required_argument, NULL, 'n' },
					    { "warmup", required_argument, NULL, 'w' },
					    { "prepare", required_argument, NULL, OPT_PREPARE },
					    { "append", no_argument, NULL, OPT_APPEND },
					    { "show-output", no_argument, NULL, OPT_SHOW_OUTPUT },
					    REQUEST_OPTIONS,
					    { 0 } },
	.passed_on = recorder_flags,
	.least_arguments = 1,
	.most_arguments = -1,
	.run = run,
};
