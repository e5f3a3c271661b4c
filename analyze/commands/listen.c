#include "analyze/collect/listener.h"
#include "analyze/commands/command.h"
#include "format/text.h"
#include "format/units.h"

/* A sender says something at least every 1.5 s. */
#define LEAST_IDLE_NS (2 * NS_PER_S)

enum {
	OPT_CONNECTIONS = OWN_OPTION,
	OPT_IDLE,
	OPT_LIMIT
};

static int print_path(const struct caller *caller, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer out = { 0 };
	text_escape_string(&out, caller->path);
	buffer_byte(&out, '\n');
	return terminal_print(&out, err);
}

static void on_signal(int number UNUSED)
{
}

static int take_options(struct call *call, struct listener *l)
{
	int64_t most_bytes;
	if (!(l->depot.path = call_option(call, 'o')))
		return kerf_fail(&call->err, EINVAL,
				 "-o names the folder to fill, as in -o traces");
	TRY(call_count(call, OPT_CONNECTIONS, "--connections", LISTENER_MAX_SENDERS,
		       &l->most_senders));
	TRY(call_count(call, 'c', "-c", INT32_MAX, &l->wanted));
	TRY(units_parse_time(call_option(call, OPT_IDLE) ?: "1min", "--idle", &l->idle_ns,
			     &call->err));
	TRY(units_parse_size(call_option(call, OPT_LIMIT) ?: "10G", "--limit", &most_bytes,
			     &call->err));
	l->depot.most_bytes = (uint64_t)most_bytes;
	return l->idle_ns < LEAST_IDLE_NS
		       ? kerf_fail(&call->err, EINVAL, "--idle needs at least 2s")
		       : 0;
}

static int run(struct call *call)
{
	static const int endings[] = { SIGINT, SIGTERM };
	AUTO(listener_close)
	struct listener l = {
		.most_senders = 256, .note = terminal_note, .finished = print_path, .fd = -1
	};
	sigset_t blocked, before;
	TRY(take_options(call, &l));

	/* They are let through only while it waits, so that no block is written in half. */
	sigemptyset(&blocked);
	for (size_t i = 0; i < COUNT_OF(endings); i++) {
		sigaddset(&blocked, endings[i]);
		signal(endings[i], on_signal);
	}
	sigprocmask(SIG_BLOCK, &blocked, &before);
	signal(SIGXFSZ, SIG_IGN);
	TRY(listener_open(&l, call->arguments[0], &call->err));
	TRY(listener_run(&l, &before, &call->err));
	for (const struct caller *c = l.callers; c < l.callers + l.count; c++)
		if (c->is_greeted && c->file_bytes)
			terminal_note(
				"%s is unfinished; its sender goes on if this is started again",
				c->path);
	return 0;
}

const struct command listen_command = {
	.name = "listen",
	.usage = "[OPTIONS] [ADDRESS:]PORT -o FOLDER",
	.summary = "collect the traces that targets send",
	.help = "Writes a file for each 'kerf record --send', and prints its path when it is whole. Without an\n"
		"ADDRESS it listens on 127.0.0.1 alone; 0.0.0.0 or [::] is every one. A PORT of 0 takes any\n"
		"that is free. Nothing is encrypted, and whoever reaches the port may send.\n\n"
		"  -o, --output FOLDER the files are named HOST-TIME-ID.kerf\n"
		"  --limit SIZE        of all the traces in it; past that, senders wait (10G)\n"
		"  --connections N     senders at once (256)\n"
		"  --idle TIME         hang up on one that is silent for this long (1min)\n"
		"  -c, --count N       end after so many whole traces\n"
		"\nExamples:\n"
		"  kerf listen 7011 -o traces &  ssh -R 7011:localhost:7011 board kerf-record -a --send localhost:7011\n"
		"  kerf listen 0.0.0.0:7011 -o lab --limit 200G\n",
	.takes = TAKES_NO_FILE,
	.options = (const struct option[]){ { "output", required_argument, NULL, 'o' },
					    { "count", required_argument, NULL, 'c' },
					    { "connections", required_argument, NULL,
					      OPT_CONNECTIONS },
					    { "idle", required_argument, NULL, OPT_IDLE },
					    { "limit", required_argument, NULL, OPT_LIMIT },
					    { 0 } },
	.least_arguments = 1,
	.most_arguments = 1,
	.run = run,
};
