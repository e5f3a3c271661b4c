/* The values of the variables that a measure's path names. */
#include "analyze/query/query.h"
#include "format/units.h"

static __attribute__((noinline)) int put_slowly(struct measure *m, struct track *track)
{
	struct replay *replay = m->query->selection.replay;
	struct subject subject = {
		.time_ns = replay->now_ns,
		.origin = { track->variable->pid, KERF_UNKNOWN, KERF_UNKNOWN },
	};
	if (replay->assigning)
		subject = subject_of(&replay->assigner.now);
	subject.track = track;

	const struct kerf_value *key = &track->variable->key;
	if (!m->from_variables && key->kind == KERF_STRING && !m->from_fields)
		m->unit = unit_of_name(key->text, key->size);
	m->from_variables = true;
	m->is_level |= !m->spec->change;
	return measure_put(m, track->data, &subject, track->variable->held.value,
			   replay->assigning);
}

static int on_value(void *context, struct track *track)
{
	struct measure *m = context;
	struct trail *trail = track->data;
	struct tally *tally = trail->direct;
	const struct replay *replay = m->query->selection.replay;
	const struct kerf_value *value = &track->variable->held.value;
	if (UNLIKELY(!tally || !replay->assigning))
		return put_slowly(m, track);

	int64_t time_ns = run_time(&replay->assigner.now), held_ns = time_ns - trail->since_ns;
	bool is_small =
		value->kind == KERF_SIGNED || (value->kind == KERF_UNSIGNED && value->i >= 0);
	if (UNLIKELY(!is_small || held_ns < 0 || time_ns >= trail->direct_until_ns))
		return put_slowly(m, track);

	tally->weighted += trail->level * (double)held_ns;
	tally->held_ns += (double)held_ns;
	trail->level = (double)value->i;
	trail->since_ns = time_ns;
	return summary_add_integer(&tally->summary, value->i, replay->err);
}

static int on_ended(void *context, struct track *track)
{
	struct measure *m = context;
	m->is_contested |= track->variable->contested;
	for (uint32_t i = 0; path_has_inner_path(&m->spec->path) && i < m->spec->path.count; i++)
		m->is_contested |= track->via[i] && track->via[i]->variable->contested;
	return measure_release(m, track->data, replay_now(m->query->selection.replay));
}

static int on_inner_value(void *seen, struct track *track UNUSED)
{
	*(bool *)seen = true;
	return 0;
}

static int on_bind(void *context, const struct kerf_type *type, bool *fields UNUSED)
{
	struct measure *m = context;
	if (assigner_wants(type))
		sources_add(&m->sources, type);
	return 0;
}

int variable_feed_attach(struct measure *m)
{
	struct selection *s = &m->query->selection;
	const struct path *path = &m->spec->path;
	m->consumer = (struct consumer){ .bind = on_bind, .context = m };
	replay_add(s->replay, &m->consumer);
	for (uint32_t i = 0; i < path->count; i++)
		if (path->steps[i].kind == TERM_PATH)
			TRY(watches_add(&s->watches, &path->steps[i].path,
					&(struct watch_handler){ .value = on_inner_value,
								 .context = &m->inner_seen[i] }));
	return watches_add(&s->watches, path,
			   &(struct watch_handler){ on_value, on_ended, m, sizeof(struct trail) });
}
