#include "analyze/commands/explain.h"

#include "analyze/commands/rows.h"
#include "analyze/view/process_text.h"

enum {
	OPT_PATH = OWN_OPTION
};

/* About what the other columns of --path take, and what of that a time. */
#define FIGURES_WIDTH 44
#define TIME_WIDTH 12
#define LEAST_COMMAND_WIDTH 20

static void start_links(struct call *call)
{
	struct table *t = &call->table;
	t->is_long = true;
	if (call->input.is_folder)
		table_column(t, "file", "file", COLUMN_LEFT | COLUMN_CUT);
	rows_time_columns(call, "from_ns", "from");
	table_column(t, "duration_ns", "for", 0);
	table_column(t, "running_ns", "running", 0);
	table_column(t, "runq_ns", NULL, 0);
	table_column(t, "asleep_ns", NULL, 0);
	table_column(t, "id", NULL, 0);
	table_column(t, "pid", "pid", 0);
	table_column(t, "comm", NULL, 0);
	table_column(t, "argv", "command", COLUMN_LEFT | COLUMN_CUT);
}

static int put_links(const struct census *census, const struct explanation *e)
{
	struct call *call = census->call;
	struct table *t = &call->table;
	AUTO(buffer_free) struct buffer command = { 0 };
	size_t columns = terminal_columns();
	size_t taken = FIGURES_WIDTH +
		       (call->query.selection.wall ? rows_short_wall_width() - TIME_WIDTH : 0);
	size_t room = columns ? MAX(columns, taken + LEAST_COMMAND_WIDTH) - taken : SIZE_MAX;
	for (size_t i = 0; i < e->path.count; i++) {
		uint32_t place = e->path.links[i].place;
		const struct tree_node *node = place == TREE_NONE ? NULL : e->tree->nodes[place];
		struct spent spent = link_spent(&e->path, &e->activity, i);
		if (call->input.is_folder)
			table_put(t, value_string(census->trace->path), NULL);
		rows_put_short_time(call, census->trace, e->path.links[i].from_ns);
		table_put(t, value_signed(spent_length_ns(&spent)), "ns");
		table_put(t,
			  value_if_known(spent.unknown_ns && !spent.running_ns ? -1
									       : spent.running_ns),
			  "ns");
		table_put(t, value_if_known(spent.unknown_ns ? -1 : spent.waiting_ns), "ns");
		table_put(t, value_if_known(spent.unknown_ns ? -1 : spent.asleep_ns), "ns");
		table_put(t, node ? value_unsigned(census->first_id + node->id) : VALUE_ABSENT,
			  NULL);
		table_put(t, value_if_known(node ? node->pid : -1), NULL);
		table_put(t, exec_part(node ? node->exec : NULL, IMAGE_COMM), NULL);
		command.len = 0;
		if (node && t->format == TABLE_TEXT)
			process_put_command(&command, e->tree, node->exec, room);
		table_put_as(t, tree_argv(e->tree, node ? node->exec : NULL),
			     buffer_string(&command));
	}
	return buffer_check(&command, &call->err);
}

static int take_trace(struct census *census)
{
	struct call *call = census->call;
	AUTO(explanation_free) struct explanation e = { 0 };
	tree_keep_main_execs(&census->tree);
	TRY(explanation_make(&e, &census->tree, &call->err));
	if (call_option(call, OPT_PATH))
		return put_links(census, &e);
	if (census->sleeps_told_by) {
		e.sleeps.by_calls = census->sleeps_told_by == TOLD_BY_CALLS;
		TRY(sleeps_find(&e.sleeps, e.tree, &e.path, &call->input, census->trace,
				&call->err));
		rows_note_losses(census->trace, &(struct sources){ { "kernel" }, 1, false },
				 e.activity.from_ns, e.activity.to_ns);
	}
	struct explain_counts counts = { 0 };
	int r = explain_count(&counts, &e, &call->err)
			?: (call->table.format == TABLE_TEXT
				    ? explain_print_screen
				    : explain_put_rows)(census, &e, &counts);
	book_free(&counts.book);
	return r;
}

static int run(struct call *call)
{
	struct census census = { .call = call, .keeps_samples = true, .take = take_trace };
	if (call_option(call, OPT_PATH))
		start_links(call);
	else if (call->table.format != TABLE_TEXT)
		explain_start_table(call);
	TRY(input_keep(&call->input, &call->err));
	TRY(census_run(&census));
	return call->table.column_count ? table_finish(&call->table, &call->err) : 0;
}

static const struct option options[] = {
	{ "path", no_argument, NULL, OPT_PATH },
	{ 0 },
};

const struct command explain_command = {
	.name = "explain",
	.usage = "[OPTIONS] FILE",
	.summary = "where did the time go?",
	.help = "Tells on one screen why a workload took as long as it did, the most important first: what ran\n"
		"alone, how many CPUs were in use, and which processes the end waited for. That critical path\n"
		"is inferred from when processes started and ended.\n\n"
		"  --path              only the critical path, link by link\n"
		"\nExamples:\n"
		"  kerf explain trace.kerf\n"
		"  kerf explain trace.kerf --under make --from 10s\n"
		"  kerf explain trace.kerf --json | jq 'select(.section == \"finding\").text'\n",
	.takes = TAKES_FORMAT | TAKES_SELECTION,
	.options = options,
	.run = run,
};
