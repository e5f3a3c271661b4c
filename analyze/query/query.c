#include "analyze/query/query.h"

#include <stdlib.h>

#include "analyze/query/live.h"

/* What is the same for all values of a variable. */
#define LASTING_NAMES (1 << MEANS_KEY | 1 << MEANS_FILE | 1 << MEANS_HOST | 1 << MEANS_NAME)

static size_t measure_count_of(const struct query *q)
{
	return q->measures ? q->selection.syntax.measure_count : 0;
}

static void detach(struct query *q)
{
	for (size_t i = 0; i < measure_count_of(q); i++) {
		field_feed_detach(&q->measures[i]);
		pairing_detach(&q->measures[i].pairing);
	}
	selection_close(&q->selection);
}

void query_free(struct query *q)
{
	detach(q);
	for (size_t i = 0; i < measure_count_of(q); i++) {
		struct measure *m = &q->measures[i];
		for (struct tally *tally = m->tallies; tally; tally = tally->next)
			summary_free(&tally->summary);
		slots_free(&m->by_place);
		slots_free(&m->pending);
		pairing_free(&m->pairing);
		free(m->depths);
	}
	survey_free(&q->known);
	grouping_free(&q->grouping);
	selection_free(&q->selection);
	arena_free(&q->arena);
}

static int prepare(struct query *q, struct input *input, struct kerf_err *err)
{
	struct selection *s = &q->selection;
	q->input = input;
	q->first_interval = INT64_MIN;
	q->end_interval = INT64_MAX;
	q->measures = ARENA_NEW(&q->arena, struct measure, s->syntax.measure_count);
	q->windows = ARENA_NEW(&q->arena, struct window, input->count);
	if (!q->measures || !q->windows)
		return kerf_no_memory(err);

	s->each_process = grouping_key(&q->grouping, &s->syntax.names, MEANS_PID) >= 0;
	q->by_trail = !s->during && !names_go_beyond(&s->syntax.names, LASTING_NAMES);
	for (size_t i = 0; i < s->syntax.measure_count; i++) {
		q->measures[i].spec = s->syntax.measures[i];
		q->measures[i].query = q;
		if (q->measures[i].spec->pair)
			pair_feed_prepare(&q->measures[i]);
	}
	return 0;
}

static bool lacks_data(const struct measure *m)
{
	return m->spec->pair ? !m->pairing.matches : !m->changes;
}

static int on_end(void *context)
{
	struct query *q = context;
	bool any_lacks = q->selection.during && !q->selection.during->begins;
	for (struct measure *m = q->measures; m < q->measures + measure_count_of(q); m++) {
		any_lacks |= lacks_data(m);
		if (m->from_variables)
			sources_join(&m->sources, &m->variable_sources);
	}
	if (any_lacks && !q->tallied)
		TRY(survey_glance(&q->known, q->selection.replay));
	return scopes_clear(&q->selection.replay->scopes);
}

/* What comes after --to is read only to learn whether a name means anything. */
static int on_batch_end(void *context)
{
	struct query *q = context;
	for (size_t i = 0; i < measure_count_of(q); i++)
		if (!q->measures[i].from_variables && !q->measures[i].from_fields &&
		    !q->measures[i].spec->pair)
			return 0;
	kerf_reader_window(q->selection.replay->reader, INT64_MIN,
			   MAX(q->selection.to_ns, q->pair_window.until_ns));
	return 0;
}

static int on_waiting(void *context, int64_t floor_ns)
{
	return live_step(context, floor_ns);
}

static int attach(struct query *q)
{
	struct selection *s = &q->selection;
	q->asks_who_assigned = names_go_beyond(&s->syntax.names, LASTING_NAMES | 1 << MEANS_VALUE);
	for (size_t i = 0; i < measure_count_of(q); i++) {
		struct measure *m = &q->measures[i];
		const struct measure_spec *spec = m->spec;
		if (spec->pair)
			TRY(pair_feed_attach(m));
		if (spec->has_path)
			TRY(variable_feed_attach(m));
		if (spec->has_field || spec->has_events)
			TRY(field_feed_attach(m));
	}
	selection_allow_seek(s, q->pair_window.start_ns);
	q->consumer = (struct consumer){ .end = on_end,
					 .batch_end = s->during ? NULL : on_batch_end,
					 .waiting = q->answer_live ? on_waiting : NULL,
					 .context = q };
	replay_add(s->replay, &q->consumer);
	return 0;
}

int query_open(struct query *q, struct input *input, size_t which, struct kerf_err *err)
{
	struct selection *s = &q->selection;
	if (!q->measures)
		TRY(prepare(q, input, err));
	struct trace *trace = &q->input->traces[which];
	q->pair_window = (struct pair_window){ INT64_MAX, INT64_MIN };
	for (struct measure *m = q->measures; m < q->measures + measure_count_of(q); m++)
		if (m->spec->pair) {
			TRY(pair_window_widen(&q->pair_window, &m->pairing, q->input, trace, err));
			TRY(pairing_foresee(&m->pairing, q->input, trace, err));
		}
	TRY(selection_open(s, q->input, trace, err));
	if (q->origins_ns)
		q->origin_ns = q->origins_ns[which];
	else if (which == 0)
		q->origin_ns = s->from.kind ? s->from_ns : 0;
	q->windows[which] = (struct window){ s->from_ns, s->to_ns, q->origin_ns };
	q->by_trail &= !trace_mixes_hosts(trace);
	return attach(q);
}

int query_settle(struct query *q, struct kerf_err *err)
{
	for (size_t i = 0; i < measure_count_of(q); i++)
		for (struct tally *tally = q->measures[i].tallies; tally; tally = tally->next)
			TRY(summary_settle(&tally->summary, err));
	q->tallied = true;
	return 0;
}

static int run_trace(struct query *q, struct input *input, size_t which, struct kerf_err *err)
{
	struct selection *s = &q->selection;
	TRY(query_open(q, input, which, err));
	TRY(replay_run(s->replay));
	if (q->tallied)
		return 0;

	bool about_processes = false;
	for (struct measure *m = q->measures; m < q->measures + measure_count_of(q); m++) {
		TRY(m->spec->has_path ? variable_feed_look_back(m) : 0);
		about_processes |= sources_name(&m->sources, "process");
	}
	replay_note_skipped(s->replay);
	return selection_review(s, about_processes);
}

int query_run(struct query *q, struct input *input, struct kerf_err *err)
{
	for (size_t i = 0; i < input->count; i++) {
		int r = run_trace(q, input, i, err);
		detach(q);
		if (r < 0)
			return r;
	}
	return query_settle(q, err);
}
