#include "libtrace/state/checkpoint.h"

#include "format/cleanup.h"

/* NULL if the checkpoint has no such rows. */
static const struct group *find_group(const struct kerf_batch *checkpoint, uint32_t type)
{
	for (uint32_t i = 0; i < checkpoint->group_count; i++)
		if (checkpoint->groups[i].type->id == type &&
		    checkpoint_owns(checkpoint->groups[i].type))
			return &checkpoint->groups[i];
	return NULL;
}

static struct kerf_value field(const struct group *group, const char *name, uint32_t event)
{
	return group_value(group, type_field(group->type, name), event);
}

/* The pid of the next row of a group, from *row on. */
static int32_t next_pid(const struct kerf_batch *checkpoint, const struct group *group,
			uint32_t *row)
{
	while (&checkpoint->groups[checkpoint->group_of[*row]] != group)
		++*row;
	return checkpoint->origins[checkpoint->origin_of[(*row)++]].pid;
}

struct omitted checkpoint_omitted(const struct kerf_batch *checkpoint)
{
	const struct group *group = find_group(checkpoint, CHECKPOINT_OMITTED);
	if (!group)
		return NOTHING_OMITTED;
	struct kerf_value variables = field(group, "variables", 0);
	struct kerf_value processes = field(group, "processes", 0);
	struct kerf_value loss_until = field(group, "loss_until_ns", 0),
			  stale = field(group, "stale", 0);
	struct kerf_value first = field(group, "first_pid", 0), end = field(group, "end_pid", 0);
	return (struct omitted){ (uint64_t)value_integer(&variables, 0),
				 (uint64_t)value_integer(&processes, 0),
				 value_integer(&loss_until, INT64_MIN),
				 value_integer(&stale, 0),
				 { value_integer(&first, ALL_PIDS.first),
				   value_integer(&end, ALL_PIDS.end) } };
}

void omitted_join(struct omitted *omitted, struct omitted more)
{
	omitted->variables = MAX(omitted->variables, more.variables);
	omitted->processes = MAX(omitted->processes, more.processes);
	omitted->loss_until_ns = MAX(omitted->loss_until_ns, more.loss_until_ns);
	omitted->is_stale |= more.is_stale;
}

void omitted_add_loss(struct omitted *omitted, const struct group *group, uint32_t event)
{
	struct kerf_value until = field(group, "until_ns", event),
			  source = field(group, "source", event);
	omitted->loss_until_ns = MAX(omitted->loss_until_ns, value_integer(&until, INT64_MIN));
	omitted->is_stale |= value_is_text(&source, "app") || value_is_text(&source, "output");
}

static struct pid_range narrow(struct pid_range range, const struct kerf_batch *checkpoint)
{
	struct pid_range about = checkpoint_omitted(checkpoint).about;
	return (struct pid_range){ MAX(range.first, about.first), MIN(range.end, about.end) };
}

static int remove_variables(struct variables *variables, struct pid_range range)
{
	if (!range.first && range.end == ALL_PIDS.end)
		return variables_remove(variables, &variables->root);
	for (struct variable *leaf = variables_next_leaf(&variables->root, NULL), *next; leaf;
	     leaf = next) {
		next = variables_next_leaf(&variables->root, leaf);
		TRY(pid_range_has(range, leaf->pid) ? variables_remove(variables, leaf) : 0);
	}
	return 0;
}

int checkpoint_restore_variables(const struct kerf_batch *checkpoint, struct pid_range range,
				 struct variables *variables, struct kerf_err *err)
{
	const struct group *group = find_group(checkpoint, CHECKPOINT_VARIABLE);
	range = narrow(range, checkpoint);
	if (!checkpoint_omitted(checkpoint).variables)
		TRY(remove_variables(variables, range));

	for (uint32_t i = 0, row = 0; group && i < group->rows; i++) {
		struct kerf_value path = field(group, "path", i), value = field(group, "value", i);
		int32_t pid = next_pid(checkpoint, group, &row);
		struct variable *variable;
		if (path.kind != KERF_ARRAY || !path.size || path.size > PATH_MAX_STEPS ||
		    value.kind == KERF_ABSENT || !pid_range_has(range, pid))
			continue;
		int r = variables_set(variables, path.items, path.size, &value, pid, &variable,
				      err);
		if (r < 0)
			return r == -ENOSPC ? kerf_fail(err, E2BIG, "too many variables") : r;
	}
	return 0;
}

struct restoring {
	struct processes *processes;
	struct slots unmatched;	 /* held: the living and their ancestors, by pid and start */
	struct process **by_row; /* held */
	uint32_t rows;
	struct kerf_err *err;
};

static void restoring_free(struct restoring *r)
{
	size_t at = 0;
	for (struct process *process; (process = slots_next(&r->unmatched, &at));)
		process_release(process);
	slots_free(&r->unmatched);
	for (uint32_t i = 0; i < r->rows; i++)
		process_release(r->by_row[i]);
	free(r->by_row);
}

static uint64_t identity(int32_t pid, int64_t start_ns)
{
	return hash_word(hash_word(0, (uint32_t)pid), (uint64_t)start_ns);
}

static int list_known(struct restoring *r)
{
	size_t at = 0;
	for (struct process *living; (living = slots_next(&r->processes->living, &at));)
		for (struct process *p = living; p; p = p->parent) {
			uint64_t hash = identity(p->pid, p->start_ns);
			if (slots_find(&r->unmatched, hash))
				break;
			if (!slots_add(&r->unmatched, hash, p))
				return kerf_no_memory(r->err);
			process_hold(p);
		}
	return 0;
}

/* A process first seen after the damage has no start, and gets its start and parent here. */
static struct process *claim(struct restoring *r, int32_t pid, int64_t start_ns, bool alive)
{
	const struct slot *slot = slots_find(&r->unmatched, identity(pid, start_ns));
	if (!slot && alive)
		slot = slots_find(&r->unmatched, identity(pid, TIME_UNKNOWN));
	if (!slot)
		return NULL;
	struct process *process = slot->item;
	slots_remove(&r->unmatched, slot->hash, process);
	process->start_ns = start_ns;
	return process;
}

static bool descends_from(const struct process *process, const struct process *ancestor)
{
	while (process && process != ancestor)
		process = process->parent;
	return process;
}

static int restore_process(struct restoring *r, const struct group *group, int32_t pid)
{
	uint32_t row = r->rows;
	struct kerf_value parent_row = field(group, "parent", row), parts[IMAGE_PARTS];
	struct kerf_value start = field(group, "start_ns", row), alive = field(group, "alive", row);
	uint64_t place = (uint64_t)value_integer(&parent_row, -1);
	struct process *parent = place < row ? r->by_row[place] : NULL;
	int64_t start_ns = value_integer(&start, TIME_UNKNOWN);

	struct process *process = claim(r, pid, start_ns, value_integer(&alive, 0));
	if (!process) {
		TRY(processes_start(r->processes, pid, parent, start_ns, NULL, &process, r->err));
		process_hold(process);
	} else if (!process->parent && !descends_from(parent, process)) {
		process->parent = process_hold(parent);
	}
	r->by_row[r->rows++] = process;
	if (!process->alive)
		return 0;

	for (size_t i = 0; i < IMAGE_PARTS; i++)
		parts[i] = field(group, image_part_names[i], row);
	TRY(processes_execute(r->processes, process, parts, NULL, r->err));
	return value_integer(&alive, 0) ? 0 : processes_end(r->processes, process, NULL);
}

int checkpoint_restore_processes(const struct kerf_batch *checkpoint, struct pid_range range,
				 struct processes *processes, struct kerf_err *err)
{
	const struct group *group = find_group(checkpoint, CHECKPOINT_PROCESS);
	uint32_t rows = group ? group->rows : 0;
	range = narrow(range, checkpoint);
	AUTO(restoring_free)
	struct restoring r = {
		.processes = processes,
		.by_row = calloc(rows + 1, sizeof(struct process *)),
		.err = err,
	};
	if (!r.by_row)
		return kerf_no_memory(err);
	TRY(list_known(&r));
	for (uint32_t row = 0; r.rows < rows;) {
		int32_t pid = next_pid(checkpoint, group, &row);
		if (pid_range_has(range, pid))
			TRY(restore_process(&r, group, pid));
		else
			r.rows++;
	}
	if (checkpoint_omitted(checkpoint).processes)
		return 0;

	size_t at = 0;
	for (struct process *gone; (gone = slots_next(&r.unmatched, &at));)
		if (gone->alive && pid_range_has(range, gone->pid))
			TRY(processes_end(processes, gone, NULL));
	return 0;
}
