#include "analyze/model/tree.h"

#include <stdlib.h>

static const char *const usage_names[USAGE_PARTS] = {
	"exit_code", "signal",	"max_rss_bytes", "cpu_ns",	"user_ns",
	"system_ns", "runq_ns", "read_bytes",	 "write_bytes",
};

enum {
	COUNTER_NAME,
	COUNTER_VALUE,
	COUNTER_ENABLED,
	COUNTER_RUNNING,
	COUNTER_USER_ONLY,
	COUNTER_PARTS
};
static const char *const counter_names[COUNTER_PARTS] = { "name", "value", "enabled_ns",
							  "running_ns", "user_only" };

struct tree_plan {
	bool is_counter;
	int fields[USAGE_PARTS];
};

void tree_free(struct tree *tree)
{
	for (size_t i = 0; i < tree->count; i++)
		process_release(tree->nodes[i]->process);
	free(tree->nodes);
	free(tree->plans);
	slots_free(&tree->names);
	arena_free(&tree->arena);
}

static int on_bind(void *context, const struct kerf_type *type, bool *fields)
{
	struct tree *tree = context;
	bool is_counter = !strcmp(type->name, "counter:read"),
	     is_sample = !strcmp(type->name, "proc:sample");
	if (!is_counter && !is_sample && strcmp(type->name, "proc:exit") != 0)
		return 0;
	if (!ARRAY_RESERVE(tree->plans, tree->plan_capacity, type->id + 1))
		return kerf_no_memory(tree->replay->err);

	struct tree_plan *plan = &tree->plans[type->id];
	plan->is_counter = is_counter;
	for (int i = 0; i < (is_counter ? COUNTER_PARTS : USAGE_PARTS); i++)
		if ((plan->fields[i] =
			     type_field(type, is_counter ? counter_names[i] : usage_names[i])) >= 0)
			fields[plan->fields[i]] = true;
	return is_counter || is_sample;
}

static int64_t number_of(const struct tree *tree, const struct run *event, int part)
{
	struct kerf_value value = group_value(
		event->group, tree->plans[event->group->type->id].fields[part], event->event);
	return MAX(value_integer(&value, -1), -1);
}

/* All processes share one copy of a counter's name. */
static bool keep_name(struct tree *tree, struct kerf_value *name)
{
	uint64_t hash = value_hash(0, name);
	SLOTS_FOR_EACH (slot, &tree->names, hash)
		if (!value_compare(slot->item, name)) {
			*name = *(struct kerf_value *)slot->item;
			return true;
		}
	return value_keep(name, &tree->arena) && slots_add(&tree->names, hash, name);
}

static int take_counter(struct tree *tree, struct tree_node *node, const struct run *event)
{
	struct kerf_value name =
		group_value(event->group, tree->plans[event->group->type->id].fields[COUNTER_NAME],
			    event->event);
	if (name.kind != KERF_STRING)
		return 0;
	struct tree_counter **place = &node->counters;
	while (*place && value_compare(&(*place)->name, &name))
		place = &(*place)->next;
	if (!*place) {
		if (!(*place = ARENA_NEW(&tree->arena, struct tree_counter, 1)))
			return kerf_no_memory(tree->replay->err);
		(*place)->name = name;
		if (!keep_name(tree, &(*place)->name))
			return kerf_no_memory(tree->replay->err);
	}

	/* A counter that had to share its hardware is scaled up to the time that it was enabled. */
	struct tree_counter *counter = *place;
	int64_t enabled_ns = number_of(tree, event, COUNTER_ENABLED),
		running_ns = number_of(tree, event, COUNTER_RUNNING);
	counter->count = running_ns ? number_of(tree, event, COUNTER_VALUE) : -1;
	counter->estimated = counter->count >= 0 && running_ns > 0 && running_ns < enabled_ns;
	counter->user_only = number_of(tree, event, COUNTER_USER_ONLY) > 0;
	if (counter->estimated)
		counter->count =
			(int64_t)MIN((__int128)counter->count * enabled_ns / running_ns, INT64_MAX);
	return 0;
}

static int on_run(void *context, const struct run *run)
{
	struct tree *tree = context;
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event)) {
		const struct process *process =
			processes_find(&tree->replay->processes, run_origin(&event)->pid);
		struct tree_node *node = process ? process->data : NULL;
		if (node && tree->plans[run->group->type->id].is_counter)
			TRY(take_counter(tree, node, &event));
		else if (node)
			for (int i = USAGE_CPU; i < USAGE_PARTS; i++)
				node->usage[i] = number_of(tree, &event, i);
	}
	return 0;
}

static int judge(struct tree *tree, struct tree_node *node, const struct run *exit)
{
	int selected = tree->select ? tree->select(tree->context, node, exit) : 1;
	node->selected = selected > 0;
	return MIN(selected, 0);
}

static int on_process(void *context, struct process *process, enum process_change change,
		      const struct run *event)
{
	struct tree *tree = context;
	struct tree_node *node = process->data;
	if (change == PROCESS_STARTED) {
		node = process->data = ARENA_NEW(&tree->arena, struct tree_node, 1);
		if (!node || !ARRAY_RESERVE(tree->nodes, tree->capacity, tree->count + 1))
			return kerf_no_memory(tree->replay->err);
		tree->nodes[tree->count++] = node;
		node->process = process_hold(process);
		node->end_ns = TIME_UNKNOWN;
		memset(node->usage, 0xff, sizeof(node->usage));
	}
	node->has_executed |= change == PROCESS_EXECUTED;
	if (change != PROCESS_ENDED)
		return 0;

	for (int i = 0; event && i < USAGE_PARTS; i++)
		node->usage[i] = number_of(tree, event, i);
	node->end_ns = event ? run_time(event) : TIME_UNKNOWN;
	return judge(tree, node, event);
}

static int on_end(void *context)
{
	struct tree *tree = context;
	for (size_t i = 0; i < tree->count; i++) {
		struct tree_node *node = tree->nodes[i];
		if (node->process->alive)
			TRY(judge(tree, node, NULL));

		/* A parent that a checkpoint supplied may have been seen later than its child. */
		struct tree_node *parent =
			node->process->parent ? node->process->parent->data : NULL;
		node->above = parent && !parent->selected ? parent->above : parent;
		if (!node->above)
			node->above = &tree->top;
		if (node->selected) {
			*(node->above->last ? &node->above->last->next : &node->above->first) =
				node;
			node->above->last = node;
		}
	}
	return 0;
}

void tree_attach(struct tree *tree, struct replay *replay)
{
	tree->replay = replay;
	tree->consumer = (struct consumer){ .bind = on_bind,
					    .run = on_run,
					    .process = on_process,
					    .end = on_end,
					    .context = tree };
	replay->needs_processes = true;
	replay_add(replay, &tree->consumer);
}
