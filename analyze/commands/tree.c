#include <inttypes.h>

#include "analyze/commands/rows.h"
#include "analyze/commands/tree_rows.h"
#include "analyze/view/prose.h"

enum {
	OPT_DEPTH = OWN_OPTION,
	OPT_SORT,
	OPT_COLUMNS,
	OPT_THREADS,
	OPT_NO_FOLD
};

struct printing {
	struct census census; /* first, so that its callback finds the rest */
	struct tree_rows rows;
	struct group_sums {
		struct crowd crowd;
		struct counter_sum *sums;
		size_t sum_count;
	} * groups; /* of --by */
	size_t group_count, group_capacity;

	/* Over all the traces. */
	struct crowd all;
	uint64_t present, found_late, unread;
	int64_t workload_cpu_ns; /* of those that have such a count */
	struct lost lost;
	bool counters_were_asked;
	struct counter_sum of_processes[BOOK_MAX_COUNTERS], of_workload[BOOK_MAX_COUNTERS],
		of_cpus[BOOK_MAX_COUNTERS];
	struct buffer why_unread, why_unended, missed;
};

static int add_to_group(struct printing *p, const struct tree_node *node)
{
	if (!ARRAY_RESERVE(p->groups, p->group_capacity, node->group + 1))
		return kerf_no_memory(&p->census.call->err);
	while (p->group_count <= node->group)
		p->groups[p->group_count++] = (struct group_sums){ .crowd = CROWD_EMPTY };
	struct group_sums *group = &p->groups[node->group];
	const struct counter_book *book = &p->rows.columns.book;
	if (group->sum_count < book->counter_count) {
		struct counter_sum *sums = ARENA_NEW(&p->census.call->query.arena,
						     struct counter_sum, book->counter_count);
		if (!sums)
			return kerf_no_memory(&p->census.call->err);
		for (size_t i = 0; i < group->sum_count; i++)
			sums[i] = group->sums[i];
		*group = (struct group_sums){ group->crowd, sums, book->counter_count };
	}
	crowd_add(&group->crowd, node);
	book_sum_node(book, node, group->sums);
	return 0;
}

static int take_trace(struct census *census)
{
	struct printing *p = (struct printing *)census;
	const struct tree *tree = &census->tree;
	const struct counter_book *book = &p->rows.columns.book;
	TRY(tree_columns_meet(&p->rows.columns));
	p->counters_were_asked |= tree->counters_were_asked;
	book_sum_workload(book, p->of_workload);
	book_sum_cpus(book, p->of_cpus);
	if (census->call->table.format == TABLE_TEXT)
		tree_estimate_cpu(&census->tree);
	if (!p->missed.len)
		census_put_missed(tree, &p->missed);
	p->workload_cpu_ns = amount_add(p->workload_cpu_ns, MAX(tree->workload_cpu_ns, 0));
	for (size_t i = 0; i < tree->count; i++) {
		const struct tree_node *node = tree->nodes[i];
		crowd_add(&p->all, node);
		book_sum_node(book, node, p->of_processes);
		if (node->was_present)
			++*(node_start_ns(node) > 0 ? &p->found_late : &p->present);
		if (node->fate == FATE_EXITED &&
		    (node->usage[USAGE_CPU] < 0 || node->cpu_estimated) && !p->unread++)
			census_put_why_unknown(tree, &p->why_unread);
		if (node->fate == FATE_LOST && !p->why_unended.len &&
		    node->details->lost_reason.kind)
			render_readable(&p->why_unended, &node->details->lost_reason, NULL);
		if (p->rows.columns.is_grouped)
			TRY(add_to_group(p, node));
	}
	lost_join(&p->lost, tree->lost);
	return p->rows.columns.is_grouped ? 0 : tree_rows_put(&p->rows);
}

static struct fold_row group_row(const struct printing *p, uint32_t group)
{
	return (struct fold_row){ .crowd = p->groups[group].crowd,
				  .total = p->groups[group].crowd.own };
}

static int compare_groups(const void *a, const void *b, void *context)
{
	const struct printing *p = context;
	struct fold_order by = p->rows.fold.order;
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
	struct fold_row one = group_row(p, x), other = group_row(p, y);
	int order = by.key == FOLD_BY_PID || by.key == FOLD_BY_COMM
			    ? 0
			    : COMPARE(fold_rank(NULL, by, &one), fold_rank(NULL, by, &other));
	return order ?: grouping_compare(&p->census.call->query.grouping, x, y);
}

static int put_groups(struct printing *p)
{
	AUTO_FREE uint32_t *order = calloc(p->group_count, sizeof(*order));
	if (!order)
		return kerf_no_memory(&p->census.call->err);
	for (uint32_t i = 0; i < p->group_count; i++)
		order[i] = i;
	qsort_r(order, p->group_count, sizeof(*order), compare_groups, p);
	for (size_t i = 0; i < p->group_count; i++) {
		struct fold_row row = group_row(p, order[i]);
		rows_put_keys(p->census.call, order[i]);
		TRY(tree_columns_put(
			&p->rows.columns,
			&(struct tree_line){ .row = &row,
					     .sums = p->groups[order[i]].sums,
					     .sum_count = p->groups[order[i]].sum_count }));
	}
	return 0;
}

static void describe_totals(const struct printing *p, struct buffer *text)
{
	const struct crowd *all = &p->all;
	bool is_partial = sum_is_partial(&all->own, USAGE_CPU) || all->running || p->missed.len;
	prose_processes(text, all->count);
	if (all->own.usage[USAGE_CPU] > 0 || (!all->own.usage[USAGE_CPU] && !is_partial)) {
		buffer_text(text, is_partial		   ? ", at least "
				  : all->own.cpu_estimated ? ", about "
							   : ", ");
		prose_amount(text, all->own.usage[USAGE_CPU], "ns");
		buffer_text(text, " of CPU time");
	}
	if (all->own.failed)
		buffer_printf(text, ", %" PRIu32 " failed", all->own.failed);
	if (all->running)
		buffer_printf(text, ", %" PRIu32 " still running (figures as last sampled)",
			      all->running);
	if (p->present)
		buffer_printf(text,
			      ", %" PRIu64 " already running (figures from the trace's start)",
			      p->present);
	if (p->found_late)
		buffer_printf(text, ", %" PRIu64 " started meanwhile and found later",
			      p->found_late);
}

static void put_unknowns(struct printing *p, struct buffer *out, struct buffer *text, size_t width)
{
	if (p->missed.len)
		prose_wrap(out, "", &p->missed, width);
	if (p->unread) {
		buffer_text(text, "The usage of ");
		prose_processes(text, p->unread);
		buffer_printf(text, " is unknown: %s.%s", buffer_string(&p->why_unread),
			      p->all.own.cpu_estimated
				      ? " ~ marks CPU time from the task-clock counter."
				      : "");
		prose_wrap(out, "", text, width);
	}
	if (p->workload_cpu_ns > 0) {
		buffer_text(text, "The whole workload used ");
		prose_amount(text, p->workload_cpu_ns, "ns");
		buffer_text(text, " of CPU time, by its task-clock counter.");
		prose_wrap(out, "", text, width);
	}
	if (p->all.unended) {
		buffer_text(text, "The recorder lost sight of ");
		prose_processes(text, p->all.unended);
		if (p->why_unended.len)
			buffer_printf(text, " (%s%s)", p->all.unended > 1 ? "the first: " : "",
				      buffer_string(&p->why_unended));
		buffer_text(text, ".");
		prose_wrap(out, "", text, width);
	}
	if (lost_any(p->lost)) {
		buffer_printf(text, "The trace lost %s of processes, so some may be missing.",
			      rows_lost_events(p->lost).text);
		prose_wrap(out, "", text, width);
	}
}

/* Counts that have no row: those of all processes together, and those of CPUs. */
static void put_counts(struct printing *p, struct buffer *out, struct buffer *text, size_t width)
{
	const struct tree_columns *c = &p->rows.columns;
	const struct counter_sum *const rows[] = { p->of_workload, p->of_cpus };
	bool shows_counts = false;
	for (size_t i = 0; i < c->count; i++)
		shows_counts |= c->chosen[i]->put == tree_put_counted;
	for (size_t i = !p->counters_were_asked; i < COUNT_OF(rows); i++) {
		counted_describe(text, &c->book, rows[i], false);
		if (!text->len)
			continue;
		size_t len = text->len;
		buffer_text(text, "; ");
		counted_describe(text, &c->book, rows[i], true);
		text->len = text->len > len + 2 ? text->len : len;
		buffer_text(text, ".");
		counted_explain_marks(text, &c->book, rows[i]);
		prose_wrap(out, i ? "On the CPUs: " : "All together: ", text, width);
	}
	if (shows_counts)
		counted_explain_marks(text, &c->book, p->of_processes);
	if (c->counted_left_out)
		buffer_printf(
			text,
			"%s%zu more counters and metrics do not fit; see --columns and --json.",
			text->len ? " " : "", c->counted_left_out);
	if (text->len)
		prose_wrap(out, "", text, width);
}

static int print_footer(struct printing *p)
{
	AUTO(buffer_free) struct buffer out = { 0 }, text = { 0 };
	size_t width = terminal_columns() ?: SIZE_MAX;
	describe_totals(p, &text);
	prose_wrap(&out, "", &text, width);
	put_unknowns(p, &out, &text, width);
	put_counts(p, &out, &text, width);
	if (p->rows.has_folded) {
		buffer_text(
			&text,
			"×N sums N like siblings, (+N) hides N descendants; see --under and --no-fold.");
		prose_wrap(&out, "", &text, width);
	}
	return terminal_print(&out, &p->census.call->err);
}

static int read_depth(struct call *call, size_t *ret)
{
	const char *text = call_option(call, OPT_DEPTH);
	*ret = text ? strtoul(text, NULL, 10) : SIZE_MAX;
	if (text && (!*text || text[strspn(text, "0123456789")] || *ret >= TREE_NONE))
		return kerf_fail(
			&call->err, EINVAL,
			"--depth takes a number of levels below the root, from 0, not '%.40s'",
			text);
	return 0;
}

static int read_options(struct printing *p)
{
	struct call *call = p->census.call;
	struct fold *fold = &p->rows.fold;
	bool is_grouped = call->query.grouping.key_count;
	if (is_grouped && (call_option(call, OPT_DEPTH) || call_option(call, OPT_THREADS)))
		return kerf_fail(
			&call->err, EINVAL,
			"--by gives totals and no tree, so it does not go with --depth or --threads");
	fold->folds = call->table.format == TABLE_TEXT && !call_option(call, OPT_NO_FOLD);
	p->census.keeps_threads = p->rows.shows_threads = call_option(call, OPT_THREADS);
	TRY(read_depth(call, &fold->depth));
	TRY(tree_columns_order(call_option(call, OPT_SORT)
				       ?: is_grouped ? "cpu"
						     : "start",
			       &fold->order, &call->err));
	tree_columns_prepare(&p->rows.columns, call_option(call, OPT_COLUMNS));
	return 0;
}

static int print_all(struct printing *p)
{
	struct call *call = p->census.call;
	call->table.is_long = true;
	TRY(read_options(p));
	TRY(census_run(&p->census));
	if (p->rows.columns.is_grouped)
		TRY(put_groups(p));
	TRY(table_finish(&call->table, &call->err));
	return call->table.format == TABLE_TEXT ? print_footer(p) : 0;
}

static int run(struct call *call)
{
	struct printing p = { .census = { .call = call, .take = take_trace },
			      .rows.columns.census = &p.census,
			      .all = CROWD_EMPTY };
	int r = print_all(&p);
	tree_rows_free(&p.rows);
	free(p.groups);
	buffer_free(&p.why_unread);
	buffer_free(&p.why_unended);
	buffer_free(&p.missed);
	return r;
}

static const struct option options[] = {
	{ "depth", required_argument, NULL, OPT_DEPTH },
	{ "sort", required_argument, NULL, OPT_SORT },
	{ "columns", required_argument, NULL, OPT_COLUMNS },
	{ "threads", no_argument, NULL, OPT_THREADS },
	{ "no-fold", no_argument, NULL, OPT_NO_FOLD },
	{ 0 },
};

const struct command tree_command = {
	.name = "tree",
	.usage = "[OPTIONS] FILE",
	.summary = "who ran, and what did each use?",
	.help = "Shows each process under its parent, with its own figures and the totals that include its\n"
		"descendants. As text, a tree of over 50 is folded. --by gives totals in place of the tree.\n"
		"--where and --by can name elapsed, status, argv, filename and the fields of proc:exit.\n\n"
		"  --depth N           only so many levels below the root\n"
		"  --sort KEY          siblings by start, pid or comm, or the largest first: elapsed, cpu,\n"
		"                      total_cpu, max_rss, read, write, processes, failed, ...\n"
		"  --columns LIST      keys of --json, counters, metrics, timeline, status and command;\n"
		"                      +LIST adds to the usual\n"
		"  --threads           each process's later threads too\n"
		"  --no-fold           a row for every process\n"
		"\nExamples:\n"
		"  kerf tree trace.kerf\n"
		"  kerf tree trace.kerf --under make --depth 2 --sort total_cpu\n"
		"  kerf tree trace.kerf --by comm\n"
		"  kerf tree trace.kerf --where 'elapsed > 1s || status != 0' --columns +user,runq\n"
		"  kerf tree trace.kerf --json | jq .counters\n",
	.takes = TAKES_FORMAT | TAKES_SELECTION | TAKES_BY,
	.options = options,
	.run = run,
};
