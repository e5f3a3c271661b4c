#include "analyze/edit/embed.h"

#include "format/cleanup.h"

static const struct kerf_label end_labels[] = { { STACK_AS_TAKEN, "as_taken" },
						{ STACK_WHOLE, "whole" },
						{ STACK_PAST_COPY, "past_copy" },
						{ STACK_BROKEN, "broken" } };

static const struct kerf_field end_field = { .name = STACK_END_FIELD,
					     .kind = KERF_UNSIGNED,
					     .label_count = COUNT_OF(end_labels),
					     .labels = end_labels };

void embedding_free(struct embedding *e)
{
	free(e->plans);
}

static bool is_for_unwinding(const struct sample_plan *plan, uint32_t field)
{
	return (int)field == plan->registers || (int)field == plan->slots ||
	       (int)field == plan->words;
}

/* Unwinding takes the binaries' tables, so it is done now. */
static int on_type(void *context, struct draft *draft)
{
	struct embedding *e = context;
	struct kerf_type *type = &draft->type;
	struct kerf_field *fields = draft->fields;
	struct sample_plan plan;
	bool wanted[KERF_MAX_FIELDS];
	if (!sample_plan_make(type, wanted, &plan) || plan.registers < 0 || plan.end >= 0 ||
	    plan.stack < 0 || fields[plan.stack].kind != KERF_STACK)
		return 0;
	if (!ARRAY_RESERVE(e->plans, e->plan_capacity, type->id + 1))
		return kerf_no_memory(e->err);
	e->plans[type->id] = (struct embedding_plan){ plan, true };

	uint32_t kept = 0;
	for (uint32_t i = 0; i < type->field_count; i++)
		if (!is_for_unwinding(&plan, i))
			fields[kept++] = fields[i];
	fields[kept] = end_field;
	type->field_count = kept + 1;
	return 0;
}

static int on_row(void *context, struct copied_row *row)
{
	struct embedding *e = context;
	const struct run *event = row->event;
	const struct kerf_type *type = event ? event->group->type : NULL;
	if (!type || type->id >= e->plan_capacity || !e->plans[type->id].unwinds)
		return 0;
	const struct sample_plan *plan = &e->plans[type->id].sample;
	struct kerf_value *values = row->values;
	struct unwound *u = &e->unwound;
	TRY(sample_unwind(e->code, plan, event, u, e->err));
	values[plan->stack] = (struct kerf_value){ KERF_STACK, u->count, .frames = u->frames };

	uint32_t kept = 0;
	for (uint32_t i = 0; i < type->field_count; i++)
		if (!is_for_unwinding(plan, i))
			values[kept++] = values[i];
	values[kept] = value_unsigned(u->end);
	return 0;
}

/* The places that the trace had embedded already are among the new ones. */
static int on_fact(void *context UNUSED, const char **name, struct kerf_value *value UNUSED)
{
	return strncmp(*name, EMBEDDED_FACT, strlen(EMBEDDED_FACT)) != 0;
}

static int put_fact(void *context, const char *name, struct kerf_value value)
{
	struct embedding *e = context;
	return copy_fact(e->copy, &e->step, name, value);
}

static int on_start(void *context, struct copy *copy)
{
	struct embedding *e = context;
	e->copy = copy;
	e->err = copy->edition->err;
	TRY(code_embed(e->code, put_fact, e, e->err));
	code_start(e->code, copy->reader);
	return 0;
}

void embedding_prepare(struct embedding *e, struct code *code)
{
	e->step = (struct copy_step){ on_start, on_type, on_row, on_fact, e, NULL };
	e->code = code;
}
