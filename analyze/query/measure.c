/* From a source's values to tallies: changes, selection, and how long a level holds. */
#include <math.h>

#include "analyze/query/query.h"
#include "format/cleanup.h"

static uint64_t place_hash(uint32_t group, int64_t interval)
{
	return hash_word(hash_word(0, group), (uint64_t)interval);
}

struct tally *measure_find(const struct measure *m, uint32_t group, int64_t interval)
{
	SLOTS_FOR_EACH (slot, &m->by_place, place_hash(group, interval)) {
		struct tally *tally = slot->item;
		if (tally->group == group && tally->interval == interval)
			return tally;
	}
	return NULL;
}

static int add_tally(struct measure *m, uint32_t group, int64_t interval)
{
	struct query *q = m->query;
	struct kerf_err *err = q->selection.replay->err;
	if (q->tally_count++ == QUERY_MAX_TALLIES)
		return kerf_fail(
			err, E2BIG,
			"the answer has more than %u rows; use a longer --every, or fewer groups",
			QUERY_MAX_TALLIES);

	struct tally *tally =
		q->spare ? TAKE(q->spare, q->spare->next) : ARENA_NEW(&q->arena, struct tally, 1);
	if (!tally || !slots_add(&m->by_place, place_hash(group, interval), tally))
		return kerf_no_memory(err);
	*tally = (struct tally){ .summary.budget = m->spec->needs_percentiles ? &q->budget : NULL,
				 .group = group,
				 .interval = interval,
				 .next = m->tallies };
	m->tallies = m->recent = tally;
	return 0;
}

int measure_tally(struct measure *m, uint32_t group, int64_t time_ns, struct tally **ret)
{
	int64_t interval = query_interval(m->query, time_ns);
	if ((!m->recent || m->recent->group != group || m->recent->interval != interval) &&
	    !(m->recent = measure_find(m, group, interval)))
		TRY(add_tally(m, group, interval));
	*ret = m->recent;
	return 0;
}

int measure_release(struct measure *m, struct trail *trail, int64_t time_ns)
{
	const struct query *q = m->query;
	int64_t from_ns = MAX(trail->since_ns, q->selection.from_ns),
		to_ns = MIN(time_ns, q->selection.to_ns);
	bool counts = trail->holding && !q->tallied;
	if (trail->holding && q->observe_level && from_ns < to_ns)
		q->observe_level(q->context, m, trail, from_ns, to_ns);
	if (trail->direct) {
		trail->direct->weighted += TAKE(trail->weighted, 0);
		trail->direct->held_ns += (double)(trail->since_ns - trail->direct_from_ns);
	}
	trail->holding = false;
	trail->direct = NULL;
	trail->since_ns = MAX(trail->since_ns, time_ns);

	while (counts && from_ns < to_ns) {
		struct tally *tally;
		TRY(measure_tally(m, trail->group, from_ns, &tally));
		int64_t until_ns = MIN(to_ns, query_interval_end(q, tally->interval));
		tally->weighted += trail->level * (double)(until_ns - from_ns);
		tally->held_ns += (double)(until_ns - from_ns);
		from_ns = until_ns;
	}
	return 0;
}

int measure_settle(struct measure *m, struct trail *trail, int64_t time_ns)
{
	bool holds = trail->holding;
	TRY(holds || trail->direct ? measure_release(m, trail, time_ns) : 0);
	trail->holding = holds;
	return 0;
}

void measure_forget(struct measure *m, int64_t interval)
{
	struct query *q = m->query;
	m->recent = NULL;
	for (struct tally **link = &m->tallies, *tally; (tally = *link);) {
		if (tally->interval >= interval) {
			link = &tally->next;
			continue;
		}
		slots_remove(&m->by_place, place_hash(tally->group, tally->interval), tally);
		m->has_answered = true;
		summary_release(&tally->summary);
		*link = TAKE(tally->next, q->spare);
		q->spare = tally;
		q->tally_count--;
	}
}

int measure_count(struct measure *m, const struct point *point)
{
	struct query *q = m->query;
	struct tally *tally;
	if (!selection_has_time(&q->selection, point->subject->time_ns))
		return 0;
	TRY(measure_tally(m, point->group, point->subject->time_ns, &tally));
	m->selected++;
	tally->is_estimate |= m->next_is_estimate;
	if (!q->tallied)
		TRY(summary_add(&tally->summary, &point->value, q->selection.replay->err));
	return q->observe ? q->observe(q->context, m, tally, point) : 0;
}

/* Replaces a value by its change; false where it has none. */
static bool take_change(const struct measure *m, struct trail *trail, int64_t time_ns,
			struct kerf_value *value)
{
	struct kerf_value previous = trail->previous;
	int64_t elapsed_ns = time_ns - trail->previous_ns;
	bool is_rate = m->spec->change == CHANGE_RATE;
	if (is_rate && previous.kind != KERF_ABSENT && elapsed_ns <= 0)
		return false;
	trail->previous = *value;
	trail->previous_ns = time_ns;
	if (previous.kind == KERF_ABSENT)
		return false;

	*value = value_add(value, &previous, true);
	if (is_rate)
		*value = value_float(
			(double)(value_real(value) * NS_PER_S / (long double)elapsed_ns));
	return value->kind != KERF_FLOAT || isfinite(value->f);
}

static void hold(struct measure *m, struct trail *trail, const struct point *point, bool counted)
{
	const struct query *q = m->query;
	trail->holding = true;
	trail->level = (double)value_real(&point->value);
	trail->group = point->group;
	if (counted && q->by_trail && point->subject->track && !q->observe) {
		trail->direct = m->recent;
		trail->direct_from_ns = trail->since_ns;
		trail->direct_until_ns =
			MIN(query_interval_end(q, m->recent->interval), q->selection.to_ns);
	}
}

int measure_put(struct measure *m, struct trail *trail, const struct subject *subject,
		struct kerf_value value, bool fresh)
{
	struct query *q = m->query;
	bool is_level = trail && !m->spec->change && !m->spec->only_counted;
	if (is_level && !trail->holding)
		trail->since_ns = subject->time_ns;
	if (is_level)
		TRY(measure_release(m, trail, subject->time_ns));
	m->absent += value.kind == KERF_ABSENT;
	if (value.kind == KERF_ABSENT)
		return 0;

	m->values++;
	if (!m->spec->only_counted &&
	    (!value_is_number(&value) || (value.kind == KERF_FLOAT && !isfinite(value.f)))) {
		m->non_numbers++;
		return 0;
	}
	int64_t since_ns = trail ? trail->previous_ns : 0;
	if (m->spec->change && !(trail && take_change(m, trail, subject->time_ns, &value)))
		return 0;
	m->changes++;

	struct reading reading;
	if (!selection_keeps(&q->selection, subject,
			     subject->track || m->spec->has_field ? &value : NULL, &reading))
		return 0;
	int group = grouping_find(&q->grouping, &reading, q->selection.replay->err);
	if (group < 0)
		return group;

	struct point point = {
		subject,	 &reading, m->spec->only_counted ? value_signed(1) : value,
		(uint32_t)group, since_ns, trail
	};
	uint64_t before = m->selected;
	if (fresh)
		TRY(measure_count(m, &point));
	if (is_level)
		hold(m, trail, &point, m->selected != before);
	return 0;
}

static struct kerf_value zero_change(const struct measure *m)
{
	return m->spec->change == CHANGE_RATE ? value_float(0) : value_signed(0);
}

int measure_place_zero(struct measure *m, const struct subject *subject, int *ret_group)
{
	struct query *q = m->query;
	struct kerf_value zero = zero_change(m);
	struct reading reading;
	*ret_group = -1;
	if (selection_keeps(&q->selection, subject, &zero, &reading))
		TRY(*ret_group = grouping_find(&q->grouping, &reading, q->selection.replay->err));
	return 0;
}

int measure_put_zero(struct measure *m, const struct trail *trail, const struct subject *subject,
		     int group, int64_t since_ns)
{
	static const struct reading nothing;
	struct point point = {
		subject,	 &nothing, m->spec->only_counted ? value_signed(1) : zero_change(m),
		(uint32_t)group, since_ns, trail
	};
	m->changes++;
	return measure_count(m, &point);
}
