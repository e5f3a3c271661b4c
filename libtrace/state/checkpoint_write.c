#include "libtrace/state/checkpoint.h"

#include <stdlib.h>

#include "format/cleanup.h"
#include "libtrace/transpose.h"

/* A line of processes that each start the next and end must not fill the memory. */
#define MOST_DEAD_ANCESTORS 1024
#define LAST_ROW_BYTES 256
/* As a process's row: it is listed, and not yet written. */
#define ROW_PENDING UINT32_MAX

static const struct kerf_field variable_fields[] = {
	{ .name = "path", .kind = KERF_ARRAY },
	{ .name = "value", .kind = KERF_NESTED },
};

static const struct kerf_field process_fields[] = {
	{ .name = "comm", .kind = KERF_NESTED },
	{ .name = "filename", .kind = KERF_NESTED },
	{ .name = "argv", .kind = KERF_NESTED },
	{ .name = "uid", .kind = KERF_NESTED },
	{ .name = "cgroup", .kind = KERF_NESTED },
	{ .name = "parent", .kind = KERF_UNSIGNED },
	{ .name = "start_ns", .kind = KERF_SIGNED, .role = KERF_MOMENT, .unit = "ns" },
	{ .name = "alive", .kind = KERF_BOOL },
};

static const struct kerf_field omitted_fields[] = {
	{ .name = "variables", .kind = KERF_UNSIGNED },
	{ .name = "processes", .kind = KERF_UNSIGNED },
	{ .name = "loss_until_ns", .kind = KERF_SIGNED, .role = KERF_MOMENT, .unit = "ns" },
	{ .name = "stale", .kind = KERF_BOOL },
	{ .name = "first_pid", .kind = KERF_SIGNED },
	{ .name = "end_pid", .kind = KERF_SIGNED },
};

const struct kerf_type checkpoint_types[CHECKPOINT_TYPES] = {
	{ .name = "checkpoint:variable",
	  .fields = variable_fields,
	  .field_count = COUNT_OF(variable_fields),
	  .id = CHECKPOINT_VARIABLE },
	{ .name = "checkpoint:process",
	  .fields = process_fields,
	  .field_count = COUNT_OF(process_fields),
	  .id = CHECKPOINT_PROCESS },
	{ .name = "checkpoint:omitted",
	  .fields = omitted_fields,
	  .field_count = COUNT_OF(omitted_fields),
	  .id = CHECKPOINT_OMITTED },
};

bool checkpoint_owns(const struct kerf_type *type)
{
	return type->id < CHECKPOINT_TYPES && !strcmp(type->name, checkpoint_types[type->id].name);
}

/* Each kind of row leaves room for those that follow it. */
static bool is_within_cap(const struct rows *rows, const struct kerf_type *type)
{
	if (type->id == CHECKPOINT_PROCESS)
		return rows->count <= CHECKPOINT_MAX_PROCESSES &&
		       rows->bytes.len <= CHECKPOINT_MAX_BYTES / 2;
	if (type->id == CHECKPOINT_VARIABLE)
		return rows->bytes.len <= CHECKPOINT_MAX_BYTES;
	return type->id == CHECKPOINT_OMITTED ||
	       (rows->count < BLOCK_MAX_ROWS &&
		rows->bytes.len <= TRANSPOSE_MAX_BYTES - LAST_ROW_BYTES);
}

int checkpoint_add_row(struct rows *rows, const struct kerf_type *type, int64_t time_ns,
		       const struct kerf_origin *origin, const struct kerf_value *values,
		       struct kerf_err *err)
{
	size_t before = rows->bytes.len;
	int r = rows_add(rows, type, time_ns, origin, values, err);
	if (r == 0 && !is_within_cap(rows, type)) {
		rows->bytes.len = before;
		rows->count--;
		return 0;
	}
	return r == -ENOMEM ? r : r == 0;
}

struct describing {
	const struct state_view *of;
	struct omitted omitted;
	struct process **written;
	size_t written_count, written_capacity;
	uint32_t process_rows;
	struct kerf_err *err;
};

static int add_row(struct describing *d, unsigned type, int32_t pid, struct kerf_value *values)
{
	struct kerf_origin origin = { pid, KERF_UNKNOWN, KERF_UNKNOWN };
	return d->of->put(d->of->context, &checkpoint_types[type], d->of->time_ns, &origin, values,
			  d->err);
}

static int add_process(struct describing *d, struct process *process)
{
	struct kerf_value values[COUNT_OF(process_fields)];
	for (int i = 0; i < IMAGE_PARTS; i++)
		values[i] = process_part(process, i);
	values[IMAGE_PARTS] = process->parent && process->parent->row
				      ? value_unsigned(process->parent->row - 1)
				      : VALUE_ABSENT;
	values[IMAGE_PARTS + 1] =
		process->start_ns == TIME_UNKNOWN ? VALUE_ABSENT : value_signed(process->start_ns);
	values[IMAGE_PARTS + 2] = value_bool(process->alive);

	process->row = 0;
	int r = add_row(d, CHECKPOINT_PROCESS, process->pid, values);
	if (r > 0)
		process->row = ++d->process_rows;
	d->omitted.processes += r == 0;
	return r;
}

/* After damage, a parent may have been seen later than its child. line has room for them all. */
static int add_after_ancestors(struct describing *d, struct process *process, struct process **line)
{
	size_t count = 0;
	for (; process && process->row == ROW_PENDING; process = process->parent)
		line[count++] = process;
	while (count)
		TRY(add_process(d, line[--count]));
	return 0;
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE((*(struct process *const *)a)->id, (*(struct process *const *)b)->id);
}

static int list_with_ancestors(struct describing *d, struct process *living)
{
	unsigned dead = 0;
	for (struct process *p = living; p && !p->row; p = p->parent) {
		if (!ARRAY_RESERVE(d->written, d->written_capacity, d->written_count + 1))
			return kerf_no_memory(d->err);
		d->written[d->written_count++] = p;
		p->row = ROW_PENDING;
		if ((dead = p->alive ? 0 : dead + 1) == MOST_DEAD_ANCESTORS)
			process_release(TAKE_PTR(p->parent));
	}
	return 0;
}

static int add_processes(struct describing *d, const struct processes *processes)
{
	size_t at = 0;
	int r = 0;
	for (struct process *living; r == 0 && (living = slots_next(&processes->living, &at));)
		if (pid_range_has(d->omitted.about, living->pid) &&
		    (!d->of->keeps || d->of->keeps(d->of->context, living)))
			r = list_with_ancestors(d, living);

	if (r == 0 && !ARRAY_RESERVE(d->written, d->written_capacity, 2 * d->written_count))
		r = kerf_no_memory(d->err);
	if (d->written_count)
		qsort(d->written, d->written_count, sizeof(struct process *), compare_ids);
	for (size_t i = 0; r >= 0 && i < d->written_count; i++)
		r = add_after_ancestors(d, d->written[i], d->written + d->written_count);
	for (size_t i = 0; i < d->written_count; i++)
		d->written[i]->row = 0;
	free(d->written);
	return r;
}

static int add_variables(struct describing *d, const struct variables *variables)
{
	for (struct variable *leaf = NULL; (leaf = variables_next_leaf(&variables->root, leaf));) {
		struct kerf_value keys[PATH_MAX_STEPS];
		struct kerf_value values[] = { value_array(keys, variable_keys(leaf, keys)),
					       leaf->held.value };
		int r = add_row(d, CHECKPOINT_VARIABLE, leaf->pid, values);
		if (r < 0)
			return r;
		d->omitted.variables += r == 0;
	}
	return 0;
}

static int add_levels(struct describing *d, struct levels *levels)
{
	const struct state_view *of = d->of;
	size_t at = 0;
	levels_prune(levels, of->processes, of->time_ns);
	for (const struct level *level; (level = slots_next(&levels->by_key, &at));) {
		const struct process *process = processes_find(of->processes, level->origin.pid);
		if (!pid_range_has(d->omitted.about, level->origin.pid) ||
		    (process && of->keeps && !of->keeps(of->context, process)))
			continue;
		for (uint32_t i = 0; i < level->type->field_count; i++)
			levels->values[i] = level->values.value.items[i];
		TRY(of->put(of->context, level->type, MIN(level->time_ns, of->time_ns),
			    &level->origin, levels->values, d->err));
	}
	return 0;
}

int checkpoint_describe(const struct state_view *of, struct kerf_err *err)
{
	struct describing d = { .of = of, .omitted = of->omitted, .err = err };
	TRY(add_processes(&d, of->processes));
	TRY(of->variables ? add_variables(&d, of->variables) : 0);
	TRY(of->levels ? add_levels(&d, of->levels) : 0);

	struct kerf_value values[] = { value_unsigned(d.omitted.variables),
				       value_unsigned(d.omitted.processes),
				       d.omitted.loss_until_ns == INT64_MIN
					       ? VALUE_ABSENT
					       : value_signed(d.omitted.loss_until_ns),
				       value_bool(d.omitted.is_stale),
				       value_signed(d.omitted.about.first),
				       value_signed(d.omitted.about.end) };
	TRY(add_row(&d, CHECKPOINT_OMITTED, KERF_UNKNOWN, values));
	return 0;
}
