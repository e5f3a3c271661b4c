/* Each column of tree. */
#include <inttypes.h>

#include "analyze/commands/rows.h"
#include "analyze/commands/tree_columns.h"
#include "analyze/commands/tree_lists.h"
#include "analyze/view/process_text.h"
#include "analyze/view/timeline.h"

#define FAILURE_MARK "✗ "

/* What only a row of one process has. */
enum {
	FACT_ID,
	FACT_PARENT,
	FACT_USER,
	FACT_ARGV,
	FACT_ARGV_CUT,
	FACT_EXEC_TIME,
	FACT_EARLIER_EXECS,
	FACT_END,
	FACT_SAMPLED_RSS,
	FACT_EXIT_CODE,
	FACT_SIGNAL,
	FACT_RUNNING,
	FACT_PRESENT,
	FACT_PARENT_UNKNOWN,
	FACT_LOST_SIGHT,
	FACT_THREADS,
};

static struct table *table_of(const struct tree_columns *c)
{
	return &c->census->call->table;
}

static bool is_text(const struct tree_columns *c)
{
	return table_of(c)->format == TABLE_TEXT;
}

static struct kerf_value read_list(struct tree_columns *c, const struct tree_node *node, int fact)
{
	const struct tree *tree = &c->census->tree;
	struct kerf_value list = VALUE_ABSENT;
	bool made = fact == FACT_EARLIER_EXECS ? tree_list_execs(tree, node, &c->scratch, &list)
					       : tree_list_threads(node, &c->scratch, &list);
	c->text.failed |= !made;
	return list;
}

static struct kerf_value read_fact(struct tree_columns *c, const struct tree_node *node, int fact)
{
	const struct census *census = c->census;
	switch (fact) {
	case FACT_ID:
		return value_unsigned(census->first_id + node->id);
	case FACT_PARENT:
		return node->parent_id ? value_unsigned(census->first_id + node->parent_id)
				       : VALUE_ABSENT;
	case FACT_USER:
		return node->exec ? node->exec->program->user : VALUE_ABSENT;
	case FACT_ARGV:
		return tree_argv(&census->tree, node->exec);
	case FACT_ARGV_CUT:
		return value_bool(node->exec && node->exec->argv_cut);
	case FACT_EXEC_TIME:
		return value_time(node->has_executed ? node->exec->time_ns : TIME_UNKNOWN);
	case FACT_END:
		return value_time(node_end_ns(node));
	case FACT_SAMPLED_RSS:
		return value_if_known(node->details ? node->details->sampled_rss_bytes : -1);
	case FACT_EXIT_CODE:
		return value_if_known(node->exit_code);
	case FACT_SIGNAL:
		return value_if_known(node->signal);
	case FACT_RUNNING:
		return node->fate == FATE_LOST ? VALUE_ABSENT
					       : value_bool(node->fate == FATE_RUNNING);
	case FACT_PRESENT:
		return value_bool(node->was_present);
	case FACT_PARENT_UNKNOWN:
		return value_bool(node->parent_unknown);
	case FACT_LOST_SIGHT:
		if (node->fate != FATE_LOST)
			return VALUE_ABSENT;
		return node->details->lost_reason.kind ? node->details->lost_reason
						       : value_string("");
	default:
		return read_list(c, node, fact);
	}
}

static void put_fact(struct tree_columns *c, const struct tree_line *line, int fact)
{
	const char *unit = fact == FACT_EXEC_TIME || fact == FACT_END ? "ns"
			   : fact == FACT_SAMPLED_RSS		      ? "bytes"
								      : NULL;
	if (line->node)
		table_put(table_of(c), read_fact(c, line->node, fact), unit);
	else
		table_skip(table_of(c));
}

/* Folded processes show what they all have in common. */
static void put_image(struct tree_columns *c, const struct tree_line *line, int part)
{
	struct tree_node *const *nodes = c->census->tree.nodes;
	const struct fold_row *row = line->row;
	struct kerf_value value =
		line->thread ? VALUE_ABSENT : exec_part(nodes[row->members[0]]->exec, part);
	bool is_shared = !line->thread;
	for (uint32_t i = 1; is_shared && i < row->crowd.count; i++) {
		struct kerf_value other = exec_part(nodes[row->members[i]]->exec, part);
		is_shared = !value_compare(&value, &other);
	}
	if (is_shared)
		table_put(table_of(c), value, NULL);
	else
		table_skip(table_of(c));
}

static void put_comm(struct tree_columns *c, const struct tree_line *line, int part)
{
	if (!line->thread) {
		put_image(c, line, part);
		return;
	}
	process_put_thread(&c->text, line->thread);
	table_put_as(table_of(c), VALUE_ABSENT, buffer_string(&c->text));
}

static void put_pid(struct tree_columns *c, const struct tree_line *line, int part UNUSED)
{
	if (line->row->crowd.count == 1)
		table_put(table_of(c),
			  value_if_known(line->node ? line->node->pid : line->thread->tid), NULL);
	else
		table_skip(table_of(c));
}

static void put_start(struct tree_columns *c, const struct tree_line *line, int part UNUSED)
{
	int64_t start_ns = line->node ? node_start_ns(line->node) : line->row->crowd.first_ns;
	if (line->thread && line->row->crowd.count == 1)
		start_ns = line->thread->start_ns;
	rows_put_short_time(c->census->call, c->census->trace, start_ns);
}

/* Text marks a lower bound, or else an estimate. A lower bound of nothing says nothing. */
static void put_amount(struct tree_columns *c, int64_t amount, bool is_partial, bool is_estimate,
		       const char *unit)
{
	if (is_partial && !amount && is_text(c))
		amount = -1;
	if (amount < 0 || !(is_partial || is_estimate) || !is_text(c)) {
		table_put(table_of(c), value_if_known(amount), unit);
		return;
	}
	buffer_printf(&c->text, "%s%s", is_partial ? "≥" : "~", units_show(amount, unit).text);
	table_put_as(table_of(c), VALUE_ABSENT, buffer_string(&c->text));
}

static void put_elapsed(struct tree_columns *c, const struct tree_line *line, int part UNUSED)
{
	const struct crowd *crowd = &line->row->crowd;
	put_amount(c, crowd->seen_ns, crowd->unended, false, "ns");
}

static void put_usage(struct tree_columns *c, const struct sum *sum, int part)
{
	bool is_size = part == USAGE_READ || part == USAGE_WRITE || part == USAGE_MAX_RSS;
	put_amount(c, sum->usage[part], sum_is_partial(sum, part),
		   part == USAGE_CPU && sum->cpu_estimated, is_size ? "bytes" : "ns");
}

static void put_own(struct tree_columns *c, const struct tree_line *line, int part)
{
	if (line->node && !is_text(c))
		table_put(table_of(c), value_if_known(line->node->usage[part]), NULL);
	else
		put_usage(c, &line->row->crowd.own, part);
}

static void put_total(struct tree_columns *c, const struct tree_line *line, int part)
{
	if (line->thread)
		table_skip(table_of(c));
	else
		put_usage(c, &line->row->total, part);
}

static void put_processes(struct tree_columns *c, const struct tree_line *line, int part UNUSED)
{
	if (line->thread)
		table_skip(table_of(c));
	else
		table_put(table_of(c), value_unsigned(line->row->crowd.count + line->row->below),
			  NULL);
}

static void put_failed(struct tree_columns *c, const struct tree_line *line, int part UNUSED)
{
	uint32_t failed = line->row->total.failed;
	if (failed && is_text(c)) {
		buffer_printf(&c->text, FAILURE_MARK "%" PRIu32, failed);
		table_alert(table_of(c));
	}
	table_put_as(table_of(c), value_unsigned(failed), buffer_string(&c->text));
}

static void put_lower_bounds(struct tree_columns *c, const struct tree_line *line, int part UNUSED)
{
	struct kerf_value keys[USAGE_PARTS];
	size_t count = 0;
	for (const struct tree_column *column = tree_column_list;
	     line->row->total.partial && column->key; column++)
		if (column->put == (c->is_grouped ? put_own : put_total) &&
		    sum_is_partial(&line->row->total, column->part))
			keys[count++] = value_string(column->key);
	table_put(table_of(c), value_array(keys, count), NULL);
}

static void put_counts(struct tree_columns *c, const struct tree_line *line, int which)
{
	struct kerf_value list = VALUE_ABSENT;
	c->text.failed |= !counted_list(&c->book, c->sums, which, &c->scratch, &list);
	if (line->thread)
		table_skip(table_of(c));
	else
		table_put(table_of(c), list, NULL);
}

void tree_put_counted(struct tree_columns *c, const struct tree_line *line, int part)
{
	const struct book_entry *entry = &c->book.entries[part];
	struct book_figure figure = book_figure(&c->book, entry, c->sums);
	if (is_text(c) && !line->thread)
		counted_show(&c->text, entry, figure);
	table_put_as(table_of(c), counted_value(figure), buffer_string(&c->text));
}

static void put_timeline(struct tree_columns *c, const struct tree_line *line, int part UNUSED)
{
	const struct tree *tree = &c->census->tree;
	const struct crowd *crowd = &line->row->crowd;
	struct timeline timeline = { .from_ns = tree->first_ns,
				     .to_ns = tree->last_ns,
				     .width = c->timeline_width };
	if (line->thread)
		timeline_add(&timeline, crowd->first_ns, crowd->last_ns);
	for (uint32_t i = 0; !line->thread && i < crowd->count; i++) {
		const struct tree_node *node = tree->nodes[line->row->members[i]];
		timeline_add(&timeline, node->first_ns, node->last_ns);
	}
	timeline_draw(&timeline, &c->text);
	table_put(table_of(c), value_text(c->text.data, c->text.len), NULL);
}

static void describe_crowd(struct buffer *out, const struct tree *tree, const struct fold_row *row)
{
	const struct crowd *crowd = &row->crowd;
	bool all_known = true;
	for (uint32_t i = 0; i < crowd->count; i++)
		all_known &= tree->nodes[row->members[i]]->exit_code == 0;
	if (crowd->running == crowd->count)
		buffer_text(out, "running");
	else if (crowd->running)
		buffer_printf(out, "%" PRIu32 " running", crowd->running);
	else
		buffer_text(out, all_known ? "0" : "?");
}

/* A row answers for the failures of all the processes that it hides. */
static void put_status(struct tree_columns *c, const struct tree_line *line, int part UNUSED)
{
	const struct fold_row *row = line->row;
	uint32_t own = row->crowd.own.failed, hidden = row->is_closed ? row->total.failed - own : 0;
	if (own || hidden) {
		buffer_text(&c->text, FAILURE_MARK);
		table_alert(table_of(c));
	}
	if (line->thread)
		buffer_text(&c->text, row->crowd.running ? "running" : "");
	else if (line->node && (own || !hidden))
		buffer_text(&c->text, process_status(line->node).text);
	else if (own)
		buffer_printf(&c->text, "×%" PRIu32, own + TAKE(hidden, 0));
	else if (!hidden)
		describe_crowd(&c->text, &c->census->tree, row);
	if (hidden)
		buffer_printf(&c->text, "%s%" PRIu32 " below", own ? ", " : "", hidden);
	table_put(table_of(c), value_string(buffer_string(&c->text)), NULL);
}

static void put_command(struct tree_columns *c, const struct tree_line *line, int part UNUSED)
{
	if (!is_text(c))
		process_put_execs(&c->text, &c->census->tree, line->node, SIZE_MAX);
	table_put_as(table_of(c), value_string(buffer_string(&c->text)), line->command);
}

#define SUMMED (IN_DATA | IN_GROUPS | IS_SORTED)
#define COUNTED (IN_DATA | IN_GROUPS | IS_LEFT)
#define LISTED (SUMMED | IN_GROUP_TEXT)

const struct tree_column tree_column_list[] = {
	{ "id", "id", put_fact, FACT_ID, IN_DATA, 0, 0 },
	{ "parent", "parent", put_fact, FACT_PARENT, IN_DATA, 0, 0 },
	{ "pid", "pid", put_pid, 0, IN_DATA | IS_SORTED, 60, FOLD_BY_PID },
	{ "uid", "uid", put_image, IMAGE_UID, IN_DATA, 0, 0 },
	{ "user", "user", put_fact, FACT_USER, IN_DATA | IS_LEFT, 0, 0 },
	{ "comm", "comm", put_comm, IMAGE_COMM, IN_DATA | IS_LEFT | IS_SORTED, 0, FOLD_BY_COMM },
	{ "filename", "filename", put_image, IMAGE_FILENAME, IN_DATA | IS_LEFT, 0, 0 },
	{ "argv", "argv", put_fact, FACT_ARGV, IN_DATA | IS_LEFT, 0, 0 },
	{ "argv_cut", "argv cut", put_fact, FACT_ARGV_CUT, IN_DATA, 0, 0 },
	{ "cgroup", "cgroup", put_image, IMAGE_CGROUP, IN_DATA | IS_LEFT, 0, 0 },
	{ "exec_ns", "exec", put_fact, FACT_EXEC_TIME, IN_DATA, 0, 0 },
	{ "earlier_execs", "earlier execs", put_fact, FACT_EARLIER_EXECS, IN_DATA | IS_LEFT, 0, 0 },
	{ "start_ns", "start", put_start, 0, IN_DATA | IS_SORTED, 160, FOLD_BY_START },
	{ "end_ns", "end", put_fact, FACT_END, IN_DATA, 0, 0 },
	{ "timeline", "timeline", put_timeline, 0, 0, 76, 0 },
	{ "processes", "processes", put_processes, 0, LISTED, 0, FOLD_BY_PROCESSES },
	{ "elapsed_ns", "elapsed", put_elapsed, 0, LISTED, 50, FOLD_BY_ELAPSED },
	{ "cpu_ns", "cpu", put_own, USAGE_CPU, LISTED, 90, FOLD_BY_OWN },
	{ "user_ns", "user cpu", put_own, USAGE_USER, SUMMED, 0, FOLD_BY_OWN },
	{ "system_ns", "system cpu", put_own, USAGE_SYSTEM, SUMMED, 0, FOLD_BY_OWN },
	{ "runq_ns", "runq", put_own, USAGE_RUNQ, LISTED, 0, FOLD_BY_OWN },
	{ "total_cpu_ns", "total cpu", put_total, USAGE_CPU, IN_DATA | IS_SORTED, 1,
	  FOLD_BY_TOTAL },
	{ "max_rss_bytes", "max rss", put_own, USAGE_MAX_RSS, LISTED, 110, FOLD_BY_OWN },
	{ "sampled_rss_bytes", "sampled rss", put_fact, FACT_SAMPLED_RSS, IN_DATA, 0, 0 },
	{ "read_bytes", "read", put_own, USAGE_READ, LISTED, 140, FOLD_BY_OWN },
	{ "write_bytes", "written", put_own, USAGE_WRITE, LISTED, 140, FOLD_BY_OWN },
	{ "total_runq_ns", "total runq", put_total, USAGE_RUNQ, IN_DATA | IS_SORTED, 0,
	  FOLD_BY_TOTAL },
	{ "total_max_rss_bytes", "total max rss", put_total, USAGE_MAX_RSS, IN_DATA | IS_SORTED, 0,
	  FOLD_BY_TOTAL },
	{ "total_read_bytes", "total read", put_total, USAGE_READ, IN_DATA | IS_SORTED, 0,
	  FOLD_BY_TOTAL },
	{ "total_write_bytes", "total written", put_total, USAGE_WRITE, IN_DATA | IS_SORTED, 0,
	  FOLD_BY_TOTAL },
	{ "failed", "failed", put_failed, 0, LISTED, 0, FOLD_BY_FAILED },
	{ "lower_bounds", "lower bounds", put_lower_bounds, 0, IN_DATA | IN_GROUPS | IS_LEFT, 0,
	  0 },
	{ "exit_code", "exit code", put_fact, FACT_EXIT_CODE, IN_DATA, 0, 0 },
	{ "signal", "signal", put_fact, FACT_SIGNAL, IN_DATA, 0, 0 },
	{ "running", "running", put_fact, FACT_RUNNING, IN_DATA, 0, 0 },
	{ "present", "present", put_fact, FACT_PRESENT, IN_DATA, 0, 0 },
	{ "parent_unknown", "parent unknown", put_fact, FACT_PARENT_UNKNOWN, IN_DATA, 0, 0 },
	{ "lost_sight", "lost sight", put_fact, FACT_LOST_SIGHT, IN_DATA | IS_LEFT, 0, 0 },
	{ "counters", "counters", put_counts, COUNTED_COUNTS, COUNTED, 0, 0 },
	{ "metrics", "metrics", put_counts, COUNTED_METRICS, COUNTED, 0, 0 },
	{ "counters_estimated", "estimated", put_counts, COUNTED_ESTIMATED, COUNTED, 0, 0 },
	{ "counters_user_only", "user only", put_counts, COUNTED_USER_ONLY, COUNTED, 0, 0 },
	{ "threads", "threads", put_fact, FACT_THREADS, IN_DATA | IS_LEFT, 0, 0 },
	{ "status", "status", put_status, 0, 0, 1, 0 },
	{ "command", "command", put_command, 0, IS_LEFT, 1, 0 },
	{ 0 },
};
