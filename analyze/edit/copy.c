#include "analyze/edit/copy.h"

#include "format/cleanup.h"
#include "libtrace/writer.h"

struct copied_type {
	const struct kerf_type *type;
	bool is_changed;
};

static int check_written(const struct copy *c, int result, const struct kerf_err *why)
{
	return result < 0 ? kerf_fail(c->err, -result, "cannot write %s: %s", c->name, why->message)
			  : 0;
}

int copy_open(struct copy *c, int fd, const char *name, struct kerf_err *err)
{
	c->name = name;
	c->err = err;
	return kerf_writer_open_fd(fd, KERF_WRITE_THREAD, &c->writer, err);
}

void copy_close(struct copy *c)
{
	struct writer_totals totals;
	if (c->writer)
		writer_abandon(c->writer, &totals, NULL);
	free(c->types);
}

static int put_fact(struct copy *c, const char *name, const struct kerf_value *value)
{
	struct kerf_err why;
	if (c->step && !c->step->keeps_fact(c->step->context, name))
		return 0;
	return check_written(c, kerf_writer_set_fact(c->writer, name, value, &why), &why);
}

/* A fact stands before the events that need it. */
static int copy_facts(struct copy *c)
{
	const struct kerf_reader *reader = c->replay->reader;
	for (const char *name; (name = kerf_reader_fact_name(reader, c->fact_count));
	     c->fact_count++)
		TRY(put_fact(c, name, kerf_reader_fact(reader, name) ?: &VALUE_ABSENT));
	return 0;
}

static int on_bind(void *context, const struct kerf_type *type, bool *wanted)
{
	struct copy *c = context;
	struct kerf_err why;
	struct kerf_field fields[KERF_MAX_FIELDS];
	struct kerf_type draft = *type;
	if (!ARRAY_RESERVE(c->types, c->type_capacity, type->id + 1))
		return kerf_no_memory(c->err);
	for (uint32_t i = 0; i < type->field_count; i++) {
		fields[i] = type->fields[i];
		wanted[i] = true;
	}
	draft.fields = fields;

	struct copied_type *own = &c->types[type->id];
	int is_changed = c->step ? c->step->type(c->step->context, &draft, fields) : 0;
	TRY(is_changed);
	own->is_changed = is_changed;
	if (writer_owns_type(c->writer, &draft, &own->type))
		return 1;
	TRY(check_written(c, kerf_writer_add_type(c->writer, &draft, &own->type, &why), &why));
	return 1;
}

static int on_run(void *context, const struct run *run)
{
	struct copy *c = context;
	struct kerf_err why;
	const struct group *group = run->group;
	const struct copied_type *own = &c->types[group->type->id];
	TRY(copy_facts(c));
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event)) {
		for (uint32_t i = 0; i < group->type->field_count; i++)
			c->values[i] = group_value(group, (int)i, event.event);
		TRY(own->is_changed ? c->step->event(c->step->context, &event, c->values) : 0);
		TRY(check_written(c,
				  kerf_writer_add(c->writer, own->type, run_time(&event),
						  run_origin(&event), c->values, &why),
				  &why));
		c->events++;
	}
	return 0;
}

/* Other gaps are events already. */
static int on_gap(void *context, const struct gap *gap)
{
	struct copy *c = context;
	struct kerf_err why;
	if (!gap->is_damage)
		return 0;
	return check_written(c,
			     writer_add_loss(c->writer, "output", gap->count,
					     MAX(gap->from_ns, MIN(0, gap->until_ns)),
					     gap->until_ns, NULL, &why),
			     &why);
}

static int on_end(void *context)
{
	struct copy *c = context;
	const struct replay *replay = c->replay;
	struct writer_totals totals;
	struct kerf_err why;

	/* Any fact may have been replaced since it was copied. */
	c->fact_count = 0;
	TRY(copy_facts(c));
	struct kerf_value note =
		value_string(kerf_reader_totals(replay->reader)->finished
				     ? "made of a damaged file"
				     : "made of an unfinished file, whose end is missing");
	TRY(replay->input->damaged ? put_fact(c, "note:copy", &note) : 0);
	return check_written(
		c, writer_close(TAKE_PTR(c->writer), replay->trace->end_ns, &totals, &why), &why);
}

int copy_replay(struct copy *c, struct replay *replay)
{
	struct consumer consumer = {
		.bind = on_bind, .run = on_run, .gap = on_gap, .end = on_end, .context = c
	};
	c->replay = replay;
	TRY(copy_facts(c));
	replay_add(replay, &consumer);
	return replay_run(replay);
}
