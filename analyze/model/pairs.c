#include "analyze/model/pairs.h"

#include <stdlib.h>

#include "analyze/model/opens.h"

static int close_open(struct pairs *p, struct slot *slot, struct open *open,
		      const struct subject *end)
{
	opens_remove(p, slot, open);
	return p->handler.closed(p->handler.context, open, end);
}

static int abandon(struct pairs *p, struct open *open)
{
	return close_open(p, opens_find(p, (struct pair_key){ open->hash, open->check }), open,
			  NULL);
}

/* Whether a gap may have swallowed this begin's end. */
static bool is_cut(const struct gap *gap, const struct open *open, int32_t owner)
{
	if (gap->pid == KERF_UNKNOWN || owner == KERF_UNKNOWN)
		return true;
	return gap->pid == owner &&
	       (!open->in_thread || gap->tid == KERF_UNKNOWN || gap->tid == open->origin.tid);
}

static bool begins_in_gap(struct pairs *p, const struct open *open, int32_t owner)
{
	bool cut = false;
	for (size_t i = p->gap_count; i--;)
		if (p->gaps[i].until_ns <= open->time_ns)
			p->gaps[i] = p->gaps[--p->gap_count];
		else
			cut |= is_cut(&p->gaps[i], open, owner);
	return cut;
}

int pairs_mark(struct pairs *p, enum pair_side side, struct pair_key key, enum pair_reach reach,
	       const struct subject *subject)
{
	key = opens_narrow(key, reach, &subject->origin);
	struct slot *slot = opens_find(p, key);
	if (side == PAIR_END)
		return slot ? close_open(p, slot, opens_choose(p, slot), subject)
			    : p->handler.closed(p->handler.context, NULL, subject);

	struct open *open;
	TRY(opens_add(p, slot, key, reach, subject->time_ns - subject->early_ns, &subject->origin,
		      &open));
	TRY(p->handler.opened(p->handler.context, open, subject));
	return UNLIKELY(p->gap_count) && begins_in_gap(p, open, p->recent_owner->pid)
		       ? abandon(p, open)
		       : 0;
}

int pairs_drop(struct pairs *p, struct pair_key key, enum pair_reach reach,
	       const struct kerf_origin *origin, bool is_unmatched)
{
	struct slot *slot = opens_find(p, origin ? opens_narrow(key, reach, origin) : key);
	p->is_void = !is_unmatched;
	int result = slot ? close_open(p, slot, opens_choose(p, slot), NULL) : 0;
	p->is_void = false;
	return result;
}

/* gap is NULL to abandon them all. */
static int sweep(struct pairs *p, const struct owner *owner, const struct gap *gap)
{
	for (struct open *open = owner ? owner->first : NULL, *next; open; open = next) {
		next = open->next;
		if (!gap || is_cut(gap, open, owner->pid))
			TRY(abandon(p, open));
	}
	return 0;
}

static int sweep_all(struct pairs *p, const struct gap *gap)
{
	size_t at = 0;
	for (const struct owner *owner; (owner = slots_next(&p->owners, &at));)
		TRY(sweep(p, owner, gap));
	return 0;
}

static const struct builtin_pair *kind_of(const struct pairs *p)
{
	return p->spec->has_types ? &pair_of_types : p->spec->builtin;
}

static int on_gap(void *context, const struct gap *gap)
{
	struct pairs *p = context;
	if (!sources_touched(p->sources, gap))
		return 0;
	if (!ARRAY_RESERVE(p->gaps, p->gap_capacity, p->gap_count + 1))
		return kerf_no_memory(p->replay->err);
	p->gaps[p->gap_count++] = *gap;
	if (kind_of(p) && kind_of(p)->gap)
		kind_of(p)->gap(p, gap);
	if (gap->pid == KERF_UNKNOWN)
		return sweep_all(p, gap);
	TRY(sweep(p, opens_owner(p, KERF_UNKNOWN), gap));
	return sweep(p, opens_owner(p, gap->pid), gap);
}

static int on_process(void *context, struct process *process, enum process_change change,
		      const struct run *event)
{
	struct pairs *p = context;
	if (kind_of(p) && kind_of(p)->process)
		TRY(kind_of(p)->process(p, process, change, event));

	struct owner *owner = change == PROCESS_ENDED && process->pid != KERF_UNKNOWN
				      ? opens_owner(p, process->pid)
				      : NULL;
	if (!owner)
		return 0;
	TRY(sweep(p, owner, NULL));
	slots_remove(&p->owners, hash_word(0, (uint32_t)owner->pid), owner);
	free(owner);
	p->recent_owner = NULL;
	return 0;
}

static int on_bind(void *context, const struct kerf_type *type, bool *fields)
{
	struct pairs *p = context;
	if (p->spec->has_path && assigner_wants(type))
		sources_add(p->sources, type);
	if (!kind_of(p))
		return 0;
	if (!ARRAY_RESERVE(p->plans, p->plan_capacity, type->id + 1))
		return kerf_no_memory(p->replay->err);
	int wanted = kind_of(p)->bind(p, type, &p->plans[type->id], fields);
	if ((p->plans[type->id].is_wanted = wanted > 0))
		sources_add(p->sources, type);
	if (wanted > 0 && p->reads_events)
		memset(fields, true, type->field_count);
	p->spec->is_recorded |=
		kind_of(p)->begins_with && kind_of(p)->begins_with(kind_of(p), type);
	return wanted;
}

static int on_run(void *context, const struct run *run)
{
	struct pairs *p = context;
	const struct builtin_pair *kind = kind_of(p);
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event)) {
		p->replay->now_ns = run_time(&event);
		TRY(kind->event(p, &p->plans[run->group->type->id], &event));
	}
	return 0;
}

bool pairs_are_whole_from(const struct pairs *p, int64_t time_ns)
{
	for (size_t i = 0; i < p->gap_count; i++)
		if (p->gaps[i].until_ns > time_ns)
			return false;
	return true;
}

static int on_end(void *context)
{
	struct pairs *p = context;
	const struct kerf_reader *reader = p->replay->reader;
	for (uint32_t id = 0; p->spec->has_types && id < p->plan_capacity; id++)
		for (int side = 0; side < 2 && kerf_reader_type_events(reader, id); side++)
			if (p->plans[id].sides[side])
				TRY(pattern_saw(&p->spec->types[side], kerf_reader_type(reader, id),
						p->spellings, p->replay->err));
	p->over = true;
	return sweep_all(p, NULL);
}

int pairs_attach(struct pairs *p, struct replay *replay, struct watches *watches)
{
	p->replay = replay;
	p->consumer = (struct consumer){ .bind = on_bind,
					 .run = on_run,
					 .process = on_process,
					 .gap = on_gap,
					 .end = on_end,
					 .context = p };
	if (kind_of(p) && kind_of(p)->is_of_one_host)
		TRY(trace_needs_one_host(replay->trace, "requests to disks are matched for",
					 replay->err));
	if (kind_of(p) && kind_of(p)->state_bytes &&
	    !(p->state = calloc(1, kind_of(p)->state_bytes)))
		return kerf_no_memory(replay->err);
	if (kind_of(p) && kind_of(p)->role && p->handler.takes_alike && !p->fifo)
		p->consumer.batch = pairs_take_threads;
	replay->needs_processes = true;
	replay_add(replay, &p->consumer);
	if (!p->spec->has_path)
		return 0;
	return watches_add(watches, &p->spec->path,
			   &(struct watch_handler){ .value = pair_of_constructors,
						    .context = p,
						    .can_take = pairs_can_take,
						    .take = pairs_take });
}

static void free_opens(const struct pairs *p, struct open *open)
{
	for (struct open *next; open; open = next) {
		next = open->next;
		if (p->handler.free_data)
			p->handler.free_data(open->data);
		free(open);
	}
}

void pairs_free(struct pairs *p)
{
	size_t at = 0;
	for (struct owner *owner; (owner = slots_next(&p->owners, &at));) {
		free_opens(p, owner->first);
		free(owner);
	}
	free_opens(p, p->spare);
	if (p->state)
		kind_of(p)->free_state(p->state);
	free(p->state);
	slots_free(&p->owners);
	slots_free(&p->by_key);
	arena_free(&p->scratch);
	free(p->gaps);
	free(p->plans);
	*p = (struct pairs){ 0 };
}
