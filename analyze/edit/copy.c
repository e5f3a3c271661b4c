#include "analyze/edit/copy.h"

#include "format/cleanup.h"
#include "libtrace/tape.h"

void draft_set_attribute(struct draft *d, const char *name, const char *value)
{
	uint32_t kept = 0;
	for (uint32_t i = 0; i < d->type.attribute_count; i++)
		if (strcmp(d->attributes[i].name, name) != 0)
			d->attributes[kept++] = d->attributes[i];
	if (value)
		d->attributes[kept++] = (struct kerf_attribute){ name, value };
	d->type.attribute_count = kept;
}

void copy_free(struct copy *c)
{
	free(TAKE_PTR(c->types));
}

int copy_fact(struct copy *c, const struct copy_step *after, const char *name,
	      struct kerf_value value)
{
	int is_kept = 1;
	for (const struct copy_step *step = after ? after->next : c->steps; step && is_kept > 0;
	     step = step->next)
		is_kept = step->fact(step->context, &name, &value);
	return is_kept > 0 ? edition_fact(c->edition, name, value) : is_kept;
}

static bool tells_start(const char *name)
{
	return !strcmp(name, "wall_ns") || !strcmp(name, "start_ns") ||
	       !strcmp(name, PART_OF_FACT) || !strcmp(name, PART_START_FACT);
}

static int copy_facts(struct copy *c)
{
	for (const char *name; (name = kerf_reader_fact_name(c->reader, c->fact_count));
	     c->fact_count++)
		if (!c->is_moved || !tells_start(name))
			TRY(copy_fact(c, NULL, name,
				      *(kerf_reader_fact(c->reader, name) ?: &VALUE_ABSENT)));
	return 0;
}

/* The last first, since one may send facts through those after it. */
static int start_steps(struct copy *c, const struct copy_step *step)
{
	TRY(step && step->next ? start_steps(c, step->next) : 0);
	return step && step->start ? step->start(step->context, c) : 0;
}

int copy_start(struct copy *c)
{
	TRY(start_steps(c, c->steps));
	return copy_facts(c);
}

static int declare(struct copy *c, const struct kerf_type *type, const struct kerf_type **ret)
{
	AUTO_FREE struct draft *d = malloc(sizeof(*d));
	if (!d)
		return kerf_no_memory(c->edition->err);
	d->type = *type;
	d->type.fields = d->fields;
	d->type.attributes = d->attributes;
	for (uint32_t i = 0; i < type->field_count; i++)
		d->fields[i] = type->fields[i];
	for (uint32_t i = 0; i < type->attribute_count; i++)
		d->attributes[i] = type->attributes[i];
	for (const struct copy_step *step = c->steps; step; step = step->next)
		TRY(step->type ? step->type(step->context, d) : 0);
	return edition_type(c->edition, &d->type, ret);
}

int copy_type(struct copy *c, const struct kerf_type *type)
{
	if (!ARRAY_RESERVE(c->types, c->type_capacity, type->id + 1))
		return kerf_no_memory(c->edition->err);
	if (checkpoint_owns(type))
		c->types[type->id] = &checkpoint_types[type->id];
	return c->types[type->id] ? 0 : declare(c, type, &c->types[type->id]);
}

/* INT64_MAX is no time: a loss with it lasts to the end. */
static int64_t shifted(const struct copy *c, int64_t time_ns)
{
	int64_t sum;
	return time_ns == INT64_MAX || __builtin_add_overflow(time_ns, c->shift_ns, &sum) ? time_ns
											  : sum;
}

static int take_steps(const struct copy *c, struct copied_row *row)
{
	for (const struct copy_step *step = c->steps; step; step = step->next)
		TRY(step->row ? step->row(step->context, row) : 0);
	for (uint32_t i = 0; c->shift_ns && i < row->type->field_count; i++)
		if (row->type->fields[i].role == KERF_MOMENT && row->values[i].kind)
			row->values[i].i = shifted(c, row->values[i].i);
	return 0;
}

static int add_event(struct copy *c, struct copied_row *row, int64_t time_ns)
{
	struct edition *e = c->edition;
	TRY(take_steps(c, row));
	e->events++;
	return edition_check(e, kerf_writer_add(e->writer, row->type, shifted(c, time_ns),
						&row->origin, row->values, e->err));
}

int copy_event(struct copy *c, const struct run *event)
{
	const struct kerf_type *type = event->group->type;
	if (UNLIKELY(type->id >= c->type_capacity || !c->types[type->id]))
		TRY(copy_type(c, type));
	TRY(copy_facts(c));
	group_values(event->group, event->event, c->values);
	return add_event(
		c, &(struct copied_row){ event, c->types[type->id], *run_origin(event), c->values },
		run_time(event));
}

int copy_state_row(struct copy *c, const struct kerf_type *type, int64_t time_ns,
		   const struct kerf_origin *origin, struct kerf_value *values)
{
	TRY(copy_type(c, type));
	struct copied_row row = { NULL, c->types[type->id], *origin, values };
	if (checkpoint_owns(type) && type->field_count != row.type->field_count)
		return 0;
	TRY(take_steps(c, &row));
	return writer_add_state(c->edition->writer, row.type, shifted(c, time_ns), &row.origin,
				values, c->edition->err);
}

int copy_gap(struct copy *c, int64_t count, int64_t from_ns, int64_t until_ns)
{
	struct kerf_value values[] = { value_string("output"), value_if_known(count),
				       value_signed(until_ns) };
	struct copied_row row = { .origin = { KERF_UNKNOWN, KERF_UNKNOWN, KERF_UNKNOWN },
				  .values = values };
	TRY(declare(c, &writer_loss_type, &row.type));
	return add_event(c, &row, MAX(from_ns, MIN(0, until_ns)));
}

int copy_finish(struct copy *c, bool is_damaged)
{
	/* Any fact may have been replaced since it was copied. */
	c->fact_count = 0;
	TRY(copy_facts(c));
	if (!is_damaged)
		return 0;
	return copy_fact(
		c, NULL, "note:copy",
		value_string(kerf_reader_totals(c->reader)->finished
				     ? "made of a damaged file"
				     : "made of an unfinished file, whose end is missing"));
}
