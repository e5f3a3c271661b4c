/* Pairs of constructors straight from a steady batch's columns, with no variable in between. */
#include "analyze/model/opens.h"
#include "format/cleanup.h"

#define ROWS_AT_ONCE 512

/* How one group's events make keys. */
struct reading_plan {
	struct track *const *tracks; /* NULL for a group that has neither constructor */
	const uint16_t *series_of;
	const uint64_t *arguments[STATEMENT_MAX_ARGUMENTS];
	uint32_t argument_count, signed_arguments, seen;
	bool has_pointer;
	enum pair_side side;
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
	    !strcmp(p->spec->constructors[0], p->spec->constructors[1]))
		return false;
	for (size_t i = 0; i < p->gap_count; i++)
		if (p->gaps[i].until_ns > batch->times_ns[0])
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

static void make_plan(struct pairs *p, const struct group *group, const struct lane *lane,
		      struct reading_plan *plan)
{
	int side = side_of(p, lane);
	if (side < 0)
		return;
	p->spec->saw_constructors[side] = true;
	*plan = (struct reading_plan){ .tracks = lane->tracks,
				       .series_of = group->series.of,
				       .side = side };
	for (uint32_t i = 1; i < lane->statement->value_count; i++) {
		int field = lane->statement->values[i].field;
		plan->signed_arguments |= (uint32_t)(group->type->fields[field].kind == KERF_SIGNED)
					  << plan->argument_count;
		plan->has_pointer |= group->type->fields[field].kind == KERF_POINTER;
		plan->arguments[plan->argument_count++] = group->columns[field].cells;
	}
}

/* An event with its key worked out. */
struct mark {
	struct pair_key key;
	uint32_t row;
	uint8_t side, reach;
};

/*
 * Apart from the matching, because whether a begin or an end comes next is a guess, and each wrong
 * one would wait for all this arithmetic. Gives the count of marks.
 */
static size_t make_marks(const struct pairs *p, const struct kerf_batch *batch,
			 struct reading_plan *plans, uint32_t from, uint32_t to, struct mark *marks)
{
	struct mark *mark = marks;
	for (uint32_t row = from; row < to; row++) {
		struct reading_plan *plan = &plans[batch->group_of[row]];
		uint32_t event = plan->seen++;
		const struct track *track =
			plan->tracks ? plan->tracks[plan->series_of ? plan->series_of[event] : 0]
				     : NULL;
		if (!track)
			continue;
		struct pair_key key = pair_key_of_track(track);
		for (uint32_t i = 0; i < plan->argument_count; i++) {
			uint64_t bits = plan->arguments[i][event];
			pair_key_add_bits(&key, bits, plan->signed_arguments >> i & bits >> 63);
		}
		enum pair_reach reach =
			(plan->has_pointer | track->variable->by_pointer) && !p->global ? IN_PROCESS
											: IN_TRACE;
		mark->key = opens_narrow(key, reach, &batch->origins[batch->origin_of[row]]);
		mark->row = row;
		mark->side = (uint8_t)plan->side;
		mark++->reach = (uint8_t)reach;
	}
	return (size_t)(mark - marks);
}

static int match_marks(struct pairs *p, const struct kerf_batch *batch, const struct mark *marks,
		       size_t count)
{
	int64_t begins_ns[ROWS_AT_ONCE], durations_ns[ROWS_AT_ONCE];
	uint64_t begins_before = p->begins;
	size_t matched = 0;
	for (const struct mark *mark = marks; mark < marks + count; mark++) {
		const struct kerf_origin *origin = &batch->origins[batch->origin_of[mark->row]];
		int64_t time_ns = batch->times_ns[mark->row];
		struct slot *slot;
		struct open *open;
		if (mark->side == PAIR_BEGIN) {
			TRY(opens_add(p, opens_find(p, mark->key), mark->key, mark->reach, time_ns,
				      origin, &open));
		} else if (LIKELY(slot = opens_find(p, mark->key))) {
			opens_remove(p, slot, open = opens_choose(p, slot));
			begins_ns[matched] = open->time_ns;
			durations_ns[matched++] = MAX(time_ns - open->time_ns, 0);
		} else {
			TRY(p->handler.closed(
				p->handler.context, NULL,
				&(struct subject){ .time_ns = time_ns, .origin = *origin }));
		}
	}
	return p->handler.lasted(p->handler.context, begins_ns, durations_ns, matched,
				 (size_t)(p->begins - begins_before));
}

int pairs_take(void *pairs, const struct kerf_batch *batch, const struct lane *lanes)
{
	struct pairs *p = pairs;
	struct mark marks[ROWS_AT_ONCE];
	AUTO_FREE struct reading_plan *plans = calloc(batch->group_count, sizeof(*plans));
	if (!plans)
		return kerf_no_memory(p->replay->err);
	for (uint32_t g = 0; g < batch->group_count; g++)
		make_plan(p, &batch->groups[g], &lanes[g], &plans[g]);
	for (uint32_t row = 0; row < batch->rows; row += ROWS_AT_ONCE)
		TRY(match_marks(p, batch, marks,
				make_marks(p, batch, plans, row,
					   MIN(row + ROWS_AT_ONCE, batch->rows), marks)));
	return 0;
}
