#include "libtrace/state/keeper.h"

#include <stdlib.h>

struct keeper {
	struct assigner assigner;
	struct variables variables;
	struct processes processes;
	bool keeps_levels;
	struct levels levels;
	struct omitted omitted;
	int64_t paired_ns, wall_ns; /* of the last kerf:clock; the second may be unknown */
	struct runs runs;
	bool has_levels[BLOCK_MAX_TYPES]; /* by group */
};

int keeper_new(bool keeps_levels, struct keeper **ret, struct kerf_err *err)
{
	struct keeper *keeper = *ret = calloc(1, sizeof(*keeper));
	if (!keeper)
		return kerf_no_memory(err);
	variables_init(&keeper->variables, CHECKPOINT_MAX_VARIABLES);
	keeper->keeps_levels = keeps_levels;
	keeper->omitted = NOTHING_OMITTED;
	keeper->wall_ns = KERF_UNKNOWN;
	return 0;
}

void keeper_free(struct keeper *keeper)
{
	if (!keeper)
		return;
	assigner_free(&keeper->assigner);
	variables_free(&keeper->variables);
	processes_free(&keeper->processes);
	levels_free(&keeper->levels);
	free(keeper);
}

bool keeper_wants(const struct keeper *keeper, const struct kerf_type *type)
{
	return assigner_wants(type) || processes_wants(type) ||
	       (keeper->keeps_levels && levels_want(type));
}

static void note_clock(struct keeper *keeper, const struct kerf_batch *batch, uint32_t group)
{
	const struct group *clocks = &batch->groups[group];
	struct kerf_value wall =
		group_value(clocks, type_field(clocks->type, "wall_ns"), clocks->rows - 1);
	uint32_t row = batch->rows - 1;
	while (batch->group_of[row] != group)
		row--;
	keeper->paired_ns = batch->times_ns[row];
	keeper->wall_ns = value_integer(&wall, KERF_UNKNOWN);
}

int keeper_apply(struct keeper *keeper, const struct kerf_batch *batch, struct kerf_err *err)
{
	bool needs_runs = false;
	for (uint32_t i = 0; i < batch->group_count; i++) {
		const struct group *group = &batch->groups[i];
		for (uint32_t e = 0; e < group->rows && !strcmp(group->type->name, "kerf:loss");
		     e++)
			omitted_add_loss(&keeper->omitted, group, e);
		if (!strcmp(group->type->name, "kerf:clock"))
			note_clock(keeper, batch, i);
		keeper->has_levels[i] = keeper->keeps_levels && levels_want(group->type);
		needs_runs |= processes_wants(group->type) || keeper->has_levels[i];
	}
	TRY(assigner_start(&keeper->assigner, batch, err));
	int steady = assigner_resolve(&keeper->assigner, &keeper->variables, batch, err);
	TRY(steady > 0 ? assigner_conclude(&keeper->assigner, batch, err) : steady);

	runs_start(&keeper->runs, batch);
	for (const struct run *run; (needs_runs || !steady) && (run = runs_next(&keeper->runs));) {
		TRY(processes_run(&keeper->processes, run, err));
		if (!steady)
			TRY(assigner_run(&keeper->assigner, &keeper->variables, run, err));
		if (keeper->has_levels[run->group - batch->groups])
			TRY(levels_run(&keeper->levels, &keeper->processes, run, err));
	}
	return 0;
}

int keeper_restore(struct keeper *keeper, const struct kerf_batch *checkpoint, struct kerf_err *err)
{
	omitted_join(&keeper->omitted, checkpoint_omitted(checkpoint));
	TRY(checkpoint_restore_processes(checkpoint, ALL_PIDS, &keeper->processes, err));
	int r = checkpoint_restore_variables(checkpoint, ALL_PIDS, &keeper->variables, err);
	keeper->omitted.variables += r == -E2BIG;
	return r == -E2BIG ? 0 : r;
}

struct target {
	const struct catalog *catalog;
	struct rows *rows;
};

static int put_row(void *context, const struct kerf_type *type, int64_t time_ns,
		   const struct kerf_origin *origin, struct kerf_value *values,
		   struct kerf_err *err)
{
	const struct target *target = context;
	return checkpoint_add_row(target->rows, catalog_type(target->catalog, type->id), time_ns,
				  origin, values, err);
}

int keeper_describe(struct keeper *keeper, const struct catalog *catalog, int64_t time_ns,
		    bool with_levels, struct rows *rows, struct kerf_err *err)
{
	struct state_view description = {
		.processes = &keeper->processes,
		.variables = &keeper->variables,
		.levels = with_levels ? &keeper->levels : NULL,
		.omitted = keeper->omitted,
		.time_ns = time_ns,
		.put = put_row,
		.context = &(struct target){ catalog, rows },
	};
	description.omitted.variables += keeper->assigner.refused;
	return checkpoint_describe(&description, err);
}

int64_t keeper_wall_ns(const struct keeper *keeper, const struct catalog *catalog, int64_t time_ns)
{
	if (keeper->wall_ns >= 0)
		return keeper->wall_ns + (time_ns - keeper->paired_ns);
	int64_t start_ns = value_integer(catalog_fact(catalog, "wall_ns") ?: &VALUE_ABSENT, -1);
	return start_ns < 0 ? KERF_UNKNOWN : start_ns + time_ns;
}
