#include "analyze/model/tree_events.h"
#include "format/cleanup.h"

static const char *const event_names[EVENT_KINDS] = {
	[EVENT_EXEC] = "proc:exec",
	[EVENT_EXIT] = "proc:exit",
	[EVENT_PRESENT] = "proc:present",
	[EVENT_VANISHED] = "proc:vanished",
	[EVENT_SAMPLE] = "proc:sample",
	[EVENT_SWEEP] = "kerf:sweep",
	[EVENT_COUNTER] = COUNTER_TYPE,
	[EVENT_FORK] = "proc:fork",
	[EVENT_THREAD_PRESENT] = "thread:present",
	[EVENT_THREAD_ENDED] = "thread:ended",
};

static const char *const field_names[FIELD_KINDS] = {
	[USAGE_CPU] = "cpu_ns",
	[USAGE_RUNQ] = "runq_ns",
	[USAGE_READ] = "read_bytes",
	[USAGE_WRITE] = "write_bytes",
	[USAGE_USER] = "user_ns",
	[USAGE_SYSTEM] = "system_ns",
	[USAGE_MAX_RSS] = "max_rss_bytes",
	[FIELD_EXIT_CODE] = "exit_code",
	[FIELD_SIGNAL] = "signal",
	[FIELD_RSS] = "rss_bytes",
	[FIELD_ARGV_CUT] = "argv_cut",
	[FIELD_PARENT_PID] = "parent_pid",
	[FIELD_STARTED] = "started_ns",
	[FIELD_REASON] = "reason",
	[FIELD_PROCESSES] = "processes",
	[FIELD_DURATION] = "duration_ns",
	[FIELD_CHILD_PID] = "child_pid",
	[FIELD_CHILD_TID] = "child_tid",
	[FIELD_COMM] = "comm",
};

const char *tree_usage_name(enum usage_part part)
{
	return field_names[part];
}

void tree_free(struct tree *tree)
{
	if (tree->reading) {
		free(tree->reading->plans);
		slots_free(&tree->reading->threads);
		slots_free(&tree->reading->counts_before);
	}
	for (const struct tree_details *details = tree->details; details; details = details->next)
		free(details->samples);
	free(tree->nodes);
	free(tree->words);
	slots_free(&tree->programs);
	slots_free(&tree->names);
	slots_free(&tree->cpu_counts);
	bulk_free(&tree->node_memory);
	bulk_free(&tree->memory);
	arena_free(&tree->arena);
}

static int on_bind(void *context, const struct kerf_type *type, bool *fields)
{
	struct tree *tree = context;
	struct tree_reading *reading = tree->reading;
	if (!ARRAY_RESERVE(reading->plans, reading->plan_capacity, type->id + 1))
		return kerf_no_memory(reading->replay->err);

	struct tree_plan *plan = &reading->plans[type->id];
	for (unsigned event = EVENT_EXEC; event < EVENT_KINDS; event++)
		if (!strcmp(type->name, event_names[event]))
			plan->event = event;
	if (plan->event == EVENT_NONE || (plan->event >= EVENT_FORK && !tree->keeps_threads))
		return 0;
	counter_plan_make(&plan->counter, type, fields);
	for (int i = 0; i < FIELD_KINDS; i++)
		if ((plan->fields[i] = type_field(type, field_names[i])) >= 0)
			fields[plan->fields[i]] = true;
	/* The earlier ones come as changes of the state. */
	return plan->event >= EVENT_VANISHED;
}

/* The state has just ended the process, for no reason that it could give. */
static int take_vanished(struct tree *tree, struct tree_node *node, const struct run *event)
{
	if (node->fate != FATE_UNKNOWN)
		return 0;
	struct kerf_value reason = event_field(tree, event, FIELD_REASON);
	if (!tree_details(tree, node) || !value_keep(&reason, &tree->arena))
		return kerf_no_memory(tree->reading->replay->err);
	node->details->lost_reason = reason;
	node->fate = FATE_LOST;
	return 0;
}

static int take_event(struct tree *tree, const struct run *event)
{
	enum tree_event kind = event_plan(tree, event)->event;
	if (kind == EVENT_SWEEP) {
		tree_take_sweep(tree, event);
		return 0;
	}
	if (kind == EVENT_COUNTER && run_origin(event)->pid == KERF_UNKNOWN)
		return trace_mixes_hosts(tree->reading->replay->trace)
			       ? 0
			       : tree_take_counter(tree, NULL, event);
	const struct process *process =
		replay_process(tree->reading->replay, run_origin(event)->pid);
	if (!process)
		return 0;
	switch (kind) {
	case EVENT_VANISHED:
		return take_vanished(tree, process->data, event);
	case EVENT_SAMPLE:
		return tree_take_sample(tree, process->data, event);
	case EVENT_COUNTER:
		return tree_take_counter(tree, process->data, event);
	default:
		return tree_take_thread(tree, process->data, event);
	}
}

static int on_run(void *context, const struct run *run)
{
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event))
		TRY(take_event(context, &event));
	return 0;
}

/* What a process had used before a part began is no part of it. */
static int on_recall(void *context, const struct run *run)
{
	struct tree *tree = context;
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event)) {
		enum tree_event kind = event_plan(tree, &event)->event;
		const struct process *process =
			replay_process(tree->reading->replay, run_origin(&event)->pid);
		struct tree_node *node = process ? process->data : NULL;
		if (kind == EVENT_COUNTER &&
		    (node ? node->is_recalled : run_origin(&event)->pid == KERF_UNKNOWN))
			TRY(tree_recall_counter(tree, node, &event));
		if (kind == EVENT_SAMPLE && node && node->is_recalled)
			tree_recall_sample(tree, node, &event);
	}
	return 0;
}

static int start_node(struct tree *tree, struct process *process)
{
	struct replay *replay = tree->reading->replay;
	if (tree->count == TREE_NONE - 1)
		return kerf_fail(replay->err, E2BIG, "%s has more than %u processes",
				 replay->trace->name, TREE_NONE - 1);
	struct tree_node *node = process->data = bulk_take(&tree->node_memory, sizeof(*node));
	if (!node || !ARRAY_RESERVE(tree->nodes, tree->capacity, tree->count + 1))
		return kerf_no_memory(replay->err);

	const struct tree_node *parent = process->parent ? process->parent->data : NULL;
	tree->nodes[tree->count++] = node;
	*node = (struct tree_node){ .id = (uint32_t)tree->count, .pid = process->pid };
	node->first_ns = process->start_ns == TIME_UNKNOWN ? replay->now_ns : process->start_ns;
	node->first_ns = MIN(MAX(node->first_ns, 0), KERF_MAX_TIME_NS);
	node->exec = parent ? parent->exec : NULL;
	node->exit_code = node->signal = -1;
	node->parent_unknown = true;
	memset(node->usage, 0xff, sizeof(node->usage));
	return replay->resuming && process->start_ns < 0 ? tree_recall_process(tree, node, process)
							 : 0;
}

/* A checkpoint may have supplied the start and the parent since the process was first seen. */
static int close_node(struct tree *tree, const struct process *process, const struct run *exit)
{
	struct tree_node *node = process->data;
	const struct tree_node *parent = process->parent ? process->parent->data : NULL;
	node->start_seen = process->start_ns != TIME_UNKNOWN && !node->is_recalled;
	if (node->start_seen)
		node->first_ns = MIN(MAX(process->start_ns, 0), node->first_ns);
	node->last_ns = MAX(MIN(tree->reading->replay->now_ns, KERF_MAX_TIME_NS), node->first_ns);
	node->parent_id = parent ? parent->id : 0;
	node->parent_unknown &= !parent;
	node->fate = exit ? FATE_EXITED : process->alive ? FATE_RUNNING : FATE_UNKNOWN;
	if (exit)
		TRY(tree_take_exit(tree, node, exit));
	else
		TRY(tree_settle_usage(tree, node));

	int selected = tree->select ? tree->select(tree->context, node, process, exit) : 1;
	node->selected = selected > 0;
	return MIN(selected, 0);
}

static int on_process(void *context, struct process *process, enum process_change change,
		      const struct run *event)
{
	struct tree *tree = context;
	if (change == PROCESS_STARTED)
		return start_node(tree, process);
	if (change == PROCESS_ENDED)
		return close_node(tree, process, event);

	bool is_present = event && event_plan(tree, event)->event == EVENT_PRESENT;
	if (is_present)
		TRY(tree_take_present(tree, process->data, event));
	return tree_take_image(
		tree, process->data, process, event && !is_present ? run_time(event) : TIME_UNKNOWN,
		event && event_number(tree, event, FIELD_ARGV_CUT) > 0, tree->reading->replay->err);
}

static int64_t number_fact(const struct replay *replay, const char *name)
{
	struct kerf_value fact = replay_fact(replay, name);
	return value_integer(&fact, -1);
}

static int read_facts(struct tree *tree, const struct replay *replay)
{
	int64_t command_pid = number_fact(replay, "command_pid");
	for (size_t i = 0; i < tree->count; i++)
		if (tree->nodes[i]->pid == command_pid) {
			tree->command_node = tree->nodes[i];
			tree->nodes[i]->is_command = true;
			tree->nodes[i]->parent_unknown = false;
			TRY(tree_keep_given(tree, tree->nodes[i], replay));
			break;
		}

	int64_t allowed = number_fact(replay, "cpus_allowed"), online = number_fact(replay, "cpus");
	tree->cpus = allowed > 0 ? allowed : online > 0 ? online : -1;
	losses_sum(&replay->trace->losses, &(struct sources){ { "process" }, 1, false },
		   KERF_UNKNOWN, INT64_MIN, tree->to_ns, &tree->lost);
	tree->counters_were_asked = replay_fact(replay, "counters").kind != KERF_ABSENT;
	tree->engine = replay_fact(replay, "engine");
	tree->recorder_pid = number_fact(replay, "recorder_pid");
	tree->misses_children = tree->misses_processes = value_is_text(&tree->engine, "none");
	for (size_t i = 0; tree->misses_children && i < tree->count; i++)
		tree->misses_children = !tree->nodes[i]->was_present;
	return value_keep(&tree->engine, &tree->arena) ? tree_name_users(tree, replay)
						       : kerf_no_memory(replay->err);
}

static int on_end(void *context)
{
	struct tree *tree = context;
	struct replay *replay = tree->reading->replay;
	size_t at = 0;
	for (const struct process *living; (living = slots_next(&replay->processes.living, &at));)
		TRY(close_node(tree, living, NULL));
	return read_facts(tree, replay);
}

int tree_attach(struct tree *tree, struct replay *replay)
{
	struct tree_reading *reading = ARENA_NEW(&tree->arena, struct tree_reading, 1);
	if (!(tree->reading = reading))
		return kerf_no_memory(replay->err);
	tree->name_count = 1;
	tree->workload_cpu_ns = tree->task_clock = -1;
	reading->replay = replay;
	reading->is_selection = replay_fact(replay, SELECTION_FACT).kind;
	reading->sweeps_ns[0] = reading->sweeps_ns[1] = reading->sweep_end_ns = TIME_UNKNOWN;
	reading->consumer = (struct consumer){ .bind = on_bind,
					       .run = on_run,
					       .recall = on_recall,
					       .process = on_process,
					       .end = on_end,
					       .context = tree };
	replay->needs_processes = true;
	replay_add(replay, &reading->consumer);
	return 0;
}
