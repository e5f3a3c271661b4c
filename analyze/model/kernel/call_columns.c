#include "analyze/model/kernel/call_columns.h"

#include "format/cleanup.h"

#define NO_ROW UINT32_MAX

struct column_group {
	const struct syscall *call; /* NULL unless its calls are plain enough to be matched here */
	bool is_call, is_exit;
	uint32_t seen;
};

/* A thread's entry whose exit may come. */
struct waiting {
	uint32_t row, event;
};

/* The calls of one type of entry and one thread. */
struct bunch {
	struct waiting first;
	uint32_t count, start;
};

struct matching {
	const struct kerf_batch *batch;
	const struct call_takers *takers;
	struct column_group *groups;
	uint32_t *thread_of;	 /* by origin: the first with its pid and tid */
	struct waiting *waiting; /* by thread */
	struct bunch *bunches;
	struct whole {
		uint32_t bunch, entry_row, exit_row;
	} * wholes;
	uint32_t bunch_count, whole_count;
	struct slots places; /* of threads, and then of bunches */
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

static int hand_over(const struct matching *m, struct waiting at)
{
	struct run event = run_at(m, at);
	return m->takers->event(m->takers->context, &event);
}

static int release(const struct matching *m, struct waiting *waiting)
{
	struct waiting entry = TAKE(*waiting, ((struct waiting){ NO_ROW, 0 }));
	return entry.row == NO_ROW ? 0 : hand_over(m, entry);
}

static bool prepare(struct matching *m, const struct calls *calls, struct arena *scratch)
{
	const struct kerf_batch *batch = m->batch;
	m->groups = ARENA_NEW(scratch, struct column_group, batch->group_count);
	m->thread_of = ARENA_ARRAY(scratch, uint32_t, batch->origin_count);
	m->waiting = ARENA_ARRAY(scratch, struct waiting, batch->origin_count);
	m->bunches = ARENA_ARRAY(scratch, struct bunch, batch->rows / 2 + 1);
	m->wholes = ARENA_ARRAY(scratch, struct whole, batch->rows / 2 + 1);
	if (!m->groups || !m->thread_of || !m->waiting || !m->bunches || !m->wholes)
		return false;
	for (uint32_t i = 0; i < batch->group_count; i++) {
		uint32_t id = batch->groups[i].type->id;
		const struct call_type *type = id < calls->type_capacity ? &calls->types[id] : NULL;
		if (!type || !type->is_call)
			continue;
		bool is_plain = type->call &&
				(type->call->effect < CALL_FORKS || type->call->effect > CALL_ENDS);
		m->groups[i] = (struct column_group){ is_plain ? type->call : NULL, true,
						      type->side == PAIR_END, 0 };
	}
	for (uint32_t i = 0; i < batch->origin_count; i++) {
		const struct kerf_origin *o = &batch->origins[i];
		uint64_t hash = hash_word(0, (uint64_t)(uint32_t)o->pid << 32 | (uint32_t)o->tid);
		const struct slot *slot = slots_find(&m->places, hash);
		m->thread_of[i] = slot ? (uint32_t)slot->number - 1 : i;
		m->waiting[i].row = NO_ROW;
		if (!slot && !slots_add_number(&m->places, hash, i + 1))
			return false;
	}
	slots_clear(&m->places);
	return true;
}

static inline bool add_whole(struct matching *m, uint32_t thread, struct waiting *entry,
			     uint32_t row)
{
	uint64_t hash = hash_word(0, (uint64_t)thread << 16 | m->batch->group_of[entry->row]);
	const struct slot *slot = slots_find(&m->places, hash);
	uint32_t bunch = slot ? (uint32_t)slot->number - 1 : m->bunch_count++;
	if (!slot)
		m->bunches[bunch] = (struct bunch){ .first = *entry };
	m->bunches[bunch].count++;
	m->wholes[m->whole_count++] = (struct whole){ bunch, TAKE(entry->row, NO_ROW), row };
	return slot || slots_add_number(&m->places, hash, bunch + 1);
}

static int match(struct matching *m, struct kerf_err *err)
{
	const struct kerf_batch *batch = m->batch;
	for (uint32_t row = 0; row < batch->rows; row++) {
		struct column_group *group = &m->groups[batch->group_of[row]];
		if (!group->is_call)
			continue;
		uint32_t event = group->seen++, thread = m->thread_of[batch->origin_of[row]];
		struct waiting *entry = &m->waiting[thread];
		if (group->is_exit && entry->row != NO_ROW &&
		    m->groups[batch->group_of[entry->row]].call == group->call) {
			if (!add_whole(m, thread, entry, row))
				return kerf_no_memory(err);
			continue;
		}
		if (UNLIKELY(entry->row != NO_ROW))
			TRY(release(m, entry));
		if (LIKELY(group->call && !group->is_exit))
			*entry = (struct waiting){ row, event };
		else
			TRY(hand_over(m, (struct waiting){ row, event }));
	}
	for (uint32_t i = 0; i < batch->origin_count; i++)
		TRY(release(m, &m->waiting[i]));
	return 0;
}

int call_columns_match(const struct calls *calls, const struct kerf_batch *batch,
		       struct arena *scratch, const struct call_takers *takers)
{
	AUTO(matching_free) struct matching m = { .batch = batch, .takers = takers };
	int64_t *begins_ns = ARENA_ARRAY(scratch, int64_t, batch->rows + 2),
		*durations_ns = begins_ns ? begins_ns + batch->rows / 2 + 1 : NULL;
	if (!begins_ns || !prepare(&m, calls, scratch))
		return kerf_no_memory(calls->replay->err);
	TRY(match(&m, calls->replay->err));

	for (uint32_t i = 0, end = 0; i < m.bunch_count; i++)
		m.bunches[i].start = end += m.bunches[i].count;
	for (const struct whole *w = m.wholes + m.whole_count; w-- > m.wholes;) {
		uint32_t place = --m.bunches[w->bunch].start;
		begins_ns[place] = batch->times_ns[w->entry_row];
		durations_ns[place] = batch->times_ns[w->exit_row] - begins_ns[place];
	}
	for (const struct bunch *b = m.bunches; b < m.bunches + m.bunch_count; b++) {
		struct run entry = run_at(&m, b->first);
		TRY(takers->alike(takers->context, m.groups[batch->group_of[entry.row]].call,
				  &entry, begins_ns + b->start, durations_ns + b->start, b->count));
	}
	return 0;
}
