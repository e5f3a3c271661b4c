#include "analyze/commands/census.h"

#include <fnmatch.h>

#include "analyze/commands/rows.h"
#include "analyze/model/kernel/sleeps.h"
#include "analyze/view/process_text.h"

static bool is_elapsed(const struct name *name)
{
	return !name->may_be_text &&
	       (!strcmp(name->word, "elapsed") || !strcmp(name->word, "elapsed_ns"));
}

static bool is_status(const struct name *name)
{
	return !name->may_be_text && !strcmp(name->word, "status");
}

/* Refuses what only an event has, and makes the names of columns known. */
static int check_names(struct call *call)
{
	struct selection *s = &call->query.selection;
	struct names *names = &s->syntax.names;
	uint32_t used = condition_names(s->where);
	for (unsigned i = 0; i < call->query.grouping.key_count; i++)
		used |= 1u << call->query.grouping.names[i];
	if (s->cpus)
		return kerf_fail(
			&call->err, EINVAL,
			"--cpu selects events, and a process has no one CPU; for CPU time, try --where 'cpu_ns > 100ms'");
	if (used & names_meaning(names, MEANS_CPU))
		return kerf_fail(
			&call->err, EINVAL,
			"cpu is the number of a CPU, which a process does not have; its CPU time is cpu_ns");
	if (s->types)
		return kerf_fail(
			&call->err, EINVAL,
			"--type selects events, and a process has no event type; try --comm, or kerf dump");
	for (struct name *name = names->list; name < names->list + names->count; name++) {
		name->seen |= is_elapsed(name) || is_status(name);
		name->holds_time |= is_elapsed(name);
	}
	return 0;
}

static struct kerf_value read_status(struct census *c, const struct tree_node *node)
{
	if (node->signal <= 0 && node->fate != FATE_RUNNING)
		return value_if_known(node->exit_code);
	c->status = process_status(node);
	return value_string(c->status.text);
}

static void read_process(struct census *c, const struct tree_node *node,
			 const struct subject *subject, struct reading *ret)
{
	struct names *names = &c->call->query.selection.syntax.names;
	int64_t start_ns = node_start_ns(node);
	names_read(names, subject, PAIR_END, ret);
	if (subject->event && start_ns != TIME_UNKNOWN)
		names_set(names, MEANS_DURATION, value_signed(node->last_ns - start_ns), ret);
	for (unsigned i = 0; i < names->count; i++) {
		const char *field = names->list[i].field;
		if (!strcmp(field, image_part_names[IMAGE_FILENAME]))
			ret->values[i] = exec_part(node->exec, IMAGE_FILENAME);
		else if (!strcmp(field, image_part_names[IMAGE_ARGV]))
			ret->values[i] = tree_argv(&c->tree, node->exec);
		else if (is_elapsed(&names->list[i]))
			ret->values[i] = value_signed(node_seen_ns(node));
		else if (is_status(&names->list[i]))
			ret->values[i] = read_status(c, node);
		for (int part = 0; part < USAGE_PARTS; part++)
			if (!strcmp(field, tree_usage_name(part)))
				ret->values[i] = value_if_known(node->usage[part]);
	}
}

static int select_process(void *context, struct tree_node *node, const struct process *process,
			  const struct run *exit)
{
	struct census *c = context;
	struct query *query = &c->call->query;
	struct selection *s = &query->selection;
	struct subject subject = {
		.event = exit,
		.time_ns = process->start_ns,
		.origin = { process->pid, process->pid, KERF_UNKNOWN },
		.process = process,
		.name = process_part(process, IMAGE_COMM),
	};
	if (node->first_ns >= s->to_ns ||
	    (node->fate != FATE_RUNNING && node->last_ns < s->from_ns) ||
	    !selection_is_during(s, &subject))
		return false;

	struct reading reading;
	read_process(c, node, &subject, &reading);
	if (!condition_holds(s->where, &reading))
		return false;
	int group = grouping_find(&query->grouping, &reading, &c->call->err);
	node->group = (uint32_t)group;
	return group < 0 ? group : true;
}

static int read_trace(struct census *c, struct trace *trace)
{
	struct call *call = c->call;
	struct selection *selection = &call->query.selection;
	bool takes_all = selection_is_empty(selection) && !call->query.grouping.key_count;
	TRY(selection_open(selection, &call->input, trace, &call->err));
	TRY(c->keeps_samples ? trace_needs_one_host(trace, "explain is about", &call->err) : 0);
	c->tree = (struct tree){ .select = takes_all ? NULL : select_process,
				 .context = c,
				 .keeps_threads = c->keeps_threads,
				 .keeps_samples = c->keeps_samples,
				 .from_ns = selection->from_ns,
				 .to_ns = selection->to_ns };
	TRY(tree_attach(&c->tree, selection->replay));
	TRY(replay_run(selection->replay));
	c->sleeps_told_by = sleeps_told_by(selection->replay->reader);
	TRY(survey_glance(&call->query.known, selection->replay));
	TRY(selection_review(selection, true));
	if (!c->takes_empty)
		rows_note_losses(trace, &(struct sources){ { "process", "counters" }, 2, false },
				 selection->from_ns, selection->to_ns);
	return 0;
}

static void offer_programs(struct census *c)
{
	size_t at = 0;
	for (const struct tree_program *program; (program = slots_next(&c->tree.names, &at));) {
		AUTO(buffer_free) struct buffer name = { 0 };
		render_readable(&name, &program->image.parts[IMAGE_COMM], NULL);
		nearest_offer(&c->programs, buffer_string(&name));
		c->has_program |= fnmatch(c->programs.wanted, buffer_string(&name), 0) == 0;
	}
}

static int take_trace(struct census *c, struct trace *trace, bool *has_any)
{
	struct call *call = c->call;
	struct selection *selection = &call->query.selection;
	int r = read_trace(c, trace);
	selection_close(selection);
	TRY(r);
	TRY(tree_arrange(&c->tree, &call->err));
	if (trace == &call->input.traces[call->input.count - 1])
		TRY(selection_diagnose(selection, &call->query.known, call->input.voice,
				       &call->err));
	*has_any |= c->tree.count > 0;
	c->trace = trace;
	if (!*has_any && c->programs.wanted)
		offer_programs(c);
	return c->tree.count || c->takes_empty ? c->take(c) : 0;
}

int census_run(struct census *c)
{
	struct call *call = c->call;
	bool has_any = false;
	TRY(check_names(call));
	c->programs.wanted = call->query.selection.comm_word;
	for (size_t i = 0; i < call->input.count; i++) {
		int r = take_trace(c, &call->input.traces[i], &has_any);
		c->first_id += c->tree.seen_count;
		tree_free(&c->tree);
		c->tree = (struct tree){ 0 };
		TRY(r);
	}
	if (has_any)
		return 0;
	if (c->programs.count && !c->has_program)
		return nearest_fail(&c->programs, "program", &call->err);
	return kerf_fail(&call->err, ENOENT,
			 c->first_id ? "the selection keeps no process"
				     : "the trace has no processes");
}

void census_put_why_unknown(const struct tree *tree, struct buffer *out)
{
	if (value_is_text(&tree->engine, "perf") || value_is_text(&tree->engine, "ftrace")) {
		buffer_text(out, "the ");
		render_readable(out, &tree->engine, NULL);
		buffer_text(out, " engine cannot read that at an exit, as --engine ptrace can");
	} else {
		buffer_text(out, "the recorder could not read that");
	}
}

void census_put_missed(const struct tree *tree, struct buffer *out)
{
	if (tree->misses_processes)
		buffer_printf(out, "%sWithout an engine, the recorder %s.", out->len ? " " : "",
			      tree->misses_children
				      ? "saw none of the command's children"
				      : "missed what lived between two looks at /proc");
}
