/* Types for events that say their own fields. */
#include <stdio.h>

#include "analyze/import/sink.h"
#include "format/units.h"

/* Past so many types, the fields of a new shape become one structure. */
#define MOST_SHAPES 8192
/* But for so many, on which spans rest. */
#define KEPT_FIELDS 2
#define MOST_NAME_BYTES 200

static bool has_field(const struct shape *shape, const char *name)
{
	for (uint32_t i = 0; i < shape->count; i++)
		if (*shape->fields[i].name == *name && !strcmp(shape->fields[i].name, name))
			return true;
	return false;
}

void shape_add(struct sink *s, struct shape *shape, const char *name, struct kerf_value value)
{
	char other[MOST_NAME_BYTES + 16];
	const char *own = name;
	if (value.kind == KERF_ABSENT)
		return;
	for (unsigned number = 1; !*own || strlen(own) >= sizeof(other) || has_field(shape, own);
	     own = other) {
		number = MAX(number + 1, own == other ? shape->count : 0);
		snprintf(other, sizeof(other), "%.*s_%u", MOST_NAME_BYTES, name, number);
	}
	if (shape->count == KERF_MAX_FIELDS ||
	    (own == other && !(own = arena_text(&s->scratch, other, strlen(other))))) {
		sink_damage(s, "fields", "fields past an event's first %d are left out",
			    KERF_MAX_FIELDS);
		return;
	}
	shape->fields[shape->count] = (struct kerf_field){ .name = own, .kind = value.kind };
	shape->values[shape->count++] = value;
}

static uint64_t hash_shape(const char *name, unsigned flags, const struct kerf_field *fields,
			   uint32_t count)
{
	uint64_t hash = hash_string(flags, name);
	for (uint32_t i = 0; i < count; i++)
		hash = hash_string(hash + fields[i].kind, fields[i].name);
	return hash;
}

static int declare(struct sink *s, uint64_t hash, const char *name, unsigned flags,
		   struct kerf_field *fields, uint32_t count, const struct imported_type **ret)
{
	for (struct kerf_field *f = fields; f < fields + count; f++)
		if (!f->unit && f->kind <= KERF_FLOAT)
			f->unit = unit_of_name(f->name, strlen(f->name));
	TRY(sink_declare(s, &(struct kerf_type){ name, fields, count, .id = 0 }, flags, ret));
	return slots_add(&s->shapes, hash, (void *)*ret) ? 0 : kerf_no_memory(s->err);
}

static bool fold(struct sink *s, struct shape *shape)
{
	uint32_t count = shape->count - KEPT_FIELDS;
	struct kerf_value *items = ARENA_ARRAY(&s->scratch, struct kerf_value, 2 * (size_t)count);
	for (size_t i = 0; items && i < count; i++) {
		items[2 * i] = value_string(shape->fields[KEPT_FIELDS + i].name);
		items[2 * i + 1] = shape->values[KEPT_FIELDS + i];
	}
	shape->count = KEPT_FIELDS;
	shape_add(s, shape, "more", (struct kerf_value){ KERF_NESTED, 2 * count, .items = items });
	return items;
}

int shape_type(struct sink *s, const char *name, unsigned flags, struct shape *shape,
	       const struct imported_type **ret)
{
	uint64_t hash = hash_shape(name, flags, shape->fields, shape->count);
	const struct slot *slot = slots_find(&s->shapes, hash);
	if (!slot && s->shapes.count >= MOST_SHAPES && shape->count > KEPT_FIELDS) {
		TRY(fold(s, shape) ? 0 : kerf_no_memory(s->err));
		TRY(sink_note(
			s, "shapes",
			"the events have over %d sets of fields; further ones are within the field 'more'",
			MOST_SHAPES));
		slot = slots_find(&s->shapes,
				  hash = hash_shape(name, flags, shape->fields, shape->count));
	}
	if (!slot)
		return declare(s, hash, name, flags, shape->fields, shape->count, ret);
	*ret = slot->item;
	return 0;
}

int shape_keep_books(struct sink *s, const char *name, unsigned flags, const char *names,
		     struct arrival *event)
{
	struct kerf_field fields[8];
	char copy[80], *rest = copy;
	uint32_t count = 0;
	snprintf(copy, sizeof(copy), "%s", names);
	for (const char *word; *names && (word = strsep(&rest, " ")); count++)
		fields[count] =
			(struct kerf_field){ word + (*word == '*'),
					     event->values[count].kind ?: KERF_NESTED,
					     *word == '*' ? KERF_KEY : KERF_PLAIN, .unit = NULL };
	uint64_t hash = hash_shape(name, flags |= IS_BOOKKEEPING, fields, count);
	const struct slot *slot = slots_find(&s->shapes, hash);
	if (!slot)
		return declare(s, hash, name, flags, fields, count, &event->type);
	event->type = slot->item;
	return 0;
}
