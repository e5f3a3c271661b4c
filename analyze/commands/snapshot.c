#include <stdio.h>

#include "analyze/commands/editing.h"
#include "libtrace/stream/snapshot.h"

enum {
	OPT_SOCKET = OWN_OPTION,
	OPT_LAST
};

/* The recorder's blocks are kept as they are. */
static int take_whole(struct call *call, const char *socket_path, const char *path)
{
	AUTO(staging_close) struct staging output = { .fd = -1 };
	TRY(staging_open_file(&output, path, &call->err));
	TRY(snapshot_fetch(socket_path, 0, output.fd, path, &call->err));
	return staging_commit(&output, &call->err);
}

static int take_last(struct call *call, const char *socket_path, const char *path, const char *last)
{
	AUTO(editing_close) struct editing editing = { .staging.fd = -1 };
	int64_t last_ns;
	TRY(units_parse_time(last, "--last", &last_ns, &call->err));
	if (last_ns <= 0)
		return kerf_fail(&call->err, EINVAL, "--last needs a time above 0");
	TRY(editing_open(&editing, call, path));
	TRY(editing_fetch(call, socket_path, last_ns));
	if (call->input.traces->end_ns < last_ns)
		terminal_note("the recorder holds only the last %s",
			      units_show(call->input.traces->end_ns, "ns").text);
	return editing_excerpt(&editing, call, (struct excerpt_request){ 0 });
}

static int run(struct call *call)
{
	const char *socket_path = call_option(call, OPT_SOCKET),
		   *last = call_option(call, OPT_LAST);
	char usual[80];
	snprintf(usual, sizeof(usual), "snapshot-%s.kerf", snapshot_stamp(wall_now_ns()).text);
	const char *path = call_option(call, 'o') ?: usual;
	if (!socket_path)
		return kerf_fail(
			&call->err, EINVAL,
			"--socket names the recorder: the path that 'kerf record --ring SIZE --socket PATH' was given");
	TRY(last ? take_last(call, socket_path, path, last) : take_whole(call, socket_path, path));
	if (path == usual)
		terminal_note("the snapshot is %s", path);
	return 0;
}

const struct command snapshot_command = {
	.name = "snapshot",
	.usage = "[OPTIONS] --socket PATH",
	.summary = "write what a flight recorder holds",
	.help = "Asks a running 'kerf record --ring' for its events up to now. The recording goes on.\n\n"
		"  --socket PATH       the recorder's\n"
		"  -o, --output FILE   the trace to write (snapshot-TIME.kerf); - for standard output\n"
		"  --last TIME         only so much\n"
		"\nExamples:\n"
		"  kerf snapshot --socket /run/kerf.sock -o stall.kerf\n"
		"  kerf snapshot --socket /run/kerf.sock --last 30s -o - | kerf explain -\n",
	.takes = TAKES_NO_FILE,
	.options = (const struct option[]){ { "output", required_argument, NULL, 'o' },
					    { "socket", required_argument, NULL, OPT_SOCKET },
					    { "last", required_argument, NULL, OPT_LAST },
					    { 0 } },
	.run = run,
};
