#include "analyze/commands/top.h"

#include "analyze/commands/editing.h"
#include "analyze/view/top_cells.h"
#include "format/text.h"

#define MOST_SAMPLES 100000
#define MOST_ROWS 10000000

enum {
	OPT_SHOW = OWN_OPTION,
	OPT_SORT,
	OPT_ENGINE,
	OPT_SOCKET,
	OPT_LAST,
	OPT_PROMETHEUS
};

static const struct option options[] = {
	{ "interval", required_argument, NULL, 'i' },
	{ "samples", required_argument, NULL, 's' },
	{ "rows", required_argument, NULL, 'n' },
	{ "count", required_argument, NULL, 'c' },
	{ "duration", required_argument, NULL, 'd' },
	{ "attach", required_argument, NULL, 'p' },
	{ "user", required_argument, NULL, 'u' },
	{ "output", required_argument, NULL, 'o' },
	{ "dashboard", no_argument, NULL, 't' },
	{ "show", required_argument, NULL, OPT_SHOW },
	{ "sort", required_argument, NULL, OPT_SORT },
	{ "engine", required_argument, NULL, OPT_ENGINE },
	{ "socket", required_argument, NULL, OPT_SOCKET },
	{ "last", required_argument, NULL, OPT_LAST },
	{ "prometheus", no_argument, NULL, OPT_PROMETHEUS },
	{ 0 },
};

static int take_show(struct top *top, const char *list)
{
	AUTO_FREE char *copy = strdup(list);
	if (!copy)
		return kerf_no_memory(&top->call->err);
	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		struct nearest nearest = { .wanted = word };
		unsigned found = 0;
		for (unsigned kind = SERIES_MEM; kind < SERIES_KINDS; kind++) {
			const char *name =
				vital_kind_names[kind == SERIES_PAGING ? SERIES_MEM : kind];
			found |= (unsigned)(!strcmp(word, name) || !strcmp(word, "all")) << kind;
			if (kind != SERIES_PAGING)
				nearest_offer(&nearest, name);
		}
		if (!found)
			return nearest_fail(&nearest, "word for --show", &top->call->err);
		top->kinds |= found;
	}
	return 0;
}

static int take_sort(struct top *top, const char *word)
{
	struct nearest nearest = { .wanted = word };
	top->digest.order = strcmp(word, "name") ? -1 : ROW_NAME;
	nearest_offer(&nearest, "name");
	for (const struct top_column *column = top_columns; column->key; column++) {
		if (!strcmp(word, column->title) || !strcmp(word, column->key))
			top->digest.order = column->figure;
		nearest_offer(&nearest, column->title);
	}
	return top->digest.order < 0 ? nearest_fail(&nearest, "column", &top->call->err) : 0;
}

static int take_grouping(struct top *top)
{
	const struct query *query = &top->call->query;
	for (unsigned i = 0; i < query->grouping.key_count; i++) {
		const char *word =
			query->selection.syntax.names.list[query->grouping.names[i]].word;
		unsigned label = 0;
		while (label < LABELS && strcmp(word, label_names[label]) != 0)
			label++;
		if (label == LABELS)
			return kerf_fail(&top->call->err, EINVAL,
					 "top adds up --by comm, name, user or cgroup, not '%.40s'",
					 word);
		top->digest.by |= 1u << label;
	}
	return 0;
}

/* On a file, -p and -u select what they would have recorded. */
static int select_any(struct call *call, const char *list, bool of_users)
{
	AUTO(buffer_free) struct buffer text = { 0 };
	for (const char *at = list;; at++) {
		struct kerf_value word = value_text(at, strcspn(at, ","));
		bool is_number = word.size && strspn(at, "0123456789") == word.size;
		if (!is_number && (!of_users || !word.size))
			return kerf_fail(&call->err, EINVAL, "%s: '%.80s' is not a list of %s",
					 of_users ? "-u" : "-p", list, of_users ? "users" : "pids");
		buffer_printf(&text, "%s%s == ", text.len ? " || " : "",
			      !of_users	  ? "pid"
			      : is_number ? "uid"
					  : "user");
		if (is_number)
			buffer_add(&text, at, word.size);
		else
			render_literal(&text, &word);
		if (!*(at += word.size))
			break;
	}
	const char *kept = text.failed ? NULL : arena_text(&call->query.arena, text.data, text.len);
	return kept ? selection_option(&call->query.selection, "where", kept, &call->err)
		    : kerf_no_memory(&call->err);
}

static int check_file(struct top *top)
{
	struct call *call = top->call;
	const char *option = top->interval   ? "-i"
			     : top->duration ? "-d"
			     : top->output   ? "-o"
			     : top->engine   ? "--engine"
					     : NULL;
	if (option)
		return kerf_fail(&call->err, EINVAL,
				 "%s is for live mode; on a file, use -s, --from and --to", option);
	if (top->pids)
		TRY(select_any(call, top->pids, false));
	return top->users ? select_any(call, top->users, true) : 0;
}

static int check_live(struct top *top)
{
	struct call *call = top->call;
	const struct selection *selection = &call->query.selection;
	top->interval = top->interval ?: "200ms";
	TRY(units_parse_time(top->interval, "-i", &top->interval_ns, &call->err));
	if (top->interval_ns < NS_PER_MS)
		return kerf_fail(&call->err, EINVAL, "-i needs a time of at least 1ms");
	if (top->output && !strcmp(top->output, "-"))
		return kerf_fail(&call->err, EINVAL,
				 "-o needs a file: top itself writes to standard output");
	if (selection->during || selection->from.kind > MOMENT_TRACE ||
	    selection->to.kind > MOMENT_TRACE)
		return kerf_fail(&call->err, EINVAL,
				 "--during, and a wall time for --from or --to, need a file");
	return 0;
}

static int take_options(struct top *top)
{
	struct call *call = top->call;
	TRY(call_count(call, 's', "-s", MOST_SAMPLES, &top->samples));
	TRY(call_count(call, 'n', "-n", MOST_ROWS, &top->rows));
	TRY(call_count(call, 'c', "-c", INT32_MAX, &top->summaries));
	for (size_t i = 0; i < call->given_count; i++)
		if (call->given[i].option == OPT_SHOW)
			TRY(take_show(top, call->given[i].value));
	TRY(take_sort(top, call_option(call, OPT_SORT) ?: "mean"));
	TRY(take_grouping(top));
	if (call_option(call, 't') &&
	    (call->table.format != TABLE_TEXT || top->summaries || call_option(call, 'n')))
		return kerf_fail(&call->err, EINVAL, "-t does not go with --json, --csv, -c or -n");
	if (top->is_prometheus && (call_option(call, 't') || call->table.format != TABLE_TEXT ||
				   top->summaries || call->input.count > 1))
		return kerf_fail(
			&call->err, EINVAL,
			"--prometheus prints one summary of one trace, without -t, -c, --json or --csv");
	top->summaries = top->is_prometheus ? 1 : top->summaries;
	return top->is_live ? check_live(top) : check_file(top);
}

static void top_free(struct top *top)
{
	sweeps_free(&top->sweeps);
	history_free(&top->history);
	digest_free(&top->digest);
}

static int fetch(struct call *call, const char *socket_path)
{
	int64_t last_ns;
	if (socket_path ? call->input.count > 0 : call_option(call, OPT_LAST) != NULL)
		return kerf_fail(&call->err, EINVAL,
				 socket_path ? "give a file or --socket, and not both"
					     : "--last is for --socket");
	TRY(units_parse_time(call_option(call, OPT_LAST) ?: "1min", "--last", &last_ns,
			     &call->err));
	if (last_ns <= 0)
		return kerf_fail(&call->err, EINVAL, "--last needs a time above 0");
	if (call_option(call, OPT_LAST) && call->query.selection.from.kind)
		return kerf_fail(&call->err, EINVAL, "give --last or --from, and not both");
	return socket_path ? editing_fetch(call, socket_path, last_ns) : 0;
}

static int run(struct call *call)
{
	const char *socket_path = call_option(call, OPT_SOCKET);
	bool is_prometheus = call_option(call, OPT_PROMETHEUS);
	TRY(fetch(call, socket_path));
	bool sums_all =
		(socket_path || is_prometheus) && call->input.count && !call_option(call, 't');
	AUTO(top_free)
	struct top top = {
		.call = call,
		.is_live = !call->input.count,
		.interval = call_option(call, 'i'),
		.pids = call_option(call, 'p'),
		.users = call_option(call, 'u'),
		.engine = call_option(call, OPT_ENGINE),
		.duration = call_option(call, 'd'),
		.output = call_option(call, 'o'),
		.is_prometheus = is_prometheus,
		.samples = sums_all ? MOST_SAMPLES : 10,
		.rows = 10,
		.kinds = 1u << SERIES_PROCESS | 1u << SERIES_SYSTEM,
	};
	TRY(take_options(&top));
	return call_option(call, 't') ? top_show_dashboard(&top) : top_print(&top);
}

const struct command top_command = {
	.name = "top",
	.usage = "[OPTIONS] [FILE]",
	.summary = "what was busy, when? Live without a file",
	.help = "Sums up fast samples as least, mean and greatest, so that a burst shows. CPU time and\n"
		"delays are percentages of one CPU.\n\n"
		"  -t                  a dashboard with charts; ? lists its keys\n"
		"  -s N                samples to a summary (10)\n"
		"  -n N                processes in a summary (10)\n"
		"  -c N                end after so many summaries\n"
		"  -p PID,...          these processes; live, their descendants too\n"
		"  -u USER,...         these users' processes\n"
		"  --sort COLUMN       as max, runq, rss or name (mean)\n"
		"  --show LIST         more figures: disk, net, mem, pressure, or all\n"
		"  -i TIME             live: between samples (200ms)\n"
		"  -d TIME             live: end after this long\n"
		"  -o FILE             live: record too\n"
		"  --engine NAME       live: how processes are followed, as for record\n"
		"  --socket PATH       sum up the last minute of a flight recorder, or --last TIME\n"
		"  --prometheus        one summary, for node_exporter's text file collector\n"
		"\nExamples:\n"
		"  kerf top -t\n"
		"  kerf top -i 50ms -s 40 -d 1min --by user --show disk\n"
		"  kerf top trace.kerf --from 30s --to 40s --sort max\n"
		"  kerf top --socket /run/kerf.sock --show all --by name --prometheus\n"
		"  kerf top trace.kerf --json | jq 'select(.pid and .max > 90)'\n",
	.takes = TAKES_FOLLOW | TAKES_FORMAT | TAKES_SELECTION | TAKES_BY | TAKES_FILE_OR_NONE,
	.options = options,
	.run = run,
};
