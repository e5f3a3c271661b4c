/* The values of a field of some event types, or for a count, their events. */
#include <stdlib.h>

#include "analyze/model/hosts.h"
#include "analyze/query/field_columns.h"
#include "format/cleanup.h"

struct field_plan {
	struct pattern *pattern; /* NULL for a type that is not wanted */
	int field;		 /* -1 to count events */
	int host;
	struct counter_plan counter;
	bool has_trails, by_process;
	bool is_sparse; /* and a change is asked for: a key without a row in a sweep has one of 0 */
};

struct keyed_trail {
	struct trail trail;
	struct kerf_value key; /* in memory that follows this */
	uint64_t hash;
	struct keyed_trail *next; /* of the same process, whose first stands in by_process */

	/* Of a sparse type's key. */
	bool is_swept, has_row; /* the second in the sweep that is on */
	int quiet_group;	/* where a change of 0 counts; -1 if it is not selected */
	struct kerf_origin origin;
	int host;

	/* Of a counter: its last read with a count, and what all so far come to. */
	struct counter_read last;
	long double total;
	bool is_uncounted;
	struct tally *lacking; /* the last in which it is one of the uncounted */
};

struct field_feed {
	struct measure *measure;
	struct consumer consumer;
	struct field_plan *plans; /* by type id */
	size_t plan_capacity;
	struct slots trails, by_process;
	struct consumer sweeps;
	bool has_swept_trails;
	int64_t sweep_starts_ns[MAX_HOSTS + 1];		  /* of each host's last */
	struct kerf_value key_parts[5 + KERF_MAX_FIELDS]; /* the type, the origin, and key fields */
};

static bool has_app_pointer(const struct kerf_type *type)
{
	const char *source = type_attribute(type, "source");
	for (uint32_t i = 0; source && !strcmp(source, "app") && i < type->field_count; i++)
		if (type->fields[i].role == KERF_KEY && type->fields[i].kind == KERF_POINTER)
			return true;
	return false;
}

static bool is_wanted(const struct measure_spec *spec, const struct kerf_type *type)
{
	return spec->has_field ? type_field(type, spec->field) >= 0 &&
					 pattern_matches(&spec->field_type, type)
			       : pattern_matches(&spec->event_type, type);
}

/* Whether a value counts together with its key's one before. */
static bool has_trails(const struct measure_spec *spec, const struct kerf_field *field)
{
	return spec->change || (field->role == KERF_GAUGE && !spec->only_counted);
}

/* A checkpoint has no field's last value. */
static bool needs_past(void *context, const struct kerf_reader *reader,
		       const struct variables *set UNUSED)
{
	const struct measure_spec *spec = ((struct field_feed *)context)->measure->spec;
	for (uint32_t id = 0; spec->has_field && id < kerf_reader_type_count(reader); id++) {
		const struct kerf_type *type = kerf_reader_type(reader, id);
		if (type && is_wanted(spec, type) &&
		    has_trails(spec, &type->fields[type_field(type, spec->field)]))
			return true;
	}
	return false;
}

static int plan_field(struct measure *m, const struct kerf_type *type, struct field_plan *plan,
		      bool *fields)
{
	const struct kerf_field *field = &type->fields[plan->field];
	const struct selection *s = &m->query->selection;
	plan->has_trails = has_trails(m->spec, field);
	plan->is_sparse = m->spec->change && type_attribute(type, "sparse");
	plan->by_process = type->keyed_by & (KERF_BY_PID | KERF_BY_TID) || s->each_process ||
			   (has_app_pointer(type) && !s->global);
	for (uint32_t i = 0; i < type->field_count; i++)
		fields[i] |= (int)i == plan->field ||
			     (plan->has_trails && type->fields[i].role == KERF_KEY);
	if (field->unit && !m->unit &&
	    !(m->unit = arena_text(&m->query->arena, field->unit, strlen(field->unit))))
		return kerf_no_memory(s->replay->err);
	return 0;
}

static int on_bind(void *context, const struct kerf_type *type, bool *fields)
{
	struct field_feed *feed = context;
	struct measure *m = feed->measure;
	struct measure_spec *spec = m->spec;
	struct field_plan plan = {
		.pattern = spec->has_field ? &spec->field_type : &spec->event_type,
		.field = spec->has_field ? type_field(type, spec->field) : -1,
		.host = host_of_type(type),
	};
	if (!is_wanted(spec, type))
		return 0;
	if (!ARRAY_RESERVE(feed->plans, feed->plan_capacity, type->id + 1))
		return kerf_no_memory(m->query->selection.replay->err);
	if (spec->has_field)
		TRY(plan_field(m, type, &plan, fields));
	if (spec->counter)
		counter_plan_make(&plan.counter, type, fields);
	plan.pattern->declared = true;
	feed->plans[type->id] = plan;
	sources_add(&m->sources, type);
	return 1;
}

/* Types with one name are one series. The key is valid until the next event's is read. */
static struct kerf_value read_key(struct field_feed *feed, const struct field_plan *plan,
				  const struct run *event)
{
	const struct kerf_type *type = event->group->type;
	const struct kerf_origin *origin = run_origin(event);
	struct kerf_value *part = feed->key_parts;
	*part++ = value_string(type->name);
	*part++ = value_signed(plan->host);
	*part++ = value_signed(plan->by_process ? origin->pid : 0);
	*part++ = value_signed(type->keyed_by & KERF_BY_TID ? origin->tid : 0);
	*part++ = value_signed(type->keyed_by & KERF_BY_CPU ? origin->cpu : 0);
	for (uint32_t i = 0; i < type->field_count; i++)
		if (type->fields[i].role == KERF_KEY)
			*part++ = group_value(event->group, (int)i, event->event);
	return value_array(feed->key_parts, (size_t)(part - feed->key_parts));
}

/* What a process has used counts from zero at its start. */
static void start_from_birth(const struct replay *replay, const struct field_plan *plan,
			     const struct run *event, struct trail *trail)
{
	const struct kerf_type *type = event->group->type;
	const struct process *process = replay_process(replay, run_origin(event)->pid);
	bool is_workload = run_origin(event)->pid == KERF_UNKNOWN &&
			   !strcmp(type->name, COUNTER_TYPE) && !replay_is_part(replay);
	if (type->keyed_by == KERF_BY_PID && type->fields[plan->field].role == KERF_CUMULATIVE &&
	    (is_workload || replay_has_birth(replay, process))) {
		trail->previous = value_signed(0);
		trail->previous_ns = is_workload ? 0 : process->start_ns;
	}
}

static int find_trail(struct field_feed *feed, const struct field_plan *plan,
		      const struct run *event, struct trail **ret)
{
	const struct replay *replay = feed->measure->query->selection.replay;
	struct kerf_value key = read_key(feed, plan, event);
	uint64_t hash = value_hash(0, &key),
		 process_hash = hash_word(0, (uint32_t)run_origin(event)->pid);
	SLOTS_FOR_EACH (slot, &feed->trails, hash)
		if (!value_compare(&((struct keyed_trail *)slot->item)->key, &key)) {
			*ret = slot->item;
			return 0;
		}
	if (feed->trails.count == SCOPES_MAX_VARIABLES)
		return place_fail(feed->measure->spec->place, replay->err,
				  "this field has more than %u keys", SCOPES_MAX_VARIABLES);

	AUTO_FREE struct keyed_trail *fresh = calloc(1, sizeof(*fresh) + value_extent(&key));
	if (!fresh || !slots_add(&feed->trails, hash, fresh))
		return kerf_no_memory(replay->err);
	struct keyed_trail *keyed = TAKE_PTR(fresh);
	char *memory = (char *)(keyed + 1);
	keyed->key = value_copy(&key, &memory);
	keyed->hash = hash;
	keyed->host = plan->host;
	start_from_birth(replay, plan, event, *ret = &keyed->trail);
	if (!plan->by_process)
		return 0;
	struct slot *slot = slots_find(&feed->by_process, process_hash);
	if (!slot)
		return slots_add(&feed->by_process, process_hash, keyed)
			       ? 0
			       : kerf_no_memory(replay->err);
	keyed->next = TAKE(slot->item, keyed);
	return 0;
}

/* A total that falls has wrapped at its width, or else belongs to a new series. */
static void allow_for_fall(const struct kerf_field *field, const struct kerf_value *value,
			   struct trail *trail)
{
	struct kerf_value *previous = &trail->previous;
	if (field->role != KERF_CUMULATIVE || !value_is_number(value) ||
	    value_compare(value, previous) >= 0)
		return;
	if (field->kind == KERF_UNSIGNED && field->width < 63)
		*previous = value_signed(previous->i - (INT64_C(1) << field->width));
	else
		*previous = VALUE_ABSENT;
}

/* A row of unknowns ends its key's series. */
static int note_row(struct field_feed *feed, struct keyed_trail *keyed,
		    const struct subject *subject, const struct kerf_value *value)
{
	keyed->has_row = feed->has_swept_trails = true;
	keyed->is_swept = value_is_number(value);
	keyed->origin = subject->origin;
	if (!keyed->is_swept)
		keyed->trail.previous = VALUE_ABSENT;
	return keyed->is_swept ? measure_place_zero(feed->measure, subject, &keyed->quiet_group)
			       : 0;
}

static int bind_sweeps(void *context UNUSED, const struct kerf_type *type, bool *fields)
{
	int field = strcmp(type->name, "kerf:sweep") ? -1 : type_field(type, "duration_ns");
	if (field >= 0)
		fields[field] = true;
	return field >= 0;
}

/* A key is looked at at the same point of each sweep, so that is when it was last unchanged. */
static int end_sweep(struct field_feed *feed, const struct run *sweep)
{
	struct kerf_value duration = group_value(
		sweep->group, type_field(sweep->group->type, "duration_ns"), sweep->event);
	int64_t end_ns = run_time(sweep);
	int64_t start_ns = end_ns - MIN(MAX(value_integer(&duration, 0), 0), KERF_MAX_TIME_NS / 2);
	int host = host_of_type(sweep->group->type);
	int64_t before_ns = TAKE(feed->sweep_starts_ns[MAX(host, 0)], start_ns);
	bool is_recalled = feed->measure->query->selection.replay->resuming;
	size_t at = 0;
	for (struct keyed_trail *keyed;
	     feed->has_swept_trails && (keyed = slots_next(&feed->trails, &at));) {
		if (is_recalled && keyed->host == host)
			keyed->trail.previous_ns = MAX(keyed->trail.previous_ns, start_ns);
		if (keyed->host != host || TAKE(keyed->has_row, false) || !keyed->is_swept)
			continue;
		int64_t since_ns = keyed->trail.previous_ns;
		keyed->trail.previous_ns =
			start_ns + MIN(MAX(since_ns - before_ns, 0), end_ns - start_ns);
		struct subject subject = { .time_ns = end_ns, .origin = keyed->origin };
		if (keyed->quiet_group >= 0 && !is_recalled)
			TRY(measure_put_zero(feed->measure, &keyed->trail, &subject,
					     keyed->quiet_group, since_ns));
	}
	return 0;
}

static int on_sweeps(void *context, const struct run *run)
{
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event))
		TRY(end_sweep(context, &event));
	return 0;
}

/* Gives the counter's total so far, in which each stretch between two reads is scaled by itself. */
static int take_count(struct measure *m, struct keyed_trail *keyed, struct counter_read read,
		      struct kerf_value *ret)
{
	m->uncounted += (uint64_t)(read.value < 0) - TAKE(keyed->is_uncounted, read.value < 0);
	m->is_user_only |= read.is_user_only;
	*ret = VALUE_ABSENT;
	if (!m->unit && !counter_keep_unit(&read, m->spec->counter, &m->query->arena, &m->unit))
		return kerf_no_memory(m->query->selection.replay->err);
	if (read.value < 0)
		return 0;
	if (read.value < keyed->last.value)
		keyed->last = (struct counter_read){ 0 };
	keyed->total += counter_between(&keyed->last, &read, &m->next_is_estimate) * read.scale;
	keyed->last = read;
	*ret = number_from(keyed->total);
	return 0;
}

static int note_lack(struct measure *m, struct keyed_trail *keyed, const struct subject *subject)
{
	struct tally *tally = NULL;
	int group;
	if (m->query->tallied || (!keyed->is_uncounted && !keyed->lacking))
		return 0;
	TRY(measure_place_zero(m, subject, &group));
	if (group >= 0 && selection_has_time(&m->query->selection, subject->time_ns))
		TRY(measure_tally(m, (uint32_t)group, subject->time_ns, &tally));
	if (tally)
		tally->uncounted += (uint32_t)keyed->is_uncounted - (tally == keyed->lacking);
	keyed->lacking = keyed->is_uncounted ? tally : NULL;
	return 0;
}

/* One that is recalled is where a change starts from, or a level that holds from now on. */
static int put_value(struct measure *m, struct trail *trail, struct subject subject,
		     struct kerf_value value)
{
	const struct replay *replay = m->query->selection.replay;
	if (LIKELY(!replay->resuming))
		return measure_put(m, trail, &subject, value, true);
	if (trail && m->spec->change && value_is_number(&value)) {
		trail->previous = value;
		trail->previous_ns = subject.time_ns;
	}
	subject.time_ns = replay->now_ns;
	return trail && !m->spec->change ? measure_put(m, trail, &subject, value, false) : 0;
}

static int put_count(struct field_feed *feed, const struct field_plan *plan,
		     const struct run *event)
{
	struct measure *m = feed->measure;
	struct kerf_value name = counter_name_of(&plan->counter, event), value;
	struct subject subject = subject_of(event);
	struct trail *trail;
	if (name.size != strlen(m->spec->counter) ||
	    strncasecmp(name.text, m->spec->counter, name.size) != 0 ||
	    replay_is_posthumous(m->query->selection.replay, event))
		return 0;
	TRY(find_trail(feed, plan, event, &trail));
	struct keyed_trail *keyed = (struct keyed_trail *)trail;
	TRY(take_count(m, keyed, counter_read_of(&plan->counter, event), &value));
	TRY(put_value(m, trail, subject, value));
	m->next_is_estimate = false;
	TRY(m->query->selection.replay->resuming ? 0 : note_lack(m, keyed, &subject));
	/* A read without a count does not end the series: the next one makes up for it. */
	keyed->is_swept = false;
	return value.kind && plan->is_sparse ? note_row(feed, keyed, &subject, &value) : 0;
}

static int on_counts(void *context, const struct run *run)
{
	struct field_feed *feed = context;
	feed->measure->from_fields = true;
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event))
		TRY(put_count(feed, &feed->plans[run->group->type->id], &event));
	return 0;
}

static int on_run(void *context, const struct run *run)
{
	struct field_feed *feed = context;
	struct measure *m = feed->measure;
	const struct field_plan *plan = &feed->plans[run->group->type->id];
	m->from_fields = true;
	m->is_level |= plan->has_trails && !m->spec->change;

	for (struct run event = run_first(run); run_has(run, &event); run_step(&event)) {
		struct subject subject = subject_of(&event);
		struct kerf_value value =
			plan->field < 0 ? value_signed(1)
					: group_value(run->group, plan->field, event.event);
		struct trail *trail = NULL;
		if (plan->has_trails && replay_is_posthumous(m->query->selection.replay, &event))
			continue;
		if (plan->has_trails) {
			TRY(find_trail(feed, plan, &event, &trail));
			allow_for_fall(&run->group->type->fields[plan->field], &value, trail);
		}
		TRY(put_value(m, trail, subject, value));
		if (trail && plan->is_sparse)
			TRY(note_row(feed, (struct keyed_trail *)trail, &subject, &value));
	}
	return 0;
}

static int on_batch(void *context, const struct kerf_batch *batch)
{
	struct field_feed *feed = context;
	int fields[BLOCK_MAX_TYPES];
	for (uint32_t g = 0; g < batch->group_count; g++) {
		uint32_t id = batch->groups[g].type->id;
		const struct field_plan *plan = id < feed->plan_capacity && feed->plans[id].pattern
							? &feed->plans[id]
							: NULL;
		if (plan && plan->has_trails)
			return 0;
		fields[g] = plan ? plan->field : LEAVE_GROUP;
	}
	return field_columns_take(feed->measure, batch, fields);
}

static int on_process(void *context, struct process *process, enum process_change change,
		      const struct run *event UNUSED)
{
	struct field_feed *feed = context;
	uint64_t hash = hash_word(0, (uint32_t)process->pid);
	const struct slot *slot =
		change == PROCESS_ENDED ? slots_find(&feed->by_process, hash) : NULL;
	struct keyed_trail *keyed = slot ? slot->item : NULL;
	if (keyed)
		slots_remove(&feed->by_process, hash, keyed);
	while (keyed) {
		TRY(measure_release(feed->measure, &keyed->trail,
				    feed->measure->query->selection.replay->now_ns));
		slots_remove(&feed->trails, keyed->hash, keyed);
		free(TAKE(keyed, keyed->next));
	}
	return 0;
}

static int on_end(void *context)
{
	struct field_feed *feed = context;
	struct query *q = feed->measure->query;
	const struct replay *replay = q->selection.replay;
	for (uint32_t id = 0; id < feed->plan_capacity; id++)
		if (feed->plans[id].pattern && kerf_reader_type_events(replay->reader, id))
			TRY(pattern_saw(feed->plans[id].pattern,
					kerf_reader_type(replay->reader, id), &q->arena,
					replay->err));

	size_t at = 0;
	for (struct trail *trail; (trail = slots_next(&feed->trails, &at));)
		TRY(measure_release(feed->measure, trail, replay->now_ns));
	return 0;
}

int field_feed_settle(struct measure *m, int64_t time_ns)
{
	size_t at = 0;
	for (struct keyed_trail *keyed; (keyed = slots_next(&m->field_feed->trails, &at));) {
		TRY(measure_settle(m, &keyed->trail, time_ns));
		if (keyed->lacking && keyed->lacking->interval < m->query->end_interval)
			keyed->lacking = NULL;
	}
	return 0;
}

int field_feed_attach(struct measure *m)
{
	struct replay *replay = m->query->selection.replay;
	struct field_feed *feed = m->field_feed = calloc(1, sizeof(*feed));
	if (!feed)
		return kerf_no_memory(replay->err);
	feed->measure = m;
	feed->consumer =
		(struct consumer){ .bind = on_bind,
				   .run = m->spec->counter ? on_counts : on_run,
				   .recall = m->spec->counter ? on_counts : on_run,
				   .batch = m->spec->counter || m->spec->change ? NULL : on_batch,
				   .process = on_process,
				   .needs_past = needs_past,
				   .end = on_end,
				   .context = feed };
	replay->needs_processes |= m->spec->has_field;
	replay_add(replay, &feed->consumer);
	feed->sweeps = (struct consumer){
		.bind = bind_sweeps, .run = on_sweeps, .recall = on_sweeps, .context = feed
	};
	if (m->spec->has_field && m->spec->change)
		replay_add(replay, &feed->sweeps);
	return 0;
}

void field_feed_detach(struct measure *m)
{
	struct field_feed *feed = TAKE_PTR(m->field_feed);
	size_t at = 0;
	if (!feed)
		return;
	for (struct keyed_trail *keyed; (keyed = slots_next(&feed->trails, &at));)
		free(keyed);
	slots_free(&feed->trails);
	slots_free(&feed->by_process);
	free(feed->plans);
	free(feed);
}
