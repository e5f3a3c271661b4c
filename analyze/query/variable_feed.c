/* The values of the variables that a measure's path names. */
#include "analyze/query/field_columns.h"
#include "format/cleanup.h"
#include "format/units.h"

static __attribute__((noinline)) int put_slowly(struct measure *m, struct track *track)
{
	struct replay *replay = m->query->selection.replay;
	struct subject subject = subject_of_value(replay, track->variable);
	subject.track = track;

	const struct kerf_value *key = &track->variable->key;
	if (!m->from_variables && key->kind == KERF_STRING && !m->from_fields)
		m->unit = unit_of_name(key->text, key->size);
	m->from_variables = true;
	for (uint32_t i = 0; path_has_inner_path(&m->spec->path) && i < m->spec->path.count; i++)
		m->is_contested |= track->via[i] && track->via[i]->variable->contested;
	m->is_level |= !m->spec->change;
	return measure_put(m, track->data, &subject, track->variable->held.value,
			   replay->assigning);
}

static inline void step_level(struct trail *trail, int64_t time_ns, int64_t value)
{
	trail->weighted += trail->level * (double)(time_ns - trail->since_ns);
	trail->level = (double)value;
	trail->since_ns = time_ns;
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

	step_level(trail, time_ns, value->i);
	return summary_add_integer(&tally->summary, value->i, replay->err);
}

static bool sets_integers(const struct group *group, const struct statement *statement)
{
	return statement->action == ASSIGN_SET && statement->values[0].kind == TERM_FIELD &&
	       column_fits_int64(group, statement->values[0].field);
}

static bool can_take(void *context UNUSED, const struct kerf_batch *batch, const struct lane *lanes)
{
	for (uint32_t g = 0; g < batch->group_count; g++) {
		if (lanes[g].tracks && !sets_integers(&batch->groups[g], lanes[g].statement))
			return false;
		for (uint32_t i = 0; lanes[g].tracks && i < lanes[g].series_count; i++) {
			const struct trail *trail =
				lanes[g].tracks[i] ? lanes[g].tracks[i]->data : NULL;
			if (trail && (!trail->direct || trail->since_ns > batch->times_ns[0] ||
				      trail->direct_until_ns <= batch->times_ns[batch->rows - 1]))
				return false;
		}
	}
	return true;
}

/* One lane whose series are distinct and go to one tally: its column is summarized as it stands. */
static int take_column(struct measure *m, const struct kerf_batch *batch, uint32_t g,
		       const struct lane *lane)
{
	struct selection *s = &m->query->selection;
	const struct group *group = &batch->groups[g];
	int field = lane->statement->values[0].field;
	const struct column_digest *digest =
		column_digest_of(&s->replay->digest_orders, batch, g, field, &s->watches.lanes);
	if (!digest)
		return kerf_no_memory(s->replay->err);

	for (uint32_t i = 0; i < lane->series_count; i++) {
		const struct level_course *course = &digest->courses[i];
		struct trail *trail = lane->tracks[i]->data;
		trail->weighted += trail->level * (double)(course->first_ns - trail->since_ns) +
				   course->weighted;
		trail->level = course->last;
		trail->since_ns = course->last_ns;
	}
	struct summary *summary = &((struct trail *)lane->tracks[0]->data)->direct->summary;
	return digest->counts && summary_keeps_none(summary)
		       ? summary_add_counts(summary, digest->least, digest->counts, digest->range,
					    s->replay->err)
		       : summary_add_integers(summary, (const int64_t *)group->columns[field].cells,
					      group->rows, s->replay->err);
}

/* The one group that take_column() can serve, or -1. */
static int find_whole_lane(const struct kerf_batch *batch, const struct lane *lanes)
{
	int found = -1;
	for (uint32_t g = 0; g < batch->group_count; g++) {
		struct track *const *tracks = lanes[g].tracks;
		if (tracks && TAKE(found, (int)g) >= 0)
			return -1;
		for (uint32_t i = 0; tracks && i < lanes[g].series_count; i++) {
			struct trail *trail = tracks[i] ? tracks[i]->data : NULL;
			if (!trail || trail->direct != ((struct trail *)tracks[0]->data)->direct ||
			    TAKE(trail->met_in, batch->events_before + 1) ==
				    batch->events_before + 1)
				return -1;
		}
	}
	return found;
}

static int take(void *context, const struct kerf_batch *batch, const struct lane *lanes)
{
	struct measure *m = context;
	struct kerf_err *err = m->query->selection.replay->err;
	int whole = find_whole_lane(batch, lanes);
	if (whole >= 0)
		return take_column(m, batch, (uint32_t)whole, &lanes[whole]);

	uint32_t seen[BLOCK_MAX_TYPES];
	memset(seen, 0, batch->group_count * sizeof(*seen));
	for (uint32_t row = 0; row < batch->rows; row++) {
		uint32_t g = batch->group_of[row];
		struct run event = { batch, &batch->groups[g], row, seen[g]++, 1 };
		const struct track *track =
			lanes[g].tracks ? lanes[g].tracks[run_series(&event)] : NULL;
		if (!track)
			continue;
		struct trail *trail = track->data;
		int64_t value = (int64_t)event.group->columns[lanes[g].statement->values[0].field]
					.cells[event.event];
		step_level(trail, run_time(&event), value);
		TRY(summary_add_integer(&trail->direct->summary, value, err));
	}
	return 0;
}

static int on_ended(void *context, struct track *track)
{
	struct measure *m = context;
	m->is_contested |= track->variable->contested;
	return measure_release(m, track->data, replay_now(m->query->selection.replay));
}

static int note_value(void *seen, struct track *track UNUSED)
{
	*(bool *)seen = true;
	return 0;
}

static int on_bind(void *context, const struct kerf_type *type, bool *fields UNUSED)
{
	struct measure *m = context;
	if (assigner_wants(type))
		sources_add(&m->variable_sources, type);
	return 0;
}

/* A checkpoint has the variables, but not the events that have set them. */
static bool needs_past(void *context, const struct kerf_reader *reader UNUSED,
		       const struct variables *set)
{
	const struct measure *m = context;
	const struct path *path = &m->spec->path;
	return (m->spec->change || m->query->asks_who_assigned) &&
	       (path_has_inner_path(path) || path->steps[0].kind != TERM_LITERAL ||
		variables_child(set, &set->root, &path->steps[0].literal));
}

int variable_feed_attach(struct measure *m)
{
	struct selection *s = &m->query->selection;
	const struct path *path = &m->spec->path;
	m->consumer = (struct consumer){ .bind = on_bind, .needs_past = needs_past, .context = m };
	replay_add(s->replay, &m->consumer);
	for (uint32_t i = 0; i < path->count; i++)
		if (path->steps[i].kind == TERM_PATH)
			TRY(watches_add(&s->watches, &path->steps[i].path,
					&(struct watch_handler){ .value = note_value,
								 .context = &m->inner_seen[i] }));
	return watches_add(&s->watches, path,
			   &(struct watch_handler){ on_value, on_ended, m, sizeof(struct trail),
						    can_take, take });
}

int variable_feed_look_back(struct measure *m)
{
	const struct selection *s = &m->query->selection;
	if (!s->replay->has_leapt || m->from_variables || m->spec->field_type.declared ||
	    m->spec->event_type.declared)
		return 0;

	/* The real one has told of its losses and its end already. */
	struct trace trace = *s->replay->trace;
	trace.surveyed = false;
	trace.losses = (struct losses){ 0 };
	trace.wall = (struct wall){ 0 };
	AUTO(replay_closep) struct replay *replay = NULL;
	AUTO(watches_free) struct watches watches = { 0 };
	int result = replay_open(m->query->input, &trace, &replay, s->replay->err);
	if (result == 0) {
		replay->until_ns = s->from_ns;
		watches_init(&watches, replay);
		result = watches_add(&watches, &m->spec->path,
				     &(struct watch_handler){ .value = note_value,
							      .context = &m->from_variables })
				 ?: replay_run(replay);
	}
	losses_free(&trace.losses);
	wall_free(&trace.wall);
	m->changes += m->from_variables;
	if (m->from_variables)
		sources_join(&m->sources, &m->variable_sources);
	return result;
}
