/* Variables and samples as counters. A running total is shown as its rate. */
#include <math.h>

#include "analyze/export/chrome.h"
#include "analyze/model/spelling.h"

struct level {
	struct kerf_value shown, total;
	int64_t total_ns;
};

/* How long a counter of the kernel's has counted is of no use as a curve. */
static bool is_level(const struct kerf_field *field)
{
	return field->role >= KERF_GAUGE && field->kind <= KERF_BOOL &&
	       strcmp(field->name, "enabled_ns") != 0 && strcmp(field->name, "running_ns") != 0;
}

bool chrome_counters_cover(const struct kerf_type *type)
{
	for (uint32_t i = 0; i < type->field_count && *type->name != '#'; i++)
		if (is_level(&type->fields[i]))
			return true;
	return false;
}

/* Its name is the text. A viewer has one track of a name for each process. */
static int put_count(struct chrome_export *c, int32_t pid, int64_t time_ns, struct kerf_value value)
{
	if (!value_is_number(&value) || (value.kind == KERF_FLOAT && !isfinite(value.f)))
		return 0;
	chrome_begin(c, 'C', value_string(buffer_string(&c->text)), "counter",
		     (struct kerf_origin){ pid, KERF_UNKNOWN, KERF_UNKNOWN }, time_ns, -1, 0);
	chrome_argument(&c->out, "value",
			value.kind > KERF_FLOAT ? value_unsigned(value.u) : value);
	return chrome_end(c);
}

static int on_value(void *context, struct track *track)
{
	struct chrome_export *c = context;
	struct selection *s = &c->export->query->selection;
	struct subject subject = subject_of_value(s->replay, track->variable);
	struct kerf_value keys[PATH_MAX_STEPS];
	struct reading reading;
	subject.track = track;
	if (!selection_has_time(s, subject.time_ns) ||
	    !selection_keeps(s, &subject, &track->variable->held.value, &reading))
		return 0;
	size_t count = variable_keys(track->variable, keys),
	       first = count > 1 && value_is_text(keys, "counters");
	c->text.len = 0;
	for (size_t i = first; i < count; i++)
		key_spell(&c->text, &keys[i], i == first && keys[i].kind == KERF_STRING);
	return put_count(c, subject.origin.pid, subject.time_ns, track->variable->held.value);
}

/* Whether another shape names all that this one does, as a[*] does for a.b. */
static bool is_covered(const struct path *paths, size_t count, size_t own)
{
	for (size_t other = 0; other < count; other++) {
		bool covers = other != own && paths[other].count == paths[own].count;
		for (uint32_t i = 0; covers && i < paths[own].count; i++) {
			const struct term *a = &paths[other].steps[i], *b = &paths[own].steps[i];
			covers = a->kind == TERM_ANY ||
				 (b->kind != TERM_ANY && !value_compare(&a->literal, &b->literal));
		}
		if (covers)
			return true;
	}
	return false;
}

int chrome_counters_watch(struct chrome_export *c)
{
	struct selection *s = &c->export->query->selection;
	struct path *paths = ARENA_NEW(&s->syntax.arena, struct path, c->survey.count + 1);
	size_t count = 0;
	TRY(paths ? 0 : kerf_no_memory(c->export->err));
	for (const struct offer *o = c->survey.offers; o < c->survey.offers + c->survey.count; o++)
		if (o->kind == OFFER_VARIABLE && o->numeric && !offer_is_recorders(o))
			TRY(parse_path(&s->syntax, o->text, &paths[count++], c->export->err));
	for (size_t i = 0; i < count; i++)
		if (!is_covered(paths, count, i))
			TRY(watches_add(
				&s->watches, &paths[i],
				&(struct watch_handler){ .value = on_value, .context = c }));
	return 0;
}

/* "sys:disk vda read_bytes/s" */
static void name_level(struct chrome_export *c, const struct run *event,
		       const struct kerf_field *field)
{
	const struct kerf_type *type = event->group->type;
	c->text.len = 0;
	buffer_text(&c->text, type->name);
	if (type->keyed_by & KERF_BY_TID)
		buffer_printf(&c->text, " %d", run_origin(event)->tid);
	for (uint32_t i = 0; i < type->field_count; i++) {
		struct kerf_value key = type->fields[i].role == KERF_KEY
						? group_value(event->group, (int)i, event->event)
						: VALUE_ABSENT;
		if (key.kind == KERF_ABSENT)
			continue;
		buffer_byte(&c->text, ' ');
		render_readable(&c->text, &key, NULL);
	}
	buffer_printf(&c->text, " %s%s", field->name, field->role == KERF_CUMULATIVE ? "/s" : "");
}

/* A rate holds from the sample before. A value that is as it was, or has never been but 0, is left
 * out. */
static int take_level(struct chrome_export *c, const struct run *event, int field, bool is_kept)
{
	const struct kerf_field *own = &event->group->type->fields[field];
	struct kerf_value value = group_value(event->group, field, event->event);
	int32_t pid = run_origin(event)->pid;
	int64_t time_ns = run_time(event);
	name_level(c, event, own);
	struct kerf_value name = value_text(c->text.data, c->text.len);
	uint64_t hash = value_hash((uint32_t)pid, &name);
	const struct slot *slot = slots_find(&c->levels, hash);
	struct level *level = slot ? slot->item : ARENA_NEW(&c->arena, struct level, 1);
	if (!level || (!slot && !slots_add(&c->levels, hash, level)))
		return kerf_no_memory(c->export->err);
	if (!slot)
		level->shown = value_signed(0);
	if (own->role == KERF_CUMULATIVE) {
		struct kerf_value before = TAKE(level->total, value);
		int64_t since_ns = TAKE(level->total_ns, time_ns);
		if (!value_is_number(&before) || !value_is_number(&value) || since_ns >= time_ns ||
		    value_compare(&value, &before) < 0)
			return 0;
		value = value_float((double)roundl((value_real(&value) - value_real(&before)) *
						   1000 * NS_PER_S / (time_ns - since_ns)) /
				    1000);
		time_ns = since_ns;
	}
	if (!is_kept || value.kind == KERF_ABSENT || !value_compare(&value, &level->shown))
		return 0;
	return put_count(c, pid, time_ns, level->shown = value);
}

int chrome_counters_take(struct chrome_export *c, const struct run *event)
{
	const struct kerf_type *type = event->group->type;
	struct subject subject = subject_of(event);
	bool is_kept = selection_has_type(&c->export->query->selection, type) &&
		       export_keeps(c->export, &subject);
	for (uint32_t i = 0; i < type->field_count; i++)
		if (is_level(&type->fields[i]))
			TRY(take_level(c, event, (int)i, is_kept));
	return 0;
}
