#include "libtrace/state/assigner.h"

#include <stdlib.h>

/* A steady batch has at least so many events for each of its series. */
#define STEADY_EVENTS 8

struct plan {
	enum {
		PLAN_UNKNOWN,
		PLAN_NONE,
		PLAN_FORMAT,
		PLAN_TEXT
	} kind;
	struct statement statement;
	bool by_series;		    /* the series alone decides which variable is assigned */
	struct shortcut *shortcuts; /* for the current batch, if so */
};

void assigner_free(struct assigner *a)
{
	free(a->plans);
	arena_free(&a->statements);
	arena_free(&a->shortcuts);
	arena_free(&a->scratch);
}

bool assigner_wants(const struct kerf_type *type)
{
	return type->name[0] == '#' || (!strcmp(type->name, STATEMENT_TYPE) && type->field_count &&
					type->fields[0].kind == KERF_STRING);
}

static int make_plan(struct assigner *a, const struct kerf_type *type, struct plan *plan,
		     struct kerf_err *err)
{
	plan->kind = assigner_wants(type) ? PLAN_TEXT : PLAN_NONE;
	if (type->name[0] != '#')
		return 0;

	struct scan scan = scan_over(type->name, &a->statements);
	scan.conversions = true;
	plan->statement = statement_parse(&scan);
	if (scan.no_memory)
		return kerf_no_memory(err);

	bool sound = !scan.fault && plan->statement.fields == (int)type->field_count;
	for (uint32_t i = 0; i < type->field_count; i++)
		sound &= kind_is_scalar(type->fields[i].kind) || kind_is_text(type->fields[i].kind);
	plan->kind = sound ? PLAN_FORMAT : PLAN_NONE;
	plan->by_series = sound && plan->statement.action != ASSIGN_NIL &&
			  !path_has_inner_path(&plan->statement.target);
	for (int i = 0; plan->by_series && i < plan->statement.key_fields; i++)
		plan->by_series = type->fields[i].role == KERF_KEY;
	return 0;
}

int assigner_start(struct assigner *a, const struct kerf_batch *batch, struct kerf_err *err)
{
	arena_reset(&a->shortcuts);
	for (uint32_t i = 0; i < batch->group_count; i++) {
		const struct group *group = &batch->groups[i];
		if (!ARRAY_RESERVE(a->plans, a->plan_capacity, group->type->id + 1))
			return kerf_no_memory(err);
		struct plan *plan = &a->plans[group->type->id];
		if (plan->kind == PLAN_UNKNOWN)
			TRY(make_plan(a, group->type, plan, err));
		if (plan->by_series && !(plan->shortcuts = ARENA_NEW(&a->shortcuts, struct shortcut,
								     group->series.count + 1)))
			return kerf_no_memory(err);
	}
	return 0;
}

static int skip(struct assigner *a, const char *why)
{
	const struct kerf_type *type = a->now.group->type;
	if (a->skipped++)
		return 0;
	struct kerf_value text = type->name[0] == '#' ? value_string(type->name)
						      : group_value(a->now.group, 0, a->now.event);
	error_describe(&a->first_skipped, EINVAL, "'%.*s' at %.6f s: %s", (int)MIN(text.size, 200),
		       text.size ? text.text : "", (double)run_time(&a->now) / 1e9, why);
	return 0;
}

static bool resolve(struct assigner *a, struct variables *variables, const struct path *path,
		    struct kerf_value *keys);

static struct kerf_value term_value(struct assigner *a, struct variables *variables,
				    const struct term *term)
{
	if (term->kind == TERM_LITERAL)
		return term->literal;
	if (term->kind == TERM_FIELD)
		return group_value(a->now.group, term->field, a->now.event);

	struct kerf_value keys[PATH_MAX_STEPS];
	const struct variable *named = resolve(a, variables, &term->path, keys)
					       ? variables_find(variables, keys, term->path.count)
					       : NULL;
	return named ? named->held.value : VALUE_ABSENT;
}

/* False if a key has no value. */
static bool resolve(struct assigner *a, struct variables *variables, const struct path *path,
		    struct kerf_value *keys)
{
	for (uint32_t i = 0; i < path->count; i++)
		if ((keys[i] = term_value(a, variables, &path->steps[i])).kind == KERF_ABSENT)
			return false;
	return true;
}

/* What the statement makes of old, which may be NULL. items has room for a constructor. */
static struct kerf_value new_value(struct assigner *a, const struct statement *statement,
				   const struct variable *old, struct kerf_value *items)
{
	static const struct kerf_value zero = { .kind = KERF_SIGNED };
	for (uint32_t i = 0; i < statement->value_count; i++)
		items[i] = term_value(a, NULL, &statement->values[i]);
	if (statement->action == ASSIGN_CONSTRUCT)
		return value_array(items, statement->value_count);
	if (statement->action == ASSIGN_NIL)
		return VALUE_ABSENT;
	if (statement->action == ASSIGN_SET)
		return items[0];

	const struct kerf_value *before = old ? &old->held.value : &zero;
	if (!value_is_number(before) || !value_is_number(&items[0]))
		return VALUE_ABSENT;
	return value_add(before, &items[0], statement->action == ASSIGN_SUBTRACT);
}

/* The general way. Sets *ret to the variable, if the statement leaves one. */
static int carry_out(struct assigner *a, struct variables *variables,
		     const struct statement *statement, struct variable **ret, struct kerf_err *err)
{
	struct kerf_value keys[PATH_MAX_STEPS], items[1 + STATEMENT_MAX_ARGUMENTS];
	const struct path *target = &statement->target;
	items[0] = VALUE_ABSENT;
	*ret = NULL;
	if (!resolve(a, variables, target, keys))
		return skip(a, "a key has no value");

	struct variable *old = variables_find(variables, keys, target->count);
	struct kerf_value value = new_value(a, statement, old, items);
	if (value.kind == KERF_ABSENT &&
	    (statement->action == ASSIGN_ADD || statement->action == ASSIGN_SUBTRACT))
		return skip(a, "the variable holds no number");
	TRY(a->witness ? a->witness(a->context, keys, target->count, value) : 0);
	if (value.kind == KERF_ABSENT)
		return old ? variables_remove(variables, old) : 0;

	if (old && old->held.value.kind != KERF_ABSENT) {
		old->by_pointer |= keys_have_pointer(keys, target->count);
		return variables_update(variables, *ret = old, &value, run_origin(&a->now)->pid,
					err);
	}

	/* A key may be the value of a variable that this very assignment replaces. */
	for (uint32_t i = 0; i < target->count; i++)
		if (target->steps[i].kind == TERM_PATH && !value_keep(&keys[i], &a->scratch))
			return kerf_no_memory(err);
	int r = variables_set(variables, keys, target->count, &value, run_origin(&a->now)->pid, ret,
			      err);
	if (r != -ENOSPC)
		return r;
	*ret = NULL;
	a->refused++;
	return 0;
}

static int carry_out_text(struct assigner *a, struct variables *variables, struct kerf_err *err)
{
	struct kerf_value text = group_value(a->now.group, 0, a->now.event);
	const char *copy = arena_text(&a->scratch, text.text, text.size);
	if (!copy)
		return kerf_no_memory(err);

	struct variable *variable;
	struct scan scan = scan_over(copy, &a->scratch);
	struct statement statement = statement_parse(&scan);
	if (scan.fault)
		return scan.no_memory ? kerf_no_memory(err) : skip(a, scan.fault);
	return carry_out(a, variables, &statement, &variable, err);
}

static int carry_out_planned(struct assigner *a, struct variables *variables,
			     const struct plan *plan, struct shortcut *shortcut,
			     struct kerf_err *err)
{
	struct variable *variable;
	if (shortcut && shortcut->epoch == variables->epoch && !a->witness) {
		struct kerf_value items[1 + STATEMENT_MAX_ARGUMENTS];
		items[0] = VALUE_ABSENT;
		struct kerf_value value = new_value(a, &plan->statement, shortcut->variable, items);
		if (value.kind != KERF_ABSENT)
			return variables_update(variables, shortcut->variable, &value,
						run_origin(&a->now)->pid, err);
	}

	arena_reset(&a->scratch);
	if (plan->kind == PLAN_TEXT)
		return carry_out_text(a, variables, err);
	TRY(carry_out(a, variables, &plan->statement, &variable, err));
	if (shortcut && variable)
		*shortcut = (struct shortcut){ variable, variables->epoch };
	return 0;
}

int assigner_run(struct assigner *a, struct variables *variables, const struct run *run,
		 struct kerf_err *err)
{
	const struct group *group = run->group;
	const struct plan *plan = &a->plans[group->type->id];
	if (plan->kind == PLAN_NONE || !group->columns)
		return 0;

	for (a->now = run_first(run); run_has(run, &a->now); run_step(&a->now))
		TRY(carry_out_planned(
			a, variables, plan,
			plan->by_series ? &plan->shortcuts[run_series(&a->now)] : NULL, err));
	return 0;
}

const struct statement *assigner_statement(const struct assigner *a, const struct group *group,
					   const struct shortcut **ret_shortcuts)
{
	const struct plan *plan = &a->plans[group->type->id];
	*ret_shortcuts = plan->shortcuts;
	return plan->kind == PLAN_NONE || !group->columns ? NULL : &plan->statement;
}

/* How many series the batch's assignments have; 0 if their kinds rule out a steady batch. */
static size_t count_series(const struct assigner *a, const struct kerf_batch *batch)
{
	size_t series = 0, events = 0;
	for (const struct group *group = batch->groups; group < batch->groups + batch->group_count;
	     group++) {
		const struct plan *plan = &a->plans[group->type->id];
		if (plan->kind == PLAN_NONE || !group->columns)
			continue;
		if (!plan->by_series || (plan->statement.action != ASSIGN_SET &&
					 plan->statement.action != ASSIGN_CONSTRUCT))
			return 0;
		for (uint32_t i = 0; i < group->type->field_count; i++)
			if (group->columns[i].present)
				return 0;
		series += MAX(group->series.count, 1);
		events += group->rows;
	}
	return events >= STEADY_EVENTS * series ? series : 0;
}

int assigner_resolve(struct assigner *a, struct variables *variables,
		     const struct kerf_batch *batch, struct kerf_err *err)
{
	size_t series = count_series(a, batch);
	uint32_t *later = series ? ARENA_NEW(&a->shortcuts, uint32_t, batch->group_count) : NULL;
	if (!series)
		return 0;
	if (!later || !(a->lasts = ARENA_ARRAY(&a->shortcuts, struct run, series)))
		return kerf_no_memory(err);

	a->last_count = 0;
	for (uint32_t row = batch->rows; row-- && a->last_count < series;) {
		const struct group *group = &batch->groups[batch->group_of[row]];
		const struct plan *plan = &a->plans[group->type->id];
		a->now = (struct run){ batch, group, row,
				       group->rows - ++later[batch->group_of[row]], 1 };
		if (plan->kind == PLAN_NONE || !group->columns ||
		    plan->shortcuts[run_series(&a->now)].variable)
			continue;

		struct kerf_value keys[PATH_MAX_STEPS];
		const struct path *target = &plan->statement.target;
		struct variable *variable = resolve(a, variables, target, keys)
						    ? variables_find(variables, keys, target->count)
						    : NULL;
		if (!variable || variable->held.value.kind == KERF_ABSENT ||
		    keys_have_pointer(keys, target->count) > variable->by_pointer)
			return 0;
		plan->shortcuts[run_series(&a->now)] =
			(struct shortcut){ variable, variables->epoch };
		a->lasts[a->last_count++] = a->now;
	}
	return 1;
}

static bool has_one_process(const struct kerf_batch *batch)
{
	int32_t pid = KERF_UNKNOWN;
	for (uint32_t i = 0; i < batch->origin_count; i++) {
		if (pid != KERF_UNKNOWN && batch->origins[i].pid != KERF_UNKNOWN &&
		    batch->origins[i].pid != pid)
			return false;
		pid = MAX(pid, batch->origins[i].pid);
	}
	return true;
}

/* The last events alone would not show that processes have taken turns at a variable. */
static int note_assigners(struct assigner *a, const struct kerf_batch *batch, struct kerf_err *err)
{
	uint32_t *seen = ARENA_NEW(&a->shortcuts, uint32_t, batch->group_count);
	if (!seen)
		return kerf_no_memory(err);
	for (uint32_t row = 0; row < batch->rows; row++) {
		const struct group *group = &batch->groups[batch->group_of[row]];
		const struct plan *plan = &a->plans[group->type->id];
		struct run event = { batch, group, row, seen[batch->group_of[row]]++, 1 };
		if (plan->kind != PLAN_NONE && group->columns)
			variable_assigned_by(plan->shortcuts[run_series(&event)].variable,
					     run_origin(&event)->pid);
	}
	return 0;
}

int assigner_conclude(struct assigner *a, const struct kerf_batch *batch, struct kerf_err *err)
{
	if (!has_one_process(batch))
		TRY(note_assigners(a, batch, err));
	while (a->last_count) {
		struct kerf_value items[1 + STATEMENT_MAX_ARGUMENTS] = { 0 };
		a->now = a->lasts[--a->last_count];
		const struct plan *plan = &a->plans[a->now.group->type->id];
		struct variable *variable = plan->shortcuts[run_series(&a->now)].variable;
		struct kerf_value value = new_value(a, &plan->statement, variable, items);
		if (!held_set(&variable->held, &value))
			return kerf_no_memory(err);
		variable_assigned_by(variable, run_origin(&a->now)->pid);
	}
	return 0;
}
