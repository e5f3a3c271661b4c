/* What the runs were made under, and the warnings that follow from it. */
#include <inttypes.h>

#include "analyze/commands/census.h"
#include "analyze/commands/compare/contest.h"
#include "analyze/commands/rows.h"
#include "analyze/model/blur.h"
#include "analyze/view/process_text.h"
#include "analyze/view/prose.h"
#include "format/recorder_flags.h"

#define SHOWN_COLUMNS 100

static const struct {
	const char *fact, *what;
} facts[] = {
	{ "host", "host" },
	{ "kernel", "kernel" },
	{ "cpu_model", "CPU" },
	{ "cpus", "number of CPUs" },
	{ "cpus_allowed", "number of CPUs allowed" },
	{ "command", "command" },
	{ "engine", "engine" },
	{ "options", "recorder's options" },
	{ "recorder", "recorder" },
};

struct conditions {
	struct lexicon texts;
	struct buffer why_unknown;
	struct run_facts {
		uint32_t texts[COUNT_OF(facts)];
		int64_t wall_ns; /* -1 for unknown */
		size_t run;
		struct short_text failure; /* the command's status, if it failed */
		bool has_running, is_cut;  /* the second: the command itself was */
	} runs[];
};

void conditions_free(struct conditions *conditions)
{
	if (!conditions)
		return;
	lexicon_free(&conditions->texts);
	buffer_free(&conditions->why_unknown);
	free(conditions);
}

/* Of the probes in a list of events: another build has other ones. */
static void drop_offsets(char *list)
{
	while ((list = strstr(list, "=0x"))) {
		const char *rest = strchrnul(list, ',');
		memmove(list, rest, strlen(rest) + 1);
	}
}

/* Those that bear on the figures, in one spelling. The engine that ran is a fact of its own. */
static void put_options(struct buffer *out, const struct kerf_value *words)
{
	static const int idle[] = { 'o', 'q', 'v', 'p', RECORD_TAG, RECORD_LOG, RECORD_ENGINE };
	AUTO(arena_free) struct arena arena = { 0 };
	char **argv = ARENA_NEW(&arena, char *, words->size + 2);
	int argc = 1;
	for (uint32_t i = 0; argv && i < words->size; i++)
		if (kind_is_text(words->items[i].kind) &&
		    (argv[argc] = arena_text(&arena, words->items[i].text, words->items[i].size)))
			argc++;
	out->failed |= !argv;

	optind = 0;
	for (int option;
	     argv && (argv[0] = "", option = flags_next(argc, argv, true, recorder_flags, NULL));) {
		const struct option *known = recorder_flags;
		bool matters = true;
		while (known->name && known->val != option)
			known++;
		for (size_t i = 0; i < COUNT_OF(idle); i++)
			matters &= option != idle[i];
		if (!matters)
			continue;
		buffer_printf(out, "%s%s%s", out->len ? " " : "", known->name ? "--" : "",
			      known->name ?: "");
		buffer_text(out, known->has_arg ? "=" : "");
		if (option == 'e')
			drop_offsets(optarg);
		text_escape_string(out, known->has_arg ? optarg
					: known->name  ? ""
						       : argv[optind - 1]);
	}
}

int conditions_read(struct contest *c, size_t run)
{
	size_t runs = comparison_runs(&c->comparison);
	AUTO(reader_closep) struct kerf_reader *reader = NULL;
	if (!c->conditions &&
	    !(c->conditions = calloc(1, sizeof(*c->conditions) + runs * sizeof(struct run_facts))))
		return kerf_no_memory(&c->call->err);
	TRY(trace_open(c->entries[run].trace, &reader, &c->call->err));

	struct run_facts *own = &c->conditions->runs[run];
	const struct kerf_value *wall = kerf_reader_fact(reader, "wall_ns");
	*own = (struct run_facts){ .wall_ns = wall ? value_integer(wall, -1) : -1, .run = run };
	for (size_t i = 0; i < COUNT_OF(facts); i++) {
		AUTO(buffer_free) struct buffer safe = { 0 }, text = { 0 };
		const struct kerf_value *fact = kerf_reader_fact(reader, facts[i].fact);
		if (fact && fact->kind == KERF_ARRAY && !strcmp(facts[i].fact, "options"))
			put_options(&safe, fact);
		else if (fact)
			render_readable(&safe, fact, NULL);
		blur_text(&text, buffer_string(&safe), safe.len);
		if (safe.failed || text.failed ||
		    !(own->texts[i] = lexicon_number(&c->conditions->texts, text.data, text.len)))
			return kerf_no_memory(&c->call->err);
	}
	return 0;
}

void conditions_take_tree(struct contest *c, size_t run, const struct tree *tree)
{
	struct run_facts *own = &c->conditions->runs[run];
	struct buffer *why = &c->conditions->why_unknown;
	if (tree->command_node && node_failed(tree->command_node))
		own->failure = process_status(tree->command_node);
	own->is_cut = tree->command_node && tree->command_node->fate == FATE_RUNNING;
	if (!why->len && tree->misses_processes)
		buffer_text(why, "without an engine, processes go unseen");
	for (size_t i = 0; i < tree->count; i++) {
		const struct tree_node *node = tree->nodes[i];
		own->has_running |= node->fate == FATE_RUNNING && !node->was_present;
		if (!why->len && node->fate == FATE_EXITED && node->usage[USAGE_MAX_RSS] < 0)
			census_put_why_unknown(tree, why);
	}
}

static void put_fact(struct contest *c, size_t run, size_t fact)
{
	AUTO(buffer_free) struct buffer text = { 0 };
	buffer_text(&text, c->conditions->texts.texts[c->conditions->runs[run].texts[fact]].text);
	text_shorten(&text, 0, SHOWN_COLUMNS);
	if (text.len)
		prose_quote(&c->warnings, buffer_string(&text));
	else
		buffer_text(&c->warnings, "none");
}

static void put_run(struct contest *c, size_t run)
{
	AUTO(buffer_free) struct buffer name = { 0 };
	text_escape_string(&name, c->entries[run].trace->name);
	prose_quote(&c->warnings, buffer_string(&name));
}

/* Under bench, the sides' commands are meant to differ. */
static void warn_of_fact(struct contest *c, size_t fact)
{
	const struct run_facts *runs = c->conditions->runs;
	size_t count = comparison_runs(&c->comparison), first_new = c->comparison.runs[BASE];
	for (size_t run = 1; run < count; run++) {
		size_t other = run > first_new ? first_new : 0;
		if (runs[run].texts[fact] == runs[other].texts[fact] ||
		    (run == first_new && c->command && !strcmp(facts[fact].fact, "command")))
			continue;
		buffer_printf(&c->warnings, "the runs differ in the %s: ", facts[fact].what);
		for (int i = 0; i < 2; i++) {
			put_fact(c, i ? run : other, fact);
			buffer_text(&c->warnings, " in ");
			put_run(c, i ? run : other);
			buffer_text(&c->warnings, i ? "\n" : ", and ");
		}
		return;
	}
}

enum trouble {
	FAILED,
	LOST,
	DAMAGED,
	UNENDED,
	TROUBLES
};

static bool has_trouble(const struct contest *c, size_t run, enum trouble trouble)
{
	const struct entry *entry = &c->entries[run];
	return trouble == FAILED ? *c->conditions->runs[run].failure.text
	       : trouble == LOST
		       ? lost_any(entry->lost) && (entry->lost.count || !entry->is_damaged)
	       : trouble == DAMAGED ? entry->is_damaged
				    : c->conditions->runs[run].has_running;
}

static void warn_of_trouble(struct contest *c, int side, enum trouble trouble)
{
	static const char *const phrases[TROUBLES] = {
		[FAILED] = "the command failed",
		[LOST] = "events were lost",
		[DAMAGED] = "the trace is damaged or unfinished",
		[UNENDED] = "processes outlived the recording, and count as last sampled,",
	};
	size_t start = side ? c->comparison.runs[BASE] : 0, count = 0, first = 0;
	for (size_t run = start; run < start + c->comparison.runs[side]; run++)
		if (has_trouble(c, run, trouble) && !count++)
			first = run;
	if (!count)
		return;
	buffer_printf(&c->warnings, "%s in %zu of %zu %s run%s%s", phrases[trouble], count,
		      c->comparison.runs[side], side_names[side],
		      c->comparison.runs[side] > 1 ? "s" : "", count > 1 ? ", first " : ": ");
	put_run(c, first);
	if (trouble == FAILED)
		buffer_printf(&c->warnings, " (status %s); such a run counts like any other",
			      c->conditions->runs[first].failure.text);
	if (trouble == LOST)
		buffer_printf(&c->warnings, " (%s)", rows_lost_events(c->entries[first].lost).text);
	buffer_text(&c->warnings, "\n");
}

const char *conditions_flaw(const struct contest *c)
{
	static const char *const flaws[2][2] = {
		{ "the command failed in most base runs", "the command failed in most new runs" },
		{ "the recording ended before the command in most base runs",
		  "the recording ended before the command in most new runs" },
	};
	const struct comparison *comparison = &c->comparison;
	for (int kind = 0; kind < 2 && c->paths[NEW]; kind++) {
		size_t counts[2] = { 0 };
		for (size_t i = 0; i < comparison_runs(comparison); i++) {
			const struct run_facts *run = &c->conditions->runs[i];
			counts[comparison_side(comparison, run->run)] +=
				kind ? run->is_cut : *run->failure.text != '\0';
		}
		bool in_new = 2 * counts[NEW] > comparison->runs[NEW];
		if (in_new != (2 * counts[BASE] > comparison->runs[BASE]))
			return flaws[kind][in_new];
	}
	return NULL;
}

static void warn_of_unknowns(struct contest *c)
{
	size_t listed = 0;
	for (size_t i = 0; i < c->comparison.count; i++) {
		const struct row *row = c->comparison.rows[i];
		if (row->kind != OF_RUN)
			continue;
		bool lacks = false;
		for (int side = BASE; side <= NEW; side++)
			lacks |= row->counts[side] < row->present[side];
		if (!lacks)
			continue;
		buffer_text(&c->warnings, listed++ ? ", " : "unknown in some or all runs: ");
		prose_quote(&c->warnings, row->metric);
	}
	struct buffer *why = &c->conditions->why_unknown;
	if (listed)
		buffer_printf(&c->warnings, "%s%s\n", why->len ? "; " : "", buffer_string(why));
}

static int compare_starts(const void *a, const void *b)
{
	const struct run_facts *x = a, *y = b;
	return COMPARE(x->wall_ns, y->wall_ns) ?: COMPARE(x->run, y->run);
}

/* This puts the runs in the order of their starts. */
static void warn_of_order(struct contest *c)
{
	const struct comparison *comparison = &c->comparison;
	struct run_facts *runs = c->conditions->runs;
	size_t count = comparison_runs(comparison), turns = 0, copy = 0;
	qsort(runs, count, sizeof(*runs), compare_starts);
	for (size_t i = 1; i < count; i++) {
		turns += comparison_side(comparison, runs[i].run) !=
			 comparison_side(comparison, runs[i - 1].run);
		copy = copy ?: runs[i].wall_ns == runs[i - 1].wall_ns ? i : 0;
	}
	if (runs[0].wall_ns < 0)
		return;
	if (copy) {
		put_run(c, runs[copy - 1].run);
		buffer_text(&c->warnings, " and ");
		put_run(c, runs[copy].run);
		buffer_text(&c->warnings, " seem to be one recording, and a copy is no evidence\n");
	}
	if (c->paths[NEW] && count > 2 &&
	    turns < MAX(MIN(comparison->runs[BASE], comparison->runs[NEW]) / 2, 2))
		buffer_text(
			&c->warnings,
			"the sides were not interleaved, so a drift of the machine would look like a change; `kerf bench` runs them in turns\n");
}

void conditions_warn(struct contest *c)
{
	for (enum trouble trouble = 0; trouble < TROUBLES; trouble++)
		for (int side = BASE; side <= NEW; side++)
			warn_of_trouble(c, side, trouble);
	warn_of_unknowns(c);
	for (size_t i = 0; i < COUNT_OF(facts); i++)
		warn_of_fact(c, i);
	warn_of_order(c);
}
