/* Pairs that begin and end in one thread and one steady batch, straight from its columns. */
#include "analyze/model/pairs.h"
#include "format/cleanup.h"

#define NO_ROW UINT32_MAX

struct column_group {
	bool is_wanted;
	struct pair_role role;
	uint32_t lane, seen;
};

/* A begin whose end may come. */
struct waiting {
	uint32_t row, event;
};

/* The pairs of one type of begin and one thread. */
struct bunch {
	struct waiting first;
	uint32_t count, start;
};

/* A thread has one for each name that nests, or else one for all. */
struct lane_state {
	struct waiting waiting;
	uint32_t group, bunch; /* of its last pair */
};

struct matching {
	struct pairs *pairs;
	const struct kerf_batch *batch;
	struct column_group *groups;
	uint32_t lane_count;
	uint32_t *first_lanes; /* by origin; those with one pid and tid have the same */
	struct lane_state *lanes;
	struct bunch *bunches;
	struct whole {
		uint32_t bunch, begin_row, end_row;
	} * wholes;
	uint32_t bunch_count, whole_count;
	struct slots places; /* of names, then of threads, and then of bunches */
};

static void matching_free(struct matching *m)
{
	slots_free(&m->places);
}

static struct run run_at(const struct matching *m, struct waiting at)
{
	return (struct run){ m->batch, &m->batch->groups[m->batch->group_of[at.row]], at.row,
			     at.event, 1 };
}

/* What is left over goes the usual way, in its thread's order. */
static int hand_over(const struct matching *m, struct waiting at)
{
	struct pairs *p = m->pairs;
	struct run event = run_at(m, at);
	p->replay->now_ns = run_time(&event);
	return p->spec->builtin->event(p, &p->plans[event.group->type->id], &event);
}

static int release(const struct matching *m, struct waiting *waiting)
{
	struct waiting begin = TAKE(*waiting, ((struct waiting){ NO_ROW, 0 }));
	return begin.row == NO_ROW ? 0 : hand_over(m, begin);
}

/* The number that a word got when it was first seen, which is fresh if that is now. */
static int place_of(struct matching *m, uint64_t word, uint32_t fresh)
{
	const struct slot *slot = slots_find(&m->places, hash_word(0, word));
	if (slot)
		return (int)slot->number - 1;
	return slots_add_number(&m->places, hash_word(0, word), fresh + 1)
		       ? (int)fresh
		       : kerf_no_memory(m->pairs->replay->err);
}

/* 0 if the batch must go event by event. */
static int find_roles(struct matching *m)
{
	const struct pairs *p = m->pairs;
	for (uint32_t i = 0; i < m->batch->group_count; i++) {
		const struct kerf_type *type = m->batch->groups[i].type;
		struct column_group *group = &m->groups[i];
		if (!(group->is_wanted =
			      type->id < p->plan_capacity && p->plans[type->id].is_wanted))
			continue;
		if (!p->handler.takes_alike(p->handler.context, type) ||
		    !p->spec->builtin->role(p, type, &group->role))
			return 0;
		int lane = place_of(m, group->role.nests ? group->role.identity : 0, m->lane_count);
		TRY(lane);
		group->lane = (uint32_t)lane;
		m->lane_count = MAX(m->lane_count, group->lane + 1);
	}
	slots_clear(&m->places);
	return (uint64_t)m->lane_count * m->batch->origin_count <= m->batch->rows;
}

static int lay_lanes(struct matching *m, struct arena *scratch)
{
	const struct kerf_batch *batch = m->batch;
	size_t count = (size_t)m->lane_count * batch->origin_count;
	m->first_lanes = ARENA_ARRAY(scratch, uint32_t, batch->origin_count);
	m->lanes = ARENA_ARRAY(scratch, struct lane_state, count);
	m->bunches = ARENA_ARRAY(scratch, struct bunch, batch->rows / 2 + 1);
	m->wholes = ARENA_ARRAY(scratch, struct whole, batch->rows / 2 + 1);
	if (!m->first_lanes || !m->lanes || !m->bunches || !m->wholes)
		return kerf_no_memory(m->pairs->replay->err);

	memset(m->lanes, 0xff, count * sizeof(*m->lanes));
	for (uint32_t i = 0; i < batch->origin_count; i++) {
		const struct kerf_origin *o = &batch->origins[i];
		int thread = place_of(m, (uint64_t)(uint32_t)o->pid << 32 | (uint32_t)o->tid, i);
		TRY(thread);
		m->first_lanes[i] = (uint32_t)thread * m->lane_count;
	}
	slots_clear(&m->places);
	return 0;
}

static inline int add_whole(struct matching *m, struct lane_state *lane, uint32_t row)
{
	uint32_t group = m->batch->group_of[lane->waiting.row];
	if (TAKE(lane->group, group) != group) {
		int bunch = place_of(m, (uint64_t)(lane - m->lanes) << 16 | group, m->bunch_count);
		TRY(bunch);
		if ((lane->bunch = (uint32_t)bunch) == m->bunch_count)
			m->bunches[m->bunch_count++] = (struct bunch){ .first = lane->waiting };
	}
	m->bunches[lane->bunch].count++;
	m->wholes[m->whole_count++] =
		(struct whole){ lane->bunch, TAKE(lane->waiting.row, NO_ROW), row };
	return 0;
}

static int match(struct matching *m)
{
	const struct kerf_batch *batch = m->batch;
	for (uint32_t row = 0; row < batch->rows; row++) {
		struct column_group *group = &m->groups[batch->group_of[row]];
		if (!group->is_wanted)
			continue;
		uint32_t event = group->seen++;
		struct lane_state *lane =
			&m->lanes[m->first_lanes[batch->origin_of[row]] + group->lane];
		struct waiting *begin = &lane->waiting;
		if (group->role.side == PAIR_END && begin->row != NO_ROW &&
		    m->groups[batch->group_of[begin->row]].role.identity == group->role.identity) {
			TRY(add_whole(m, lane, row));
			continue;
		}
		if (UNLIKELY(begin->row != NO_ROW))
			TRY(release(m, begin));
		if (LIKELY(group->role.identity && group->role.side == PAIR_BEGIN))
			*begin = (struct waiting){ row, event };
		else
			TRY(hand_over(m, (struct waiting){ row, event }));
	}
	for (size_t i = 0; i < (size_t)m->lane_count * batch->origin_count; i++)
		TRY(release(m, &m->lanes[i].waiting));
	return 0;
}

static int tell_bunches(struct matching *m)
{
	struct pairs *p = m->pairs;
	const struct kerf_batch *batch = m->batch;
	int64_t *begins_ns = ARENA_ARRAY(&p->scratch, int64_t, m->whole_count),
		*durations_ns = ARENA_ARRAY(&p->scratch, int64_t, m->whole_count);
	if (!begins_ns || !durations_ns)
		return kerf_no_memory(p->replay->err);

	for (uint32_t i = 0, end = 0; i < m->bunch_count; i++)
		m->bunches[i].start = end += m->bunches[i].count;
	for (const struct whole *w = m->wholes + m->whole_count; w-- > m->wholes;) {
		uint32_t place = --m->bunches[w->bunch].start;
		begins_ns[place] = batch->times_ns[w->begin_row];
		durations_ns[place] = batch->times_ns[w->end_row] - begins_ns[place];
	}
	for (const struct bunch *b = m->bunches; b < m->bunches + m->bunch_count; b++) {
		struct run begin = run_at(m, b->first);
		struct subject subject = subject_of(&begin);
		subject.derived = p->derived;
		subject.name = p->derived[DERIVED_NAME] =
			m->groups[batch->group_of[begin.row]].role.name;
		subject.known = p->spec->builtin->fields & DERIVED(NAME);
		p->begins += b->count;
		TRY(p->handler.alike(p->handler.context, &subject, begins_ns + b->start,
				     durations_ns + b->start, b->count));
	}
	return 0;
}

int pairs_take_threads(void *pairs, const struct kerf_batch *batch)
{
	struct pairs *p = pairs;
	if (!pairs_are_whole_from(p, batch->times_ns[0]))
		return 0;
	arena_reset(&p->scratch);
	AUTO(matching_free)
	struct matching m = {
		p, batch, .groups = ARENA_NEW(&p->scratch, struct column_group, batch->group_count)
	};
	int can_take = m.groups ? find_roles(&m) : kerf_no_memory(p->replay->err);
	if (can_take <= 0)
		return can_take;
	TRY(lay_lanes(&m, &p->scratch));
	TRY(match(&m));
	TRY(tell_bunches(&m));
	return 1;
}
