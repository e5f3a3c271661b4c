#include <inttypes.h>

#include "analyze/commands/code_notes.h"
#include "analyze/commands/staging.h"
#include "analyze/edit/embed.h"
#include "analyze/query/profile.h"

enum {
	OPT_EMBED_SYMBOLS = OWN_OPTION
};

/* A pass of its own, since the names must stand before the first stack. */
static int find_addresses(struct call *call, struct code *code)
{
	AUTO(profile_free) struct profile profile = { .code = code };
	TRY(input_keep(&call->input, &call->err));
	TRY(profile_read(&profile, &call->query.selection, &call->query.grouping, &call->input,
			 call->input.traces, &call->err));
	if (!profile.event_count)
		terminal_note("there are no symbols to embed: record -g takes stacks");
	return code_note_flaws(&profile, UINT64_MAX, true, &call->err);
}

static int write_copy(struct call *call, const struct staging *output, struct code *code)
{
	AUTO(embedding_free) struct embedding embedding = { 0 };
	AUTO(copy_close) struct copy copy = { 0 };
	AUTO(replay_closep) struct replay *replay = NULL;
	const char *name = strcmp(output->path, "-") ? output->path : "the output";
	TRY(copy_open(&copy, output->fd, name, &call->err));
	TRY(replay_open(&call->input, call->input.traces, &replay, &call->err));
	TRY(code ? embedding_attach(&embedding, code, &copy, replay) : 0);
	TRY(copy_replay(&copy, replay));
	if (isatty(STDERR_FILENO))
		terminal_note("%" PRIu64 " event%s in %s", copy.events, copy.events == 1 ? "" : "s",
			      name);
	return 0;
}

static int run(struct call *call)
{
	AUTO(staging_close) struct staging output = { .fd = -1 };
	AUTO(code_free) struct code code = { 0 };
	const char *path = call_option(call, 'o');
	bool embeds = call_option(call, OPT_EMBED_SYMBOLS);
	if (!path)
		return kerf_fail(&call->err, EINVAL,
				 "-o names the trace to write, as in -o new.kerf");
	TRY(call_needs_one_trace(call, "cut takes"));
	if (!embeds && (call_option(call, OPT_SYSROOT) || call_option(call, OPT_DEBUG_DIR)))
		return kerf_fail(&call->err, EINVAL,
				 "--sysroot and --debug-dir are for --embed-symbols");

	TRY(code_take_paths(call, &code.paths));
	TRY(staging_open_file(&output, path, call->input.traces->path, &call->err));
	TRY(embeds ? find_addresses(call, &code) : 0);
	TRY(write_copy(call, &output, embeds ? &code : NULL));
	return staging_commit(&output, &call->err);
}

const struct command cut_command = {
	.name = "cut",
	.usage = "[OPTIONS] FILE -o FILE",
	.summary = "copy a trace, with the names of its code",
	.help = "Writes a trace anew. The copy of a damaged file is whole, with a loss for what is missing.\n\n"
		"  -o, --output FILE   the trace to write; - for standard output\n"
		"  --embed-symbols     store the functions and lines of the sampled stacks, so that the\n"
		"                      copy needs no binaries\n" CODE_HELP "\nExamples:\n"
		"  kerf cut trace.kerf --embed-symbols -o shared.kerf\n"
		"  kerf cut board.kerf --embed-symbols --sysroot rootfs -o named.kerf\n",
	.takes = TAKES_FILE,
	.options =
		(const struct option[]){ { "output", required_argument, NULL, 'o' },
					 { "embed-symbols", no_argument, NULL, OPT_EMBED_SYMBOLS },
					 CODE_OPTIONS,
					 { 0 } },
	.run = run,
};
