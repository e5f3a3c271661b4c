#include "analyze/query/profile.h"

#include "format/cleanup.h"

/* The recorder writes a sleep when it ends, or after a second of it at the most. */
#define SLEEP_LAG_NS (2 * NS_PER_S)

struct sampled_type {
	struct sample_plan plan;
	uint32_t event;
};

struct collector {
	struct profile *profile;
	struct selection *selection;
	struct grouping *grouping;
	struct kerf_err *err;
	struct sampled_type *types; /* by id */
	size_t type_capacity;
	struct slots by_caller; /* this trace's steps: another has other addresses */
	struct unwound unwound;

	/* The last stack, from its root: the next one mostly starts alike. */
	uint32_t path[STACK_MAX_FRAMES + 1], path_count;
};

void profile_free(struct profile *profile)
{
	free(profile->steps);
}

static int find_event(struct collector *c, const struct kerf_type *type,
		      const struct sample_plan *plan)
{
	struct profile *p = c->profile;
	const char *unit = plan->period < 0 ? NULL : type->fields[plan->period].unit;
	const char *name =
		code_text(p->code, type_attribute(type, "sampled_on") ?: "samples", SIZE_MAX);
	uint32_t place = 0;
	while (place < p->event_count && p->events[place].name != name)
		place++;
	if (!name)
		return kerf_no_memory(c->err);
	if (place == PROFILE_MAX_EVENTS)
		return kerf_fail(c->err, E2BIG, "stacks were sampled on more than %d events",
				 PROFILE_MAX_EVENTS);
	if (place == p->event_count)
		p->events[p->event_count++] =
			(struct sampled_event){ name, unit && !strcmp(unit, "ns") ? "ns" : NULL,
						.is_off_cpu = !strcmp(name, OFF_CPU_EVENT) };
	p->events[place].is_user_only |= !!type_attribute(type, "user_only");
	return (int)place;
}

static int on_bind(void *context, const struct kerf_type *type, bool *fields)
{
	struct collector *c = context;
	struct sample_plan plan;
	if (!sample_plan_make(type, fields, &plan))
		return 0;
	int event = find_event(c, type, &plan);
	TRY(event);
	if (!ARRAY_RESERVE(c->types, c->type_capacity, type->id + 1))
		return kerf_no_memory(c->err);
	c->types[type->id] = (struct sampled_type){ plan, (uint32_t)event };
	return 1;
}

static bool is_step(const struct step *step, const struct step *like, uint64_t address)
{
	return step->caller == like->caller && step->event == like->event &&
	       step->group == like->group && (!step->spot || step->spot->address == address);
}

/* Makes it the path's step at that place, and its last if it was not there. */
static int take_step(struct collector *c, uint32_t place, struct step like, uint64_t address)
{
	struct profile *p = c->profile;
	like.caller = place ? c->path[place - 1] : 0;
	if (place < c->path_count && is_step(&p->steps[c->path[place]], &like, address))
		return 0;
	c->path_count = place + 1;
	uint64_t hash = hash_word(hash_word(0, like.caller), address);
	SLOTS_FOR_EACH (slot, &c->by_caller, hash)
		if (is_step(&p->steps[slot->number], &like, address)) {
			c->path[place] = (uint32_t)slot->number;
			return 0;
		}

	p->count = MAX(p->count, 1);
	if (p->count == PROFILE_MAX_STEPS)
		return kerf_fail(
			c->err, E2BIG,
			"the stacks have over %u distinct frames; select a part, as with --to",
			PROFILE_MAX_STEPS);
	TRY(place ? code_find(p->code, address, &like.spot, c->err) : 0);
	if (!ARRAY_RESERVE(p->steps, p->capacity, p->count + 1) ||
	    !slots_add_number(&c->by_caller, hash, p->count))
		return kerf_no_memory(c->err);
	p->steps[c->path[place] = (uint32_t)p->count++] = like;
	return 0;
}

static int add_stack(struct collector *c, struct step like, uint64_t weight)
{
	struct sampled_event *event = &c->profile->events[like.event];
	struct unwound *u = &c->unwound;
	uint32_t in_user = 0;
	for (uint32_t i = 0; i < u->count; i++)
		in_user += code_object(u->frames[i]) != KERNEL_OBJECT;
	event->ends[u->end]++;
	event->lone_frames += u->end == STACK_AS_TAKEN && in_user == 1;
	if (!u->count)
		u->frames[u->count++] = code_address(NO_OBJECT, 0);

	TRY(take_step(c, 0, like, (uint64_t)like.event << 32 | like.group));
	for (uint32_t place = 1; place <= u->count; place++)
		TRY(take_step(c, place, like, frame_address(u->frames, u->count - place)));
	weighed_add(&c->profile->steps[c->path[u->count]].own, (struct weighed){ 1, weight });
	weighed_add(&event->all, (struct weighed){ 1, weight });
	return 0;
}

/* How much of a sleep is within the selected time. */
static uint64_t clip_sleep(const struct selection *s, int64_t end_ns, uint64_t slept_ns)
{
	int64_t from_ns =
		MAX(end_ns - (int64_t)MIN(slept_ns, (uint64_t)KERF_MAX_TIME_NS), s->from_ns);
	return MIN(end_ns, s->to_ns) > from_ns ? (uint64_t)(MIN(end_ns, s->to_ns) - from_ns) : 0;
}

static int on_run(void *context, const struct run *run)
{
	struct collector *c = context;
	const struct sampled_type *type = &c->types[run->group->type->id];
	bool is_sleep = c->profile->events[type->event].is_off_cpu;
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event)) {
		struct subject subject = subject_of(&event);
		struct reading reading;
		struct kerf_value period = group_value(event.group, type->plan.period, event.event);
		uint64_t weight = (uint64_t)MAX(value_integer(&period, 1), 0);
		if (is_sleep ? !(weight = clip_sleep(c->selection, subject.time_ns, weight))
			     : !selection_has_time(c->selection, subject.time_ns))
			continue;
		if (!selection_keeps(c->selection, &subject, NULL, &reading))
			continue;
		int group = grouping_find(c->grouping, &reading, c->err);
		TRY(group);
		TRY(sample_unwind(c->profile->code, &type->plan, &event, &c->unwound, c->err));
		TRY(add_stack(c, (struct step){ .event = type->event, .group = (uint32_t)group },
			      weight));
		if (c->profile->sampled)
			TRY(c->profile->sampled(c->profile->context, &subject,
						c->path[c->unwound.count], weight));
	}
	return 0;
}

int profile_read(struct profile *profile, struct selection *selection, struct grouping *grouping,
		 struct input *input, struct trace *trace, struct kerf_err *err)
{
	static const struct sources sources = { { STACKS_SOURCE }, 1, false };
	AUTO_FREE struct collector *c = calloc(1, sizeof(*c));
	struct consumer consumer = { .bind = on_bind, .run = on_run, .context = c };
	TRY(c ? selection_open(selection, input, trace, err) : kerf_no_memory(err));
	TRY(trace_needs_one_host(trace, "code is named for", err));
	c->profile = profile;
	c->selection = selection;
	c->grouping = grouping;
	c->err = err;

	struct replay *replay = selection->replay;
	code_start(profile->code, replay->reader);
	replay->until_ns = selection->to_ns < KERF_MAX_TIME_NS ? selection->to_ns + SLEEP_LAG_NS
							       : selection->to_ns;
	selection_allow_seek(selection, INT64_MAX);
	replay_add(replay, &consumer);
	int result = replay_run(replay);
	free(c->types);
	slots_free(&c->by_caller);
	losses_sum(&trace->losses, &sources, KERF_UNKNOWN, selection->from_ns, selection->to_ns,
		   &profile->lost);
	return result;
}

int profile_frames(struct profile *profile, const struct step *step, enum frame_depth depth,
		   struct frames *ret, struct kerf_err *err)
{
	for (ret->count = 0; step->spot; step = &profile->steps[step->caller]) {
		struct spot *spot = step->spot;
		TRY(depth == FRAMES_OF_SYMBOLS ? 0 : code_detail(profile->code, spot, err));
		uint32_t count = depth == FRAMES_INLINED ? spot->count : 1;
		if (!ARRAY_RESERVE(ret->list, ret->capacity, ret->count + count))
			return kerf_no_memory(err);
		for (uint32_t i = 0; i < count; i++)
			ret->list[ret->count++] = (struct stacked){
				depth == FRAMES_INLINED ? &spot->frames[i] : &spot->own, spot
			};
	}
	return 0;
}
