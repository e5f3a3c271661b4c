#include "analyze/query/live.h"

#include "analyze/model/opens.h"
#include "format/cleanup.h"

/* A name that is mistyped looks like one that is yet to come. */
#define SILENCE_NS (3 * NS_PER_S)

struct settling {
	struct measure *measure;
	int64_t time_ns;
};

static int settle_track(void *context, struct track *track)
{
	const struct settling *s = context;
	return measure_settle(s->measure, track->data, s->time_ns);
}

static int note_open_pairs(struct measure *m)
{
	const struct query *q = m->query;
	size_t at = 0;
	for (const struct owner *owner; (owner = slots_next(&m->pairing.pairs.owners, &at));)
		for (const struct open *open = owner->first; open; open = open->next) {
			int64_t interval = query_interval(q, open->time_ns);
			uint64_t hash = hash_word(0, (uint64_t)interval);
			if (interval < q->end_interval && !slots_find(&m->pending, hash) &&
			    !slots_add_number(&m->pending, hash, 1))
				return kerf_no_memory(q->selection.replay->err);
		}
	return 0;
}

/* What holds has held up to this time. */
static int settle(struct measure *m, int64_t time_ns)
{
	struct query *q = m->query;
	if (m->spec->has_path)
		TRY(watches_visit(&q->selection.watches, m, settle_track,
				  &(struct settling){ m, time_ns }));
	TRY(m->field_feed ? field_feed_settle(m, time_ns) : 0);
	TRY(m->spec->pair ? pair_feed_settle(m, time_ns) : 0);
	TRY(m->spec->pair && !m->is_level ? note_open_pairs(m) : 0);
	if (m->from_variables)
		sources_join(&m->sources, &m->variable_sources);
	for (struct tally *tally = m->tallies; tally; tally = tally->next)
		TRY(summary_settle(&tally->summary, q->selection.replay->err));
	return 0;
}

static void note_silence(struct query *q, struct measure *m, int64_t floor_ns)
{
	bool has_data = m->spec->pair ? m->pairing.begins : m->changes || m->spec->needs_no_values;
	if (!has_data && floor_ns >= MAX(SILENCE_NS, q->every_ns) && !TAKE(m->is_told_silent, true))
		q->input->voice->note("%.200s has had no value so far", m->spec->place.text);
}

int live_step(struct query *q, int64_t floor_ns)
{
	struct measure *end = q->measures + q->selection.syntax.measure_count;
	int64_t interval = query_interval(q, MIN(floor_ns, q->selection.to_ns));
	if (floor_ns <= 0 || interval <= MAX(q->first_interval, 0))
		return 0;

	q->end_interval = interval;
	q->input->traces->end_ns = floor_ns;
	for (struct measure *m = q->measures; m < end; m++) {
		TRY(settle(m, query_interval_end(q, interval - 1)));
		note_silence(q, m, floor_ns);
	}
	TRY(q->answer_live(q->context));
	for (struct measure *m = q->measures; m < end; m++) {
		measure_forget(m, interval);
		slots_clear(&m->pending);
	}
	q->budget.spent &= q->budget.kept >= SUMMARY_EXACT_VALUES;
	q->first_interval = TAKE(q->end_interval, INT64_MAX);
	return 0;
}

bool answer_is_pending(const struct query *q, const struct formula *f, const struct answer *row)
{
	if (f->kind == FORMULA_OPERATION)
		return answer_is_pending(q, f->left, row) || answer_is_pending(q, f->right, row);
	return f->measure && slots_find(&q->measures[f->measure->index].pending,
					hash_word(0, (uint64_t)row->interval));
}
