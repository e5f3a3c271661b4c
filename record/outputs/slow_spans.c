#include "record/outputs/slow_spans.h"

#include <stdio.h>

#include "format/cleanup.h"
#include "format/units.h"

/* One that is this far past its limit may never end, and is told of without waiting for that. */
#define HANG_NS (10 * NS_PER_S)
/* More than these are begins that nothing ends. */
#define MOST_OPEN 65536

struct begin {
	struct begin *older;
	int64_t time_ns;
	int32_t pid;
	const struct span_limit *limit; /* NULL if it is not watched */
	bool is_told;
};

/* Of one process, or with KERF_UNKNOWN of all. */
static void forget(struct slow_spans *s, int32_t pid)
{
	size_t at = 0;
	for (struct begin *begin; s->open_count && (begin = slots_next(&s->open, &at));) {
		if (pid != KERF_UNKNOWN && begin->pid != pid)
			continue;
		slots_vacate(&s->open, &s->open.table[--at]);
		for (; begin; s->open_count--)
			free(TAKE(begin, begin->older));
	}
}

void slow_spans_free(struct slow_spans *s)
{
	forget(s, KERF_UNKNOWN);
	slots_free(&s->open);
}

static const struct span_limit *limit_of(const struct slow_spans *s, const struct kerf_value *name)
{
	const struct span_limit *limit = s->limits;
	while (limit && !value_is_text(name, limit->name))
		limit = limit->next;
	return limit;
}

static void tell(struct slow_spans *s, const struct begin *begin, int64_t now_ns, const char *verb)
{
	char reason[256];
	snprintf(reason, sizeof(reason), "the span %.100s of process %d %s %s", begin->limit->name,
		 begin->pid, verb, units_show(now_ns - begin->time_ns, "ns").text);
	s->tell(s->context, reason);
}

static int take_side(struct slow_spans *s, const struct span_side *side, const struct run *event,
		     struct kerf_err *err)
{
	const struct kerf_origin *origin = run_origin(event);
	struct kerf_value name = side->is_named_by_field
					 ? group_value(event->group, 0, event->event)
					 : value_string(side->name);
	uint64_t key = hash_word(side->is_named_by_field && !side->is_scope ? value_hash(0, &name)
									    : side->name_hash,
				 (uint64_t)(uint32_t)origin->pid << 32 | (uint32_t)origin->tid);
	struct slot *slot = slots_find(&s->open, key);
	if (!side->begins && slot) {
		AUTO_FREE struct begin *begin = slot->item;
		s->open_count--;
		if (begin->older)
			slot->item = begin->older;
		else
			slots_vacate(&s->open, slot);
		if (begin->limit && run_time(event) - begin->time_ns > begin->limit->ns)
			tell(s, begin, run_time(event), "took");
	}
	const struct span_limit *limit = side->begins ? limit_of(s, &name) : NULL;
	if (!limit && !(side->begins && side->is_scope && side->is_named_by_field))
		return 0;

	AUTO_FREE struct begin *begin = malloc(sizeof(*begin));
	if (!begin || (!slot && !slots_add(&s->open, key, begin)))
		return kerf_no_memory(err);
	*begin = (struct begin){ slot ? TAKE(slot->item, begin) : NULL, run_time(event),
				 origin->pid, limit, false };
	TAKE_PTR(begin);
	if (++s->open_count > MOST_OPEN)
		forget(s, KERF_UNKNOWN);
	return 0;
}

/* A scope's end has no fields, and ends the newest scope that a field names. */
static struct span_side side_of(const struct slow_spans *s, const struct kerf_type *type)
{
	const char *begins = type_attribute(type, "begins");
	struct kerf_value name = value_string(begins ?: type_attribute(type, "ends"));
	return (struct span_side){
		.name = name.kind && (!name.size || limit_of(s, &name)) ? name.text : NULL,
		.name_hash = value_hash(0, &name),
		.begins = begins,
		.is_scope = type_attribute(type, "scope"),
		.is_named_by_field =
			!name.size && type->field_count && type->fields[0].kind == KERF_STRING,
		.ends_process = !strcmp(type->name, "proc:exit") ||
				!strcmp(type->name, "proc:exec") ||
				!strcmp(type->name, "proc:vanished"),
	};
}

static int take_run(struct slow_spans *s, const struct run *run, struct kerf_err *err)
{
	const struct group *group = run->group;
	const struct span_side *side = &s->sides[group - run->batch->groups];
	bool is_loss = !side->name && s->open_count && !strcmp(group->type->name, "kerf:loss");
	for (struct run event = run_first(run);
	     (side->name || side->ends_process || is_loss) && run_has(run, &event);
	     run_step(&event)) {
		struct kerf_value source =
			is_loss ? group_value(group, 0, event.event) : VALUE_ABSENT;
		if (side->name)
			TRY(take_side(s, side, &event, err));
		else if (!is_loss || value_is_text(&source, "app") ||
			 value_is_text(&source, "output"))
			forget(s, run_origin(&event)->pid);
	}
	return 0;
}

static void look_for_hangs(struct slow_spans *s, int64_t now_ns)
{
	size_t at = 0;
	s->looked_ns = now_ns;
	for (struct begin *begin; (begin = slots_next(&s->open, &at));)
		for (; begin; begin = begin->older)
			if (begin->limit && now_ns - begin->time_ns - HANG_NS > begin->limit->ns &&
			    !TAKE(begin->is_told, true))
				tell(s, begin, now_ns, "is still open after");
}

int slow_spans_take(struct slow_spans *s, const struct kerf_batch *batch, int64_t floor_ns,
		    struct kerf_err *err)
{
	bool matters = s->open_count;
	for (uint32_t i = 0; i < batch->group_count; i++) {
		s->sides[i] = side_of(s, batch->groups[i].type);
		matters |= s->sides[i].name != NULL;
	}
	runs_start(&s->runs, batch);
	for (const struct run *run; matters && (run = runs_next(&s->runs));)
		TRY(take_run(s, run, err));
	if (floor_ns - s->looked_ns >= NS_PER_S)
		look_for_hangs(s, floor_ns);
	return 0;
}
