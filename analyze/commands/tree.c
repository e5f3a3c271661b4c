#include "analyze/model/tree.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "analyze/commands/rows.h"

#define MAX_DRAWN_DEPTH 24
#define MAX_COUNTERS 64

struct printing {
	struct call *call;
	struct tree tree;
	const struct trace *trace;
	uint64_t first_id; /* ids go on from one trace of a folder to the next */
	struct buffer text;

	uint64_t count, running, failed;
	int64_t cpu_ns;
	bool cpu_is_partial;
};

static int select_process(void *context, const struct tree_node *node, const struct run *exit)
{
	struct selection *s = &((struct printing *)context)->call->query.selection;
	const struct process *process = node->process;
	struct subject subject = {
		.event = exit,
		.time_ns = process->start_ns,
		.origin = { process->pid, process->pid, KERF_UNKNOWN },
		.process = process,
		.name = process_part(process, IMAGE_COMM),
	};
	if (process->start_ns >= s->to_ns || (exit && node->end_ns < s->from_ns) ||
	    !selection_is_during(s, &subject))
		return false;

	struct reading reading;
	struct names *names = &s->syntax.names;
	names_read(names, &subject, PAIR_END, &reading);
	if (exit && process->start_ns != TIME_UNKNOWN)
		names_set(names, MEANS_DURATION, value_signed(node->end_ns - process->start_ns),
			  &reading);
	for (unsigned i = 0; i < names->count; i++)
		for (int part = IMAGE_FILENAME; part <= IMAGE_ARGV; part++)
			if (!strcmp(names->list[i].field, image_part_names[part]))
				reading.values[i] = process_part(process, part);
	return condition_holds(s->where, &reading);
}

static void start_table(struct call *call)
{
	struct table *t = &call->table;
	if (call->input.is_folder)
		table_column(t, "file", "file", COLUMN_LEFT);
	table_column(t, "id", NULL, 0);
	table_column(t, "parent", NULL, 0);
	table_column(t, "pid", "pid", 0);
	table_column(t, "uid", NULL, 0);
	table_column(t, "comm", NULL, 0);
	table_column(t, "argv", NULL, 0);
	rows_time_columns(call, "start_ns", "start");
	table_column(t, "end_ns", "elapsed", 0);
	table_column(t, "cpu_ns", "cpu", 0);
	table_column(t, "user_ns", NULL, 0);
	table_column(t, "system_ns", NULL, 0);
	table_column(t, "runq_ns", NULL, 0);
	table_column(t, "max_rss_bytes", "max rss", COLUMN_SPARE);
	table_column(t, "read_bytes", "read", COLUMN_SPARE);
	table_column(t, "write_bytes", "written", COLUMN_SPARE);
	table_column(t, "exit_code", "status", 0);
	table_column(t, "signal", NULL, 0);
	table_column(t, "running", NULL, 0);
	table_column(t, "counters", NULL, 0);
	table_column(t, "counters_estimated", NULL, 0);
	table_column(t, "counters_user_only", NULL, 0);
	table_column(t, NULL, "command", COLUMN_LEFT | COLUMN_CUT);
}

static void put_status(struct table *t, const struct tree_node *node)
{
	char shown[32] = "?";
	int64_t signal = node->usage[USAGE_SIGNAL];
	const char *name = signal > 0 && signal < NSIG ? sigabbrev_np((int)signal) : NULL;
	if (node->process->alive)
		snprintf(shown, sizeof(shown), "running");
	else if (name)
		snprintf(shown, sizeof(shown), "SIG%s", name);
	else if (signal >= 0 || node->usage[USAGE_EXIT_CODE] >= 0)
		snprintf(shown, sizeof(shown), "%s%" PRId64, signal < 0 ? "" : "signal ",
			 signal < 0 ? node->usage[USAGE_EXIT_CODE] : signal);
	table_put_as(t, value_if_known(node->usage[USAGE_EXIT_CODE]), shown);
	table_put(t, value_if_known(signal), NULL);
	table_put(t, value_bool(node->process->alive), NULL);
}

static void put_counters(struct table *t, const struct tree_node *node)
{
	struct kerf_value counts[2 * MAX_COUNTERS], estimated[MAX_COUNTERS],
		user_only[MAX_COUNTERS];
	uint32_t size = 0, estimated_count = 0, user_only_count = 0;
	for (const struct tree_counter *c = node->counters; c && size < COUNT_OF(counts);
	     c = c->next) {
		counts[size++] = c->name;
		counts[size++] = value_if_known(c->count);
		if (c->estimated)
			estimated[estimated_count++] = c->name;
		if (c->user_only)
			user_only[user_only_count++] = c->name;
	}
	table_put(t, (struct kerf_value){ .kind = KERF_NESTED, .size = size, .items = counts },
		  NULL);
	table_put(t, value_array(estimated, estimated_count), NULL);
	table_put(t, value_array(user_only, user_only_count), NULL);
}

static void draw_branches(struct buffer *out, const struct tree *tree, const struct tree_node *node,
			  size_t depth)
{
	const struct tree_node *chain[MAX_DRAWN_DEPTH];
	size_t drawn = 0;
	for (; node->above != &tree->top && drawn < MAX_DRAWN_DEPTH; node = node->above)
		chain[drawn++] = node;
	if (depth > drawn)
		buffer_printf(out, "(%zu deep) ", depth);
	while (drawn--)
		buffer_text(out,
			    chain[drawn]->next ? (drawn ? "│ " : "├─") : (drawn ? "  " : "└─"));
}

static const char *draw_command(struct printing *p, const struct tree_node *node, size_t depth)
{
	const struct process *process = node->process;
	struct kerf_value argv = process_part(process, IMAGE_ARGV),
			  comm = process_part(process, IMAGE_COMM);
	const struct kerf_value *command = kerf_reader_fact(p->tree.replay->reader, "command_pid");
	p->text.len = 0;
	draw_branches(&p->text, &p->tree, node, depth);
	if (!process->parent && (!command || value_integer(command, -1) != process->pid))
		buffer_text(&p->text, "(parent unknown) ");
	buffer_text(&p->text, node->has_executed ? "" : "(fork) ");
	render_readable(&p->text, argv.kind != KERF_ABSENT && node->has_executed ? &argv : &comm,
			NULL);
	return buffer_string(&p->text);
}

static void put_node(struct printing *p, const struct tree_node *node, size_t depth)
{
	static const enum usage_part parts[] = { USAGE_CPU,  USAGE_USER,    USAGE_SYSTEM,
						 USAGE_RUNQ, USAGE_MAX_RSS, USAGE_READ,
						 USAGE_WRITE };
	struct table *t = &p->call->table;
	const struct process *process = node->process;
	bool timed = process->start_ns != TIME_UNKNOWN && node->end_ns != TIME_UNKNOWN;
	if (p->call->input.is_folder)
		table_put(t, value_string(p->trace->path), NULL);
	table_put(t, value_unsigned(p->first_id + process->id), NULL);
	table_put(t,
		  process->parent ? value_unsigned(p->first_id + process->parent->id)
				  : VALUE_ABSENT,
		  NULL);
	table_put(t, value_if_known(process->pid), NULL);
	table_put(t, process_part(process, IMAGE_UID), NULL);
	table_put(t, process_part(process, IMAGE_COMM), NULL);
	table_put(t, process_part(process, IMAGE_ARGV), NULL);
	rows_put_time(p->call, p->trace, process->start_ns);
	table_put_as(t, node->end_ns == TIME_UNKNOWN ? VALUE_ABSENT : value_signed(node->end_ns),
		     timed && t->format == TABLE_TEXT
			     ? units_show(node->end_ns - process->start_ns, "ns").text
			     : "-");
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		table_put(t, value_if_known(node->usage[parts[i]]), i < 4 ? "ns" : "bytes");
	put_status(t, node);
	put_counters(t, node);
	table_put_as(t, VALUE_ABSENT, t->format == TABLE_TEXT ? draw_command(p, node, depth) : "");

	p->count++;
	p->running += process->alive;
	p->failed += node->usage[USAGE_EXIT_CODE] > 0 || node->usage[USAGE_SIGNAL] >= 0;
	p->cpu_is_partial |=
		node->usage[USAGE_CPU] < 0 ||
		__builtin_add_overflow(p->cpu_ns, node->usage[USAGE_CPU], &p->cpu_ns) ||
		node->end_ns == TIME_UNKNOWN;
}

static int print_trace(struct printing *p, struct trace *trace)
{
	struct call *call = p->call;
	struct selection *selection = &call->query.selection;
	p->trace = trace;
	TRY(selection_open(selection, &call->input, trace, &call->err));
	tree_attach(&p->tree, selection->replay);
	TRY(replay_run(selection->replay));
	TRY(survey_glance(&call->query.known, selection->replay));
	TRY(selection_review(selection, true));
	rows_note_losses(trace, &(struct sources){ { "process", "counters" }, 2, false },
			 selection->from_ns, selection->to_ns);

	size_t depth = 0;
	for (const struct tree_node *node = p->tree.top.first; node;) {
		put_node(p, node, depth);
		if (node->first) {
			node = node->first;
			depth++;
			continue;
		}
		for (; !node->next && depth; depth--)
			node = node->above;
		node = node->next;
	}
	p->first_id += selection->replay->processes.count;
	return buffer_check(&p->text, &call->err);
}

static int print_totals(struct printing *p)
{
	p->text.len = 0;
	buffer_printf(&p->text, "%" PRIu64 " process%s, %s%s of CPU time", p->count,
		      p->count == 1 ? "" : "es", p->cpu_is_partial ? "at least " : "",
		      units_show(p->cpu_ns, "ns").text);
	if (p->failed)
		buffer_printf(&p->text, ", %" PRIu64 " failed", p->failed);
	if (p->running)
		buffer_printf(&p->text, ", %" PRIu64 " still running (figures as last sampled)",
			      p->running);
	buffer_byte(&p->text, '\n');
	return terminal_print(&p->text, &p->call->err);
}

static int print_all(struct printing *p)
{
	struct call *call = p->call;
	struct selection *selection = &call->query.selection;
	start_table(call);
	for (size_t i = 0; i < call->input.count; i++) {
		p->tree = (struct tree){ .select = selection_is_empty(selection) ? NULL
										 : select_process,
					 .context = p };
		int r = print_trace(p, &call->input.traces[i]);
		tree_free(&p->tree);
		TRY(r);
	}
	TRY(selection_diagnose(selection, &call->query.known, call->input.voice, &call->err));
	if (!p->count)
		return kerf_fail(&call->err, ENOENT,
				 p->first_id ? "the selection keeps no process"
					     : "the trace has no processes");
	TRY(table_finish(&call->table, &call->err));
	return call->table.format == TABLE_TEXT ? print_totals(p) : 0;
}

static int run(struct call *call)
{
	struct printing p = { .call = call };
	int r = print_all(&p);
	buffer_free(&p.text);
	return r;
}

const struct command tree_command = {
	.name = "tree",
	.usage = "[OPTIONS] FILE",
	.summary = "who ran, and what did each use?",
	.help = "Shows each process under its parent, with its own figures, without its children's. --where\n"
		"can test duration, argv, filename and the fields of proc:exit.\n\n"
		"\nExamples:\n"
		"  kerf tree trace.kerf\n"
		"  kerf tree trace.kerf --under make --where 'duration > 1s || exit_code != 0'\n"
		"  kerf tree trace.kerf --json | jq .counters\n",
	.takes = TAKES_FORMAT | TAKES_SELECTION,
	.run = run,
};
