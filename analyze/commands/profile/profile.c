#include "analyze/commands/code_notes.h"
#include "analyze/commands/picture.h"
#include "analyze/commands/profile/profiler.h"
#include "format/text.h"

/* As text, without --no-fold. */
#define MOST_ROWS 25
#define LEAST_SHARE 0.01

enum {
	OPT_BY = OWN_OPTION,
	OPT_CALLERS, /* these three are in the order of enum focus */
	OPT_CALLEES,
	OPT_SOURCE,
	OPT_TREE,
	OPT_FOLDED,
	OPT_EVENT,
	OPT_INLINE,
	OPT_NO_INLINE,
	OPT_SORT,
	OPT_NO_FOLD,
	OPT_SOURCE_DIR,
};

static void profiler_free(struct profiler *p)
{
	hotspots_free(&p->hotspots);
	profile_free(&p->profile);
	code_free(&p->code);
}

static int take_key(struct profiler *p, const char *word, size_t len)
{
	static const char *const parts[] = { "object", "symbol", "line" };
	struct query *query = &p->call->query;
	const char *copy = arena_text(&query->arena, word, len);
	TRY(copy ? 0 : kerf_no_memory(&p->call->err));
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (!strcmp(copy, parts[i])) {
			p->hotspots.by |= 1u << i;
			return 0;
		}
	return grouping_option(&query->grouping, &query->selection.syntax, copy, &p->call->err);
}

static int take_keys(struct profiler *p, const char *list)
{
	for (size_t len;; list += len + 1) {
		list += strspn(list, " ");
		TRY(take_key(p, list, len = strcspn(list, ",")));
		if (!list[len])
			return 0;
	}
}

static int take_view(struct profiler *p)
{
	struct call *call = p->call;
	struct hotspots *h = &p->hotspots;
	for (int option = OPT_CALLERS; option <= OPT_SOURCE; option++)
		if (call_option(call, option)) {
			if (TAKE(h->focus, FOCUS_CALLERS + (option - OPT_CALLERS)))
				return kerf_fail(
					&call->err, EINVAL,
					"give only one of --callers, --callees and --source");
			h->symbol = call_option(call, option);
		}
	int trees = !!call_option(call, OPT_TREE) + !!call_option(call, OPT_FOLDED) +
		    !!call_option(call, 'o');
	h->is_tree = trees;
	if (trees + (h->focus == FOCUS_ITSELF) > 1)
		return kerf_fail(&call->err, EINVAL,
				 "give only one of --tree, --folded, --source and -o");
	if (call_option(call, OPT_FOLDED) && call->table.format != TABLE_TEXT)
		return kerf_fail(&call->err, EINVAL,
				 "--folded does not go with --json or --csv; --tree does");
	if (h->focus == FOCUS_ITSELF && call_option(call, OPT_BY))
		return kerf_fail(&call->err, EINVAL, "--source goes by line, and takes no --by");
	if ((trees || h->focus == FOCUS_ITSELF) &&
	    (call_option(call, 'n') || call_option(call, OPT_SORT)))
		return kerf_fail(
			&call->err, EINVAL,
			"-n and --sort are for a list, and not for --tree, --folded, --source or -o");
	return picture_check(call, call_option(call, 'o'));
}

static int take_frames(struct profiler *p)
{
	struct call *call = p->call;
	struct hotspots *h = &p->hotspots;
	int inlining = 0;
	for (const struct given *given = call->given; given < call->given + call->given_count;
	     given++) {
		TRY(given->option == OPT_BY ? take_keys(p, given->value) : 0);
		inlining = given->option == OPT_INLINE || given->option == OPT_NO_INLINE
				   ? given->option
				   : inlining;
	}
	if (!call_option(call, OPT_BY))
		TRY(take_keys(p, h->focus == FOCUS_ITSELF  ? "line"
				 : h->is_tree && !h->focus ? "comm,symbol"
							   : "symbol"));
	if (!h->by && (h->is_tree || h->focus))
		h->by = BY_SYMBOL;

	bool is_plain = !h->focus && !(h->by & BY_LINE) && (!h->is_tree || h->by == BY_OBJECT);
	h->depth = inlining == OPT_INLINE || (!inlining && !is_plain) ? FRAMES_INLINED
		   : h->by & BY_LINE				      ? FRAMES_WITH_LINES
								      : FRAMES_OF_SYMBOLS;
	return 0;
}

static int take_options(struct profiler *p)
{
	struct call *call = p->call;
	TRY(take_view(p));
	TRY(take_frames(p));
	const char *order = call_option(call, OPT_SORT) ?: p->hotspots.focus ? "total" : "self";
	if (strcmp(order, "self") != 0 && strcmp(order, "total") != 0)
		return kerf_fail(&call->err, EINVAL, "--sort takes self or total, not '%.80s'",
				 order);
	p->order = strcmp(order, "self") ? ORDER_BY_TOTAL : ORDER_BY_SELF;

	bool folds = call->table.format == TABLE_TEXT && !call_option(call, OPT_NO_FOLD);
	p->most_rows = folds ? MOST_ROWS : SIZE_MAX;
	p->least_share = folds ? LEAST_SHARE : 0;
	TRY(call_count(call, 'n', "-n", PROFILE_MAX_STEPS, &p->most_rows));
	if ((p->source_folder = call_option(call, OPT_SOURCE_DIR)))
		TRY(code_check_folder(call, "--source-dir", p->source_folder));
	return code_take_paths(call, &p->code.paths);
}

static int read_traces(struct profiler *p)
{
	struct call *call = p->call;
	struct query *query = &call->query;
	TRY(query->selection.during ? input_keep(&call->input, &call->err) : 0);
	for (struct trace *trace = call->input.traces;
	     trace < call->input.traces + call->input.count; trace++) {
		TRY(profile_read(&p->profile, &query->selection, &query->grouping, &call->input,
				 trace, &call->err));
		TRY(selection_review(&query->selection, false));
		TRY(survey_glance(&query->known, query->selection.replay));
	}
	if (!p->profile.event_count)
		return kerf_fail(&call->err, ENOENT,
				 "there are no sampled stacks; record -g takes them");
	return selection_diagnose(&query->selection, &query->known, call->input.voice, &call->err);
}

/* Stacks and a picture are of one event: the first that has samples. */
static int choose_events(struct profiler *p, bool is_one)
{
	const char *name = call_option(p->call, OPT_EVENT);
	AUTO(buffer_free) struct buffer names = { 0 };
	uint64_t named = 0;
	for (uint32_t i = 0; i < p->profile.event_count; i++) {
		const struct sampled_event *event = &p->profile.events[i];
		buffer_printf(&names, "%s%s", i ? ", " : "", event->name);
		named |= (uint64_t)(!name || !strcmp(name, event->name)) << i;
		p->shown |= named & (uint64_t) !!event->all.samples << i;
	}
	if (!named)
		return kerf_fail(&p->call->err, ENOENT,
				 "--event: no stacks were sampled on '%.80s', but on %s", name,
				 buffer_string(&names));
	if (is_one && p->shown & (p->shown - 1)) {
		p->shown &= -p->shown;
		terminal_note("this shows %s; --event chooses among %s",
			      p->profile.events[__builtin_ctzll(p->shown)].name,
			      buffer_string(&names));
	}
	return 0;
}

static int check_focus(struct profiler *p)
{
	const struct hotspots *h = &p->hotspots;
	struct nearest nearest = { .wanted = h->symbol };
	AUTO(buffer_free) struct buffer hint = { 0 };
	size_t at = 0;
	for (size_t i = 1; i < h->count; i++)
		if (profiler_shows(p, h->list[i].event))
			return 0;
	for (const struct function *function; (function = slots_next(&p->code.functions, &at));)
		if (strcmp(function->name, h->symbol) != 0)
			nearest_offer(&nearest, function->name);
	nearest_describe(&nearest, &hint);
	return kerf_fail(&p->call->err, ENOENT, "no selected stack has a function '%.200s'%s",
			 h->symbol, buffer_string(&hint));
}

/* A picture that was asked for cannot just be missing. */
static int explain_silence(struct profiler *p)
{
	struct call *call = p->call;
	const char *why = lost_any(p->profile.lost) ? "all samples are lost"
			  : selection_is_empty(&call->query.selection)
				  ? "no sample was taken; a short run needs a higher -F"
				  : "the selection keeps no sample";
	if (call_option(call, 'o'))
		return kerf_fail(&call->err, ENOENT, "there is nothing to draw: %s", why);
	terminal_note("%s", why);
	return call->table.format == TABLE_TEXT ? 0 : profiler_start_table(p, 0);
}

static int show(struct profiler *p)
{
	struct call *call = p->call;
	const char *picture = call_option(call, 'o');
	bool is_folded = call_option(call, OPT_FOLDED);
	TRY(choose_events(p, picture || is_folded));
	if (!p->shown)
		return explain_silence(p);
	TRY(hotspots_sum(&p->hotspots, &p->profile, &call->err));
	TRY(code_note_flaws(&p->profile, p->shown, p->hotspots.by, &call->err));
	TRY(p->hotspots.focus ? check_focus(p) : 0);
	if (is_folded && lost_any(p->profile.lost))
		terminal_note("%s samples are lost", rows_lost_text(p->profile.lost).text);
	return picture				   ? profiler_flame(p, picture)
	       : is_folded			   ? profiler_folded(p)
	       : p->hotspots.is_tree		   ? profiler_tree(p)
	       : p->hotspots.focus == FOCUS_ITSELF ? profiler_source(p)
						   : profiler_list(p);
}

static int run(struct call *call)
{
	AUTO(profiler_free) struct profiler p = { .call = call, .profile.code = &p.code };
	TRY(take_options(&p));
	TRY(read_traces(&p));
	TRY(show(&p));
	return call->table.format == TABLE_TEXT ? 0 : table_finish(&call->table, &call->err);
}

static const struct option options[] = {
	{ "by", required_argument, NULL, OPT_BY },
	{ "callers", required_argument, NULL, OPT_CALLERS },
	{ "callees", required_argument, NULL, OPT_CALLEES },
	{ "source", required_argument, NULL, OPT_SOURCE },
	{ "tree", no_argument, NULL, OPT_TREE },
	{ "folded", no_argument, NULL, OPT_FOLDED },
	{ "output", required_argument, NULL, 'o' },
	{ "event", required_argument, NULL, OPT_EVENT },
	{ "inline", no_argument, NULL, OPT_INLINE },
	{ "no-inline", no_argument, NULL, OPT_NO_INLINE },
	{ "sort", required_argument, NULL, OPT_SORT },
	{ "rows", required_argument, NULL, 'n' },
	{ "no-fold", no_argument, NULL, OPT_NO_FOLD },
	{ "source-dir", required_argument, NULL, OPT_SOURCE_DIR },
	CODE_OPTIONS,
	{ 0 },
};

const struct command profile_command = {
	.name = "profile",
	.usage = "[OPTIONS] FILE",
	.summary = "the functions and lines in which the samples fell",
	.help = "Sums up the stacks of 'kerf record -g'. A function's self is the share of the samples in which\n"
		"it ran, and its total that of those in which it was on the stack. Samples are weighted by\n"
		"their period, and each event has a table of its own.\n\n"
		"  --by LIST           symbol (the default), object or line, and comm, pid, tid, cpu, ...\n"
		"  --callers SYMBOL    who calls it; SYMBOL may have * and ?\n"
		"  --callees SYMBOL    what it calls\n"
		"  --source SYMBOL     its source, with each line's share\n"
		"  --tree              the tree of calls; with --callers or --callees, from that symbol on\n"
		"  --folded            the same as a line for each stack, for other tools\n"
		"  -o, --output FILE   the same as a flame graph, in SVG\n"
		"  --event NAME        only the samples on this event, such as off-cpu\n"
		"  --inline            show inlined functions, as all but the plain list does unasked\n"
		"  --no-inline         count them as the function that they are in\n"
		"  --sort self|total   the order of a list\n"
		"  -n, --rows N        so many rows of a list (25 as text)\n"
		"  --no-fold           all rows\n" CODE_HELP
		"  --source-dir DIR    where the source is now\n"
		"\nExamples:\n"
		"  kerf record --stacks dwarf -- ./job && kerf profile trace.kerf -o flames.svg\n"
		"  kerf profile trace.kerf --callers malloc --tree\n"
		"  kerf profile trace.kerf --during 'span where name == request && duration > 50ms'\n",
	.takes = TAKES_FORMAT | TAKES_SELECTION,
	.options = options,
	.run = run,
};
