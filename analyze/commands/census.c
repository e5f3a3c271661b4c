#include "analyze/commands/census.h"

#include "analyze/commands/rows.h"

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
	c->tree = (struct tree){ .select = takes_all ? NULL : select_process,
				 .context = c,
				 .keeps_threads = c->keeps_threads,
				 .keeps_samples = c->keeps_samples,
				 .from_ns = selection->from_ns,
				 .to_ns = selection->to_ns };
	TRY(tree_attach(&c->tree, selection->replay));
	TRY(replay_run(selection->replay));
	TRY(survey_glance(&call->query.known, selection->replay));
	TRY(selection_review(selection, true));
	rows_note_losses(trace, &(struct sources){ { "process", "counters" }, 2, false },
			 selection->from_ns, selection->to_ns);
	return 0;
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
	return c->tree.count ? c->take(c) : 0;
}

int census_run(struct census *c)
{
	struct call *call = c->call;
	bool has_any = false;
	for (size_t i = 0; i < call->input.count; i++) {
		int r = take_trace(c, &call->input.traces[i], &has_any);
		c->first_id += c->tree.seen_count;
		tree_free(&c->tree);
		c->tree = (struct tree){ 0 };
		TRY(r);
	}
	if (has_any)
		return 0;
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
