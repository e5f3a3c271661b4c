/* kerf report: which sections a trace's page has. */
#include "analyze/commands/report/flames.h"
#include "analyze/commands/report/page.h"
#include "analyze/commands/tabling.h"

#define MOST_MEASURES 32
#define MOST_FOUND_PAIRS 16
#define MOST_VALUES 90000
#define OPT_SOURCE_FOLDER (OPT_DEBUG_DIR + 1)

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct measures {
	const char *texts[MOST_MEASURES + MOST_FOUND_PAIRS];
	size_t count, asked_count;
};

static void add_measure(struct measures *m, const char *text)
{
	for (size_t i = 0; i < m->count; i++)
		if (!strcmp(m->texts[i], text))
			return;
	m->texts[m->count++] = text;
}

static int list_measures(struct page *page, const struct survey *survey, struct measures *m)
{
	struct call *call = page->call;
	for (const struct given *given = call->given; given < call->given + call->given_count;
	     given++) {
		if (given->option == 'm' && m->count == MOST_MEASURES)
			return kerf_fail(&call->err, E2BIG, "a report takes at most %d of -m",
					 MOST_MEASURES);
		if (given->option == 'm')
			add_measure(m, given->value);
	}
	m->asked_count = m->count;
	for (const struct offer *offer = survey->offers; offer < survey->offers + survey->count;
	     offer++) {
		AUTO(buffer_free) struct buffer text = { 0 };
		if (!offer_is_sure_pair(offer))
			continue;
		if (m->count == m->asked_count + MOST_FOUND_PAIRS)
			return page_add_notes(
				page,
				"some pairs are left out; 'kerf list' names them, and -m adds one\n");
		buffer_printf(&text, "duration(%s)", offer->text);
		const char *kept = arena_text(&call->query.arena, text.data, text.len);
		TRY(kept && !text.failed ? 0 : kerf_no_memory(&call->err));
		add_measure(m, kept);
	}
	return 0;
}

/* A section that could not be made is left out, with the reason, unless that is to be expected. */
static int excuse(struct page *page, const char *what, int made)
{
	AUTO(buffer_free) struct buffer note = { 0 };
	const char *why = page->call->err.message;
	if (made || strstr(why, "no process"))
		return MIN(made, 0);
	buffer_printf(&note, "the page lacks %s: %.*s\n", what, (int)strcspn(why, "\n"), why);
	return page_add_notes(page, buffer_string(&note));
}

static int add_distribution(struct page *page, const char *text, size_t most, bool is_asked)
{
	int made = page_ask(page, "stats", text, &stats_command, WORDS("--", text));
	if (made <= 0)
		return made == 0 && is_asked ? -EINVAL : excuse(page, text, made);
	TRY(page_ask(page, "hist", text, &hist_command, WORDS("--", text)));
	return excuse(page, "some values",
		      page_make(page, "values", text, report_values,
				&(struct values_request){ text, most }));
}

static int add_profile(struct page *page, const struct search_paths *paths)
{
	AUTO(flames_free) struct flames flames = { .code.paths = *paths };
	AUTO(buffer_free) struct buffer lines = { 0 };
	struct call *call = page->call;
	const char *hottest[FLAMES_HOTTEST], *words[2 * MAX_GIVEN_OPTIONS + 3] = { "--source" };
	size_t count = 2;
	if (flames_read_in_time(&flames, call) < 0)
		return excuse(page, "the profile", 0);
	flames_put(&flames, &lines);
	page_add(page, "flames", NULL, &lines);

	for (const struct given *given = call->given; given < call->given + call->given_count;
	     given++)
		if (given->option >= OPT_SYSROOT && given->option <= OPT_SOURCE_FOLDER) {
			words[count++] =
				(const char *[]){ "--sysroot", "--debug-dir",
						  "--source-dir" }[given->option - OPT_SYSROOT];
			words[count++] = given->value;
		}
	for (size_t i = 0, found = flames_find_hottest(&flames, hottest); i < found; i++) {
		words[1] = hottest[i];
		TRY(page_ask(page, "source", hottest[i], &profile_command, words));
	}
	/* It is asked for what it has to say about missing names and broken stacks. */
	words[0] = "--rows";
	words[1] = "1";
	return MIN(page_ask(page, "hottest", NULL, &profile_command, words), 0);
}

static int add_start(struct page *page)
{
	AUTO(buffer_free) struct buffer lines = { 0 };
	struct call *call = page->call;
	const struct selection *s = &call->query.selection;
	const struct trace *trace = call->input.traces;
	PAGE_ROW(&lines, value_string(trace->path),
		 s->from.kind ? value_signed(s->from_ns) : VALUE_ABSENT,
		 value_signed(MIN(s->to_ns, trace->end_ns)), value_bool(call->input.damaged),
		 value_string(trace->flaw));
	page_put_selection(call, &lines);
	for (const struct gap *gap = trace->losses.gaps;
	     gap < trace->losses.gaps + trace->losses.count; gap++)
		if (gap->until_ns >= s->from_ns && gap->from_ns < s->to_ns)
			PAGE_ROW(&lines, value_signed(gap->from_ns),
				 value_signed(MIN(gap->until_ns, trace->end_ns)),
				 value_string(gap_source(gap)), value_if_known(gap->count));
	page_add(page, "report", NULL, &lines);
	int made = page_ask(page, "info", NULL, &info_command, (const char *const[]){ NULL });
	return made ? MIN(made, 0) : -EIO;
}

static int run(struct call *call)
{
	AUTO(page_free) struct page page = { .call = call };
	AUTO(tabling_close) struct tables tables = { 0 };
	AUTO(survey_free) struct survey survey = { .wants_counters = true };
	struct measures m = { 0 };
	struct search_paths paths = { 0 };
	const char *source_folder = call_option(call, OPT_SOURCE_FOLDER);
	TRY(page_check(call));
	TRY(code_take_paths(call, &paths));
	TRY(source_folder ? code_check_folder(call, "--source-dir", source_folder) : 0);
	TRY(call_needs_one_trace(call, "report takes"));
	TRY(tabling_open(call, &tables));
	TRY(trace_needs_one_host(call->input.traces, "a report shows", &call->err));
	TRY(survey_read(&survey, &call->input, &call->err));
	TRY(list_measures(&page, &survey, &m));

	TRY(add_start(&page));
	for (size_t i = 0; i < m.count; i++)
		TRY(add_distribution(&page, m.texts[i], MOST_VALUES / m.count, i < m.asked_count));
	TRY(excuse(
		&page, "the findings",
		page_ask(&page, "explain", NULL, &explain_command, (const char *const[]){ NULL })));
	TRY(excuse(&page, "the processes",
		   page_make(&page, "processes", NULL, report_processes, NULL)));
	TRY(excuse(&page, "the series", page_make(&page, "series", NULL, report_series, &survey)));
	TRY(excuse(&page, "the events", page_make(&page, "events", NULL, report_events, NULL)));
	TRY(survey.has_stacks ? add_profile(&page, &paths) : 0);
	tabling_note_losses(call, NULL);
	return page_write(&page);
}

const struct command report_command = {
	.name = "report",
	.usage = "[OPTIONS] FILE -o PAGE.html",
	.summary = "one page to look at, and to send",
	.help = "Writes a page that needs no server and no network: findings, a time line, distributions,\n"
		"series, a flame graph and the events. A large trace is reduced, and the page says how.\n\n"
		"  -o, --output FILE   the page\n"
		"  -m MEASURE          show its distribution too, beside those of the trace's pairs\n" CODE_HELP
		"  --source-dir DIR    where the source is now\n"
		"\nExamples:\n"
		"  kerf report trace.kerf -o trace.html\n"
		"  kerf report trace.kerf --from 10s --to 12s -m 'devices[*].queue' -o spike.html\n",
	.takes = TAKES_SELECTION,
	.options = (const struct option[]){ { "output", required_argument, NULL, 'o' },
					    { "measure", required_argument, NULL, 'm' },
					    { "source-dir", required_argument, NULL,
					      OPT_SOURCE_FOLDER },
					    CODE_OPTIONS,
					    { 0 } },
	.run = run,
};
