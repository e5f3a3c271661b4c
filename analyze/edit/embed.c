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
static int on_type(void *context, struct kerf_type *type, struct kerf_field *fields)
{
	struct embedding *e = context;
	struct sample_plan plan;
	bool wanted[KERF_MAX_FIELDS];
	if (!sample_plan_make(type, wanted, &plan) || plan.registers < 0 || plan.end >= 0 ||
	    plan.stack < 0 || fields[plan.stack].kind != KERF_STACK)
		return 0;
	if (!ARRAY_RESERVE(e->plans, e->plan_capacity, type->id + 1))
		return kerf_no_memory(e->err);
	e->plans[type->id] = plan;

	uint32_t kept = 0;
	for (uint32_t i = 0; i < type->field_count; i++)
		if (!is_for_unwinding(&plan, i))
			fields[kept++] = fields[i];
	fields[kept] = end_field;
	type->field_count = kept + 1;
	return 1;
}

static int on_event(void *context, const struct run *event, struct kerf_value *values)
{
	struct embedding *e = context;
	const struct kerf_type *type = event->group->type;
	const struct sample_plan *plan = &e->plans[type->id];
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
static bool keeps_fact(void *context UNUSED, const char *name)
{
	return strncmp(name, EMBEDDED_FACT, strlen(EMBEDDED_FACT)) != 0;
}

int embedding_attach(struct embedding *e, struct code *code, struct copy *copy,
		     const struct replay *replay)
{
	e->step = (struct copy_step){ on_type, on_event, keeps_fact, e };
	e->code = code;
	e->err = copy->err;
	copy->step = &e->step;
	TRY(code_embed(code, copy->writer, copy->err));
	code_start(code, replay->reader);
	return 0;
}
