#include "libtrace/state/checkpoint.h"

#include <stdlib.h>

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
	{ .name = "start_ns", .kind = KERF_SIGNED, .unit = "ns" },
	{ .name = "alive", .kind = KERF_BOOL },
};

static const struct kerf_field omitted_fields[] = {
	{ .name = "variables", .kind = KERF_UNSIGNED },
	{ .name = "processes", .kind = KERF_UNSIGNED },
	{ .name = "loss_until_ns", .kind = KERF_SIGNED, .unit = "ns" },
};

const struct kerf_type checkpoint_types[CHECKPOINT_TYPES] = {
	{ .name = "checkpoint:variable",
	  .fields = variable_fields,
	  .field_count = COUNT_OF(variable_fields) },
	{ .name = "checkpoint:process",
	  .fields = process_fields,
	  .field_count = COUNT_OF(process_fields) },
	{ .name = "checkpoint:omitted",
	  .fields = omitted_fields,
	  .field_count = COUNT_OF(omitted_fields) },
};

bool checkpoint_owns(const struct kerf_type *type)
{
	return type->id < CHECKPOINT_TYPES && !strcmp(type->name, checkpoint_types[type->id].name);
}

struct keeper {
	struct assigner assigner;
	struct variables variables;
	struct processes processes;
	int64_t loss_until_ns;
	struct runs runs;
};

int keeper_new(struct keeper **ret, struct kerf_err *err)
{
	if (!(*ret = calloc(1, sizeof(**ret))))
		return kerf_no_memory(err);
	variables_init(&(*ret)->variables, CHECKPOINT_MAX_VARIABLES);
	(*ret)->loss_until_ns = INT64_MIN;
	return 0;
}

void keeper_free(struct keeper *keeper)
{
	if (!keeper)
		return;
	assigner_free(&keeper->assigner);
	variables_free(&keeper->variables);
	processes_free(&keeper->processes);
	free(keeper);
}

static void note_losses(struct keeper *keeper, const struct group *group)
{
	int field =
		strcmp(group->type->name, "kerf:loss") ? -1 : type_field(group->type, "until_ns");
	for (uint32_t i = 0; field >= 0 && i < group->rows; i++) {
		struct kerf_value until = group_value(group, field, i);
		keeper->loss_until_ns =
			MAX(keeper->loss_until_ns, value_integer(&until, INT64_MIN));
	}
}

int keeper_apply(struct keeper *keeper, const struct kerf_batch *batch, struct kerf_err *err)
{
	bool has_processes = false;
	for (uint32_t i = 0; i < batch->group_count; i++) {
		note_losses(keeper, &batch->groups[i]);
		has_processes |= processes_wants(batch->groups[i].type);
	}
	TRY(assigner_start(&keeper->assigner, batch, err));
	int steady = assigner_resolve(&keeper->assigner, &keeper->variables, batch, err);
	TRY(steady > 0 ? assigner_conclude(&keeper->assigner, batch, err) : steady);

	runs_start(&keeper->runs, batch);
	for (const struct run *run;
	     (has_processes || !steady) && (run = runs_next(&keeper->runs));) {
		TRY(processes_run(&keeper->processes, run, err));
		if (!steady)
			TRY(assigner_run(&keeper->assigner, &keeper->variables, run, err));
	}
	return 0;
}

struct describing {
	const struct catalog *catalog;
	int64_t time_ns;
	struct rows *rows;
	struct omitted omitted;
	struct process **written; /* a process's ancestors come before it */
	size_t written_count, written_capacity;
	struct kerf_err *err;
};

/* 1 if the row was added, 0 if there is no room for it. */
static int add_row(struct describing *d, unsigned type, int32_t pid,
		   const struct kerf_value *values, size_t most_bytes)
{
	struct kerf_origin origin = { pid, KERF_UNKNOWN, KERF_UNKNOWN };
	size_t before = d->rows->bytes.len;
	int r = rows_add(d->rows, catalog_type(d->catalog, type), d->time_ns, &origin, values,
			 d->err);
	if (r == 0 && d->rows->bytes.len > most_bytes) {
		d->rows->bytes.len = before;
		d->rows->count--;
		return 0;
	}
	return r == -ENOMEM ? r : r == 0;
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
	int r = d->rows->count < CHECKPOINT_MAX_PROCESSES
			? add_row(d, CHECKPOINT_PROCESS, process->pid, values,
				  CHECKPOINT_MAX_BYTES / 2)
			: 0;
	if (r > 0)
		process->row = (uint32_t)d->rows->count;
	d->omitted.processes += r == 0;
	return r;
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE((*(struct process *const *)a)->id, (*(struct process *const *)b)->id);
}

static int add_processes(struct describing *d, const struct processes *processes)
{
	size_t at = 0;
	int r = 0;
	for (struct process *living; r == 0 && (living = slots_next(&processes->living, &at));)
		for (struct process *p = living; p && !p->row; p = p->parent) {
			if (!ARRAY_RESERVE(d->written, d->written_capacity, d->written_count + 1)) {
				r = kerf_no_memory(d->err);
				break;
			}
			d->written[d->written_count++] = p;
			p->row = UINT32_MAX;
		}

	if (d->written_count)
		qsort(d->written, d->written_count, sizeof(struct process *), compare_ids);
	for (size_t i = 0; r >= 0 && i < d->written_count; i++)
		r = add_process(d, d->written[i]);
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
		int r = add_row(d, CHECKPOINT_VARIABLE, leaf->pid, values, CHECKPOINT_MAX_BYTES);
		if (r < 0)
			return r;
		d->omitted.variables += r == 0;
	}
	return 0;
}

int keeper_describe(struct keeper *keeper, const struct catalog *catalog, int64_t time_ns,
		    struct rows *rows, struct kerf_err *err)
{
	struct describing d = {
		.catalog = catalog,
		.time_ns = time_ns,
		.rows = rows,
		.omitted.variables = keeper->assigner.refused,
		.err = err,
	};
	TRY(add_processes(&d, &keeper->processes));
	TRY(add_variables(&d, &keeper->variables));

	struct kerf_value values[] = { value_unsigned(d.omitted.variables),
				       value_unsigned(d.omitted.processes),
				       keeper->loss_until_ns == INT64_MIN
					       ? VALUE_ABSENT
					       : value_signed(keeper->loss_until_ns) };
	TRY(add_row(&d, CHECKPOINT_OMITTED, KERF_UNKNOWN, values, SIZE_MAX));
	return 0;
}
