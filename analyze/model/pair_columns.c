/* Pairs of constructors straight from a steady batch's columns, with no variable in between. */
#include "analyze/model/opens.h"
#include "format/cleanup.h"

#define ROWS_AT_ONCE 512
/* So many rows have fewer begins than a place of 16 bits can tell apart. */
#define NEAR_ROWS 32768
#define MOST_PLACES 16384

/* What a series gives each of its events. */
struct stem {
	struct pair_key key;
	uint64_t task_mask; /* all ones where its pairs are matched within a process */
	bool is_named;	    /* by the pair's path */
};

/* How one group's events make keys. */
struct reading_plan {
	const struct stem *stems; /* by series; NULL for a group that has neither constructor */
	const uint16_t *series_of;
	uint32_t argument_count, seen;
	enum pair_side side;
	const uint64_t *arguments[STATEMENT_MAX_ARGUMENTS];
	uint64_t sign_bits[STATEMENT_MAX_ARGUMENTS]; /* the top bit, for a signed argument */
};

/* -1 for a statement that is neither constructor. */
static int side_of(const struct pairs *p, const struct lane *lane)
{
	for (int side = 0; lane->tracks && lane->statement->action == ASSIGN_CONSTRUCT && side < 2;
	     side++)
		if (value_is_text(&lane->statement->values[0].literal, p->spec->constructors[side]))
			return side;
	return -1;
}

bool pairs_can_take(void *pairs, const struct kerf_batch *batch, const struct lane *lanes)
{
	const struct pairs *p = pairs;
	if (!p->handler.lasted || p->spec->has_types ||
	    !strcmp(p->spec->constructors[0], p->spec->constructors[1]) ||
	    !pairs_are_whole_from(p, batch->times_ns[0]))
		return false;

	for (uint32_t g = 0; g < batch->group_count; g++)
		for (uint32_t i = 1;
		     side_of(p, &lanes[g]) >= 0 && i < lanes[g].statement->value_count; i++) {
			const struct term *argument = &lanes[g].statement->values[i];
			const struct kerf_field *field =
				argument->kind == TERM_FIELD
					? &batch->groups[g].type->fields[argument->field]
					: NULL;
			if (!field || field->role == KERF_KEY ||
			    !value_is_integer(&(struct kerf_value){ .kind = field->kind }))
				return false;
		}
	return true;
}

static bool make_plan(struct pairs *p, const struct group *group, const struct lane *lane,
		      struct reading_plan *plan)
{
	static uint16_t no_series[BLOCK_MAX_ROWS]; /* never written */
	int side = side_of(p, lane);
	bool has_pointer = false;
	if (side < 0)
		return true;
	p->spec->saw_constructors[side] = true;
	*plan = (struct reading_plan){ .series_of = group->series.of ?: no_series, .side = side };
	for (uint32_t i = 1; i < lane->statement->value_count; i++) {
		int field = lane->statement->values[i].field;
		has_pointer |= group->type->fields[field].kind == KERF_POINTER;
		plan->sign_bits[plan->argument_count] =
			(uint64_t)(group->type->fields[field].kind == KERF_SIGNED) << 63;
		plan->arguments[plan->argument_count++] = group->columns[field].cells;
	}

	struct stem *stems = ARENA_NEW(&p->scratch, struct stem, lane->series_count);
	for (uint32_t i = 0; stems && i < lane->series_count; i++) {
		const struct track *track = lane->tracks[i];
		if (track)
			stems[i] = (struct stem){ pair_key_of_track(track),
						  (has_pointer || track->variable->by_pointer) &&
								  !p->global
							  ? UINT64_MAX
							  : 0,
						  true };
	}
	return (plan->stems = stems);
}

/* An event with its key worked out. */
struct mark {
	struct pair_key key;
	uint32_t row;
	uint8_t side, reach;
};

/* tasks has what each origin adds to a key that is matched within its process. Gives a count. */
static __attribute__((noinline)) size_t make_marks(const struct kerf_batch *batch,
						   struct reading_plan *restrict plans,
						   const struct pair_key *tasks, uint32_t from,
						   struct mark *restrict marks)
{
	const uint16_t *group_of = batch->group_of, *origin_of = batch->origin_of;
	struct mark *mark = marks;
	for (size_t row = from, to = MIN(row + ROWS_AT_ONCE, batch->rows); row < to; row++) {
		struct reading_plan *plan = &plans[group_of[row]];
		if (UNLIKELY(!plan->stems))
			continue;
		size_t event = plan->seen++;
		const struct stem *stem = &plan->stems[plan->series_of[event]];
		struct pair_key key = stem->key;
		for (size_t i = 0; i < plan->argument_count; i++)
			pair_key_add_bits(&key, plan->arguments[i][event],
					  plan->arguments[i][event] & plan->sign_bits[i]);

		mark->key.hash = key.hash + (tasks[origin_of[row]].hash & stem->task_mask);
		mark->key.check = key.check + (tasks[origin_of[row]].check & stem->task_mask);
		mark->row = (uint32_t)row;
		mark->side = (uint8_t)plan->side;
		mark->reach = stem->task_mask ? IN_PROCESS : IN_TRACE;
		mark += stem->is_named;
	}
	return (size_t)(mark - marks);
}

/*
 * Most begins soon meet their end. Until then, the newest of each place waits here, where both
 * sides take the same steps and so need no guess. One that is pushed out becomes an open begin.
 */
struct near {
	uint16_t *places; /* by hash: one of the begins, or 0 */
	size_t mask;
	struct mark *begins; /* from 1 */
	size_t count;
};

static int open_mark(struct pairs *p, const struct kerf_batch *batch, const struct mark *mark)
{
	struct open *open;
	return opens_add(p, opens_find(p, mark->key), mark->key, mark->reach,
			 batch->times_ns[mark->row], &batch->origins[batch->origin_of[mark->row]],
			 &open);
}

/* 1 and the time of the open begin that an end has closed, if there is one. */
static int close_mark(struct pairs *p, const struct kerf_batch *batch, const struct mark *mark,
		      int64_t *ret_begin_ns)
{
	struct slot *slot = opens_find(p, mark->key);
	if (!slot) {
		struct subject end = { .time_ns = batch->times_ns[mark->row],
				       .origin = batch->origins[batch->origin_of[mark->row]] };
		TRY(p->handler.closed(p->handler.context, NULL, &end));
		return 0;
	}
	struct open *open = opens_choose(p, slot);
	opens_remove(p, slot, open);
	*ret_begin_ns = open->time_ns;
	return 1;
}

static __attribute__((noinline)) int match_marks(struct pairs *p, const struct kerf_batch *batch,
						 struct near *state,
						 const struct mark *restrict marks, size_t count)
{
	int64_t begins_ns[ROWS_AT_ONCE], durations_ns[ROWS_AT_ONCE];
	const int64_t *times_ns = batch->times_ns;
	const bool fifo = p->fifo;
	struct near near = *state;
	size_t matched = 0, begun = 0;
	for (const struct mark *mark = marks; mark < marks + count; mark++) {
		uint16_t *place = &near.places[mark->key.hash & near.mask];
		const struct mark *newest = &near.begins[*place];
		size_t is_end = mark->side, is_free = !*place;
		uint64_t differs =
			(newest->key.hash ^ mark->key.hash) | (newest->key.check ^ mark->key.check);
		begun += !is_end;
		if (UNLIKELY((is_end == is_free) | (differs & -is_end) | fifo)) {
			if (is_end) {
				int is_closed = close_mark(p, batch, mark, &begins_ns[matched]);
				TRY(is_closed);
				if (is_closed)
					durations_ns[matched] =
						times_ns[mark->row] - begins_ns[matched];
				matched += (size_t)is_closed;
				continue;
			}
			TRY(open_mark(p, batch, fifo ? mark : newest));
			if (fifo)
				continue;
		}
		begins_ns[matched] = times_ns[newest->row];
		durations_ns[matched] = times_ns[mark->row] - begins_ns[matched];
		matched += is_end;
		near.begins[near.count + 1] = *mark;
		near.count += !is_end;
		*place = (uint16_t)(near.count & (is_end - 1));
	}
	*state = near;
	return p->handler.lasted(p->handler.context, begins_ns, durations_ns, matched, begun);
}

static int open_the_rest(struct pairs *p, const struct kerf_batch *batch, struct near *near)
{
	for (size_t i = 0; i <= near->mask; i++)
		if (UNLIKELY(near->places[i]))
			TRY(open_mark(p, batch, &near->begins[TAKE(near->places[i], 0)]));
	near->count = 0;
	return 0;
}

static bool make_near(struct near *near, uint32_t rows, struct arena *scratch)
{
	size_t places = MOST_PLACES;
	while (places > rows)
		places /= 2;
	*near = (struct near){ ARENA_NEW(scratch, uint16_t, places), places - 1,
			       ARENA_ARRAY(scratch, struct mark, MIN(rows, NEAR_ROWS) + 1), 0 };
	if (near->begins)
		near->begins[0] = (struct mark){ 0 };
	return near->places && near->begins;
}

int pairs_take(void *pairs, const struct kerf_batch *batch, const struct lane *lanes)
{
	struct pairs *p = pairs;
	struct mark marks[ROWS_AT_ONCE];
	arena_reset(&p->scratch);
	struct reading_plan *plans =
		ARENA_NEW(&p->scratch, struct reading_plan, batch->group_count);
	struct pair_key *tasks = ARENA_ARRAY(&p->scratch, struct pair_key, batch->origin_count);
	struct near near;
	bool made = plans && tasks && make_near(&near, batch->rows, &p->scratch);
	for (uint32_t g = 0; made && g < batch->group_count; g++)
		made = make_plan(p, &batch->groups[g], &lanes[g], &plans[g]);
	if (!made)
		return kerf_no_memory(p->replay->err);

	for (uint32_t i = 0; i < batch->origin_count; i++)
		tasks[i] = opens_narrow((struct pair_key){ 0 }, IN_PROCESS, &batch->origins[i]);
	for (uint32_t row = 0; row < batch->rows; row += ROWS_AT_ONCE) {
		TRY(row && row % NEAR_ROWS == 0 ? open_the_rest(p, batch, &near) : 0);
		TRY(match_marks(p, batch, &near, marks,
				make_marks(batch, plans, tasks, row, marks)));
	}
	return open_the_rest(p, batch, &near);
}
