/* The durations of pairs, and how many are open. */
#include "analyze/query/query.h"

struct depth {
	int64_t open;
	struct trail trail;
};

static int count_pair(struct measure *m, int group, const struct subject *subject,
		      const struct reading *reading, struct kerf_value value)
{
	struct point point = {
		subject,	 reading, m->spec->only_counted ? value_signed(1) : value,
		(uint32_t)group, 0,	  NULL
	};
	return value_is_number(&value) ? measure_count(m, &point) : 0;
}

static int on_matched(void *context, int group, const struct subject *subject,
		      const struct reading *reading, int64_t duration_ns)
{
	struct measure *m = context;
	const struct pair_spec *pair = m->spec->pair;
	return count_pair(m, group, subject, reading,
			  pair->field ? reading->values[pair->field_name]
				      : value_signed(duration_ns));
}

static int on_lasted(void *context, int group, const int64_t *begins_ns,
		     const int64_t *durations_ns, size_t count)
{
	struct measure *m = context;
	const struct query *q = m->query;
	if (count && !q->observe && !q->every_ns && !m->spec->only_counted &&
	    q->selection.from_ns == INT64_MIN && q->selection.to_ns == INT64_MAX) {
		struct tally *tally;
		TRY(measure_tally(m, (uint32_t)group, 0, &tally));
		m->selected += count;
		return q->tallied ? 0
				  : summary_add_integers(&tally->summary, durations_ns, count,
							 q->selection.replay->err);
	}
	for (size_t i = 0; i < count; i++)
		TRY(count_pair(m, group, &(struct subject){ .time_ns = begins_ns[i] }, NULL,
			       value_signed(durations_ns[i])));
	return 0;
}

static int on_unmatched(void *context, enum pair_side side, int group, int64_t time_ns)
{
	struct measure *m = context;
	const struct query *q = m->query;
	struct tally *tally;

	/* Until this end, something was open that the depth did not hold. */
	m->is_lower_bound |= m->spec->kind == MEASURE_DEPTH && side == PAIR_END &&
			     time_ns >= q->selection.from_ns;
	if (q->tallied || !selection_has_time(&q->selection, time_ns))
		return 0;
	TRY(measure_tally(m, (uint32_t)group, time_ns, &tally));
	tally->unmatched[side]++;
	return 0;
}

static int on_changed(void *context, const struct open *open, const struct subject *now, int step)
{
	struct measure *m = context;
	struct selection *s = &m->query->selection;
	const struct begun *begun = open->data;
	if (!ARRAY_RESERVE(m->depths, m->depth_capacity, (size_t)begun->group + 1))
		return kerf_no_memory(s->replay->err);

	struct depth *depth = &m->depths[begun->group];
	struct subject subject = { .time_ns = now ? now->time_ns : replay_now(s->replay),
				   .origin = open->origin };
	struct reading reading;
	struct point point = {
		&subject, &reading, value_signed(depth->open += step), (uint32_t)begun->group,
		0,	  NULL
	};
	if (!depth->trail.holding)
		depth->trail.since_ns = subject.time_ns;
	TRY(measure_release(m, &depth->trail, subject.time_ns));

	/* All else was judged when the pair was selected, perhaps by its end. */
	begun_reading(begun, &reading);
	names_set(&s->syntax.names, MEANS_VALUE, point.value, &reading);
	uint32_t values = names_meaning(&s->syntax.names, MEANS_VALUE);
	if (values && condition_judge(s->where, &reading, m->pairing.has_foreseen ? ~values : 0) ==
			      VERDICT_NO)
		return 0;

	depth->trail.holding = true;
	depth->trail.level = (double)depth->open;
	depth->trail.group = point.group;
	return measure_count(m, &point);
}

static int on_end(void *context)
{
	struct measure *m = context;
	for (size_t i = 0; i < m->depth_capacity; i++) {
		TRY(measure_release(m, &m->depths[i].trail, m->query->selection.replay->now_ns));
		m->depths[i] = (struct depth){ 0 };
	}
	m->sources = m->pairing.sources;
	return 0;
}

int pair_feed_settle(struct measure *m, int64_t time_ns)
{
	for (size_t i = 0; i < m->depth_capacity; i++)
		TRY(measure_settle(m, &m->depths[i].trail, time_ns));
	m->sources = m->pairing.sources;
	return 0;
}

void pair_feed_prepare(struct measure *m)
{
	m->is_level = m->spec->kind == MEASURE_DEPTH;
	m->unit = m->is_level ? NULL : m->spec->pair->field ? m->spec->pair->field->unit : "ns";
	m->pairing = (struct pairing){
		.spec = m->spec->pair,
		.selection = &m->query->selection,
		.grouping = &m->query->grouping,
		.context = m,
		.changed = m->is_level ? on_changed : NULL,
		.matched = m->is_level ? NULL : on_matched,
		.lasted = m->is_level || m->spec->pair->field ? NULL : on_lasted,
		.unmatched = on_unmatched,
	};
}

int pair_feed_attach(struct measure *m)
{
	m->pairing.needs_order = m->query->observe;
	TRY(pairing_attach(&m->pairing));
	m->consumer = (struct consumer){ .end = on_end, .context = m };
	replay_add(m->query->selection.replay, &m->consumer);
	return 0;
}
