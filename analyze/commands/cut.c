#include "analyze/commands/code_notes.h"
#include "analyze/commands/editing.h"
#include "analyze/edit/embed.h"
#include "analyze/edit/redact.h"
#include "analyze/query/profile.h"

enum {
	OPT_EMBED_SYMBOLS = OWN_OPTION,
	OPT_REDACT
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

static int run(struct call *call)
{
	AUTO(editing_close) struct editing editing = { .staging.fd = -1 };
	AUTO(code_free) struct code code = { 0 };
	AUTO(embedding_free) struct embedding embedding = { 0 };
	AUTO(redaction_free) struct redaction redaction = { 0 };
	struct excerpt_request request = { 0 };
	bool embeds = call_option(call, OPT_EMBED_SYMBOLS);
	TRY(call_needs_one_trace(call, "'kerf merge' joins parts; cut takes"));
	if (!embeds && (call_option(call, OPT_SYSROOT) || call_option(call, OPT_DEBUG_DIR)))
		return kerf_fail(&call->err, EINVAL,
				 "--sysroot and --debug-dir are for --embed-symbols");

	TRY(code_take_paths(call, &code.paths));
	TRY(editing_open(&editing, call, call_option(call, 'o')));
	if (call_option(call, OPT_REDACT)) {
		redaction_prepare(&redaction);
		request.steps = &redaction.step;
	}
	if (embeds) {
		TRY(find_addresses(call, &code));
		embedding_prepare(&embedding, &code);
		embedding.step.next = TAKE(request.steps, &embedding.step);
	}
	return editing_excerpt(&editing, call, request);
}

const struct command cut_command = {
	.name = "cut",
	.usage = "[OPTIONS] FILE -o FILE",
	.summary = "copy a trace or a part of it; repair, compress or redact it",
	.help = "Writes what the selection keeps as a trace that stands alone: it starts with the processes\n"
		"and variables of that moment, and its times count from --from. The copy of a damaged file\n"
		"is whole, with a loss for what is missing.\n\n"
		"  -o, --output FILE   the trace to write; - for standard output\n" LEVEL_HELP
		"  --redact            take out command lines, paths, and the names of hosts and users\n"
		"  --embed-symbols     store the functions and lines of the sampled stacks, so that the\n"
		"                      copy needs no binaries\n" CODE_HELP "\nExamples:\n"
		"  kerf cut trace.kerf --from 03:12:40 --to 03:12:50 -o stall.kerf\n"
		"  kerf cut trace.kerf --under nginx --redact --level 19 -o shared.kerf\n"
		"  kerf cut board.kerf --embed-symbols --sysroot rootfs -o named.kerf\n",
	.takes = TAKES_SELECTION,
	.options =
		(const struct option[]){ { "output", required_argument, NULL, 'o' },
					 { "embed-symbols", no_argument, NULL, OPT_EMBED_SYMBOLS },
					 { "redact", no_argument, NULL, OPT_REDACT },
					 LEVEL_OPTION,
					 CODE_OPTIONS,
					 { 0 } },
	.run = run,
};
