#include "libtrace/spill.h"

#include <stdio.h>

#include "format/cleanup.h"

#define ANY_SOURCE "output"

static void add(struct spill *s, struct kerf_value source, int64_t count, int64_t from_ns,
		int64_t until_ns)
{
	struct spilled *own = s->sources, *last = own + COUNT_OF(s->sources) - 1;
	while (own < s->sources + s->count && own < last && !value_is_text(&source, own->source))
		own++;
	if (own == s->sources + s->count) {
		bool has_name = own < last && source.kind == KERF_STRING;
		source = has_name ? source : value_string(ANY_SOURCE);
		*own = (struct spilled){ .from_ns = from_ns, .until_ns = until_ns };
		snprintf(own->source, sizeof(own->source), "%.*s", (int)source.size, source.text);
		s->count++;
	}
	if (own->count < 0 || count < 0 || __builtin_add_overflow(own->count, count, &own->count))
		own->count = KERF_UNKNOWN;
	own->from_ns = MIN(own->from_ns, from_ns);
	own->until_ns = MAX(own->until_ns, until_ns);
}

static bool is_loss(const struct kerf_type *type)
{
	return !strcmp(type->name, "kerf:loss");
}

static struct kerf_value field(const struct kerf_type *type, const struct kerf_value *values,
			       const char *name)
{
	int place = type_field(type, name);
	return place < 0 ? VALUE_ABSENT : values[place];
}

/* A loss that is not written is still owed. */
static void add_loss(struct spill *s, const struct kerf_type *type, int64_t from_ns,
		     const struct kerf_value *values)
{
	struct kerf_value count = field(type, values, "count"),
			  until = field(type, values, "until_ns");
	add(s, field(type, values, "source"), value_integer(&count, KERF_UNKNOWN), from_ns,
	    value_integer(&until, from_ns));
}

void spill_add_event(struct spill *s, const struct kerf_type *type, int64_t time_ns,
		     const struct kerf_value *values)
{
	s->events++;
	if (is_loss(type)) {
		add_loss(s, type, time_ns, values);
		return;
	}
	s->lost++;
	add(s, value_string(ANY_SOURCE), 1, time_ns, time_ns);
}

void spill_add(struct spill *s, const struct kerf_batch *batch)
{
	struct kerf_value values[KERF_MAX_FIELDS];
	s->events += batch->rows;
	for (const struct group *group = batch->groups; group < batch->groups + batch->group_count;
	     group++) {
		if (is_loss(group->type)) {
			for (uint32_t i = 0; i < group->rows; i++) {
				group_values(group, i, values);
				add_loss(s, group->type, batch->times_ns[0], values);
			}
			continue;
		}
		s->lost += group->rows;
		add(s, value_string(type_attribute(group->type, "source") ?: ANY_SOURCE),
		    group->rows, batch->times_ns[0], batch->times_ns[batch->rows - 1]);
	}
}

int spill_admit(struct spill *s, const struct kerf_type *loss, int64_t floor_ns, struct rows *rows,
		struct kerf_err *err)
{
	static const struct kerf_origin nowhere = { KERF_UNKNOWN, KERF_UNKNOWN, KERF_UNKNOWN };
	for (size_t i = 0, count = TAKE(s->count, 0); i < count; i++) {
		const struct spilled *own = &s->sources[i];
		struct kerf_value values[] = { value_string(own->source),
					       value_if_known(own->count),
					       value_signed(own->until_ns) };
		TRY(rows_add(rows, loss, MIN(own->from_ns, floor_ns), &nowhere, values, err));
		s->events--;
	}
	return 0;
}

void spill_count(const struct spill *s, uint64_t *events, uint64_t *lost)
{
	*events -= s->events;
	*lost += s->lost;
}
