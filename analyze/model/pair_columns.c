/* Pairs of constructors straight from a steady batch's columns, with no variable in between. */
#include "analyze/model/opens.h"
#include "format/cleanup.h"

#define PAIRS_AT_ONCE 512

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

struct finished {
	int64_t begins_ns[PAIRS_AT_ONCE], durations_ns[PAIRS_AT_ONCE];
	size_t count;
	uint64_t begins; /* as the handler was last told */
};

static int hand_over(struct pairs *p, struct finished *f)
{
	size_t begun = (size_t)(p->begins - TAKE(f->begins, p->begins));
	return p->handler.lasted(p->handler.context, f->begins_ns, f->durations_ns,
				 TAKE(f->count, 0), begun);
}

static inline int take_event(struct pairs *p, const struct reading_plan *plan,
			     const struct run *event, struct finished *f)
{
	const struct track *track =
		plan->tracks[plan->series_of ? plan->series_of[event->event] : 0];
	if (!track)
		return 0;
	struct pair_key key = pair_key_of_track(track);
	for (uint32_t i = 0; i < plan->argument_count; i++) {
		uint64_t bits = plan->arguments[i][event->event];
		pair_key_add_bits(&key, bits, plan->signed_arguments >> i & bits >> 63);
	}
	enum pair_reach reach = (plan->has_pointer | track->variable->by_pointer) && !p->global
					? IN_PROCESS
					: IN_TRACE;
	key = opens_narrow(key, reach, run_origin(event));

	struct slot *slot = opens_find(p, key);
	struct open *open;
	if (plan->side == PAIR_BEGIN)
		return opens_add(p, slot, key, reach, run_time(event), run_origin(event), &open);
	if (UNLIKELY(!slot)) {
		struct subject end = { .time_ns = run_time(event), .origin = *run_origin(event) };
		return p->handler.closed(p->handler.context, NULL, &end);
	}
	opens_remove(p, slot, open = opens_choose(p, slot));
	f->begins_ns[f->count] = open->time_ns;
	f->durations_ns[f->count++] = MAX(run_time(event) - open->time_ns, 0);
	return f->count == PAIRS_AT_ONCE ? hand_over(p, f) : 0;
}

int pairs_take(void *pairs, const struct kerf_batch *batch, const struct lane *lanes)
{
	struct pairs *p = pairs;
	struct finished f = { .begins = p->begins };
	AUTO_FREE struct reading_plan *plans = calloc(batch->group_count, sizeof(*plans));
	if (!plans)
		return kerf_no_memory(p->replay->err);
	for (uint32_t g = 0; g < batch->group_count; g++)
		make_plan(p, &batch->groups[g], &lanes[g], &plans[g]);

	for (uint32_t row = 0; row < batch->rows; row++) {
		struct reading_plan *plan = &plans[batch->group_of[row]];
		if (plan->tracks)
			TRY(take_event(p, plan, &(struct run){ batch, NULL, row, plan->seen++, 1 },
				       &f));
	}
	return hand_over(p, &f);
}
