#include "analyze/commands/editing.h"

#define LEAST_SPEED 0.001
#define MOST_SPEED 1e6

enum {
	OPT_SPEED = OWN_OPTION
};

static int run(struct call *call)
{
	AUTO(editing_close) struct editing editing = { .staging.fd = -1 };
	const char *text = call_option(call, OPT_SPEED) ?: "1";
	char *end;
	double speed = strtod(text, &end);
	if (end[*end == 'x'] || !(speed >= LEAST_SPEED && speed <= MOST_SPEED))
		return kerf_fail(&call->err, EINVAL,
				 "--speed takes a number from 0.001 to 1000000, not '%.40s'", text);
	TRY(call_needs_one_trace(call, "'kerf merge' joins parts; replay takes"));
	if (isatty(STDOUT_FILENO))
		return kerf_fail(
			&call->err, EINVAL,
			"replay writes a trace; pipe it into a command, as in '| kerf top -t -'");
	call_hide_progress(call); /* the terminal is its reader's */
	TRY(editing_open(&editing, call, "-"));

	/* Its reader may have seen enough. */
	int r = editing_excerpt(&editing, call, (struct excerpt_request){ .speed = speed });
	return r == -EPIPE ? 0 : r;
}

const struct command replay_command = {
	.name = "replay",
	.usage = "[OPTIONS] FILE",
	.summary = "write a trace out at its recorded pace",
	.help = "Writes a trace to standard output as its recorder would have, so that a live command can be\n"
		"tried on it. A selection works as for cut.\n\n"
		"  --speed N           so many times as fast (1)\n"
		"\nExamples:\n"
		"  kerf replay trace.kerf | kerf top -t -\n"
		"  kerf replay trace.kerf --from 1min --speed 10 | kerf stats - 'duration(span)' --every 5s\n",
	.takes = TAKES_SELECTION,
	.options =
		(const struct option[]){ { "speed", required_argument, NULL, OPT_SPEED }, { 0 } },
	.run = run,
};
