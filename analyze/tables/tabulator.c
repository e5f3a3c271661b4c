#include "analyze/tables/tabulator.h"

const struct relation_kind *const relation_kinds[] = {
	&process_rows, &assignment_rows, &stack_rows,	&loss_rows,
	&trace_rows,   &fact_rows,	 &measure_rows, NULL,
};

int feed_consume(struct feed *feed, struct consumer consumer)
{
	feed->consumer = consumer;
	feed->consumer.context = feed;
	replay_add(feed_replay(feed), &feed->consumer);
	return 0;
}

struct kerf_value *feed_begin(struct feed *feed, int64_t time_ns, const struct kerf_origin *origin)
{
	struct kerf_value *values = feed->t->values;
	values[AT_TIME] = value_signed(time_ns);
	values[AT_PID] = value_if_known(origin->pid);
	values[AT_TID] = value_if_known(origin->tid);
	values[AT_CPU] = value_if_known(origin->cpu);
	values[AT_COMM] =
		feed_uses(feed, AT_COMM)
			? process_part(replay_process(feed_replay(feed), origin->pid), IMAGE_COMM)
			: VALUE_ABSENT;
	return values + AT_OWN;
}

int feed_keep(struct feed *feed, struct kerf_value *first, const struct kerf_value *end)
{
	for (struct kerf_value *value = first; value < end; value++)
		if (!kind_is_scalar(value->kind) &&
		    feed_uses(feed, (size_t)(value - feed->t->values)) &&
		    !value_keep(value, &feed->t->step_arena))
			return kerf_no_memory(feed->t->err);
	return 0;
}

int feed_keep_text(struct feed *feed, struct kerf_value *ret)
{
	struct buffer *text = &feed->t->text;
	TRY(buffer_check(text, feed->t->err));
	*ret = value_text(text->data ?: "", text->len);
	text->len = 0;
	return feed_keep(feed, ret, ret + 1);
}

static int add_feed(struct tabulator *t, const struct relation *relation,
		    const struct relation_kind *kind)
{
	struct feed *feed = arena_zeroed(&t->arena, MAX(kind->feed_bytes, sizeof(*feed)));
	if (!feed)
		return kerf_no_memory(t->err);
	*feed = (struct feed){ t, relation, kind, .next = t->feeds };
	t->feeds = feed;
	return 0;
}

static int add_feeds(struct tabulator *t)
{
	const struct schema *schema = &t->tables->schema;
	size_t widest = t->only ? t->only->column_count : 0;
	TRY(add_feed(t, t->only, t->only ? t->only->kind : &event_rows));
	for (size_t i = 0; !t->only && i < schema->count; i++) {
		const struct relation *r = schema->relations[i];
		widest = MAX(widest, r->column_count);
		if (r->kind != &event_rows && r->is_offered && !r->kind->takes_arguments &&
		    (!t->wants || t->wants(r)))
			TRY(add_feed(t, r, r->kind));
	}
	if (!(t->values = ARENA_NEW(&t->arena, struct kerf_value, widest)))
		return kerf_no_memory(t->err);
	t->values[AT_FILE] = value_string(t->input.traces->path);
	return 0;
}

static void narrow(struct tabulator *t)
{
	struct selection *s = &t->query.selection;
	s->from_ns = MAX(s->from_ns, t->from_ns);
	s->replay->until_ns = s->to_ns = MIN(s->to_ns, t->to_ns);
	selection_allow_seek(s, INT64_MAX);
}

int tabulator_open(struct tabulator *t, size_t which)
{
	const struct input *all = t->tables->input;
	struct selection *s = &t->query.selection;
	t->input = (struct input){ all->traces + which, 1, .is_folder = all->is_folder,
				   .voice = all->voice };
	s->syntax.input = &t->input;
	TRY(t->tables->select(t->tables->context, s, t->err));
	TRY(add_feeds(t));
	TRY(t->feeds->kind->open ? t->feeds->kind->open(t->feeds)
				 : selection_open(s, &t->input, t->input.traces, t->err));
	if (t->only && t->only->kind->is_in_order)
		narrow(t);
	for (struct feed *feed = t->feeds; feed; feed = feed->next) {
		s->replay->needs_processes |= feed->kind->has_origin && feed_uses(feed, AT_COMM);
		TRY(feed->kind->attach ? feed->kind->attach(feed) : 0);
	}
	return replay_start(s->replay);
}

int tabulator_step(struct tabulator *t)
{
	if (t->is_over)
		return 0;
	arena_reset(&t->step_arena);
	int more = replay_step(t->query.selection.replay);
	if (more)
		return more;
	t->is_over = true;
	TRY(replay_finish(t->query.selection.replay));
	for (struct feed *feed = t->feeds; feed; feed = feed->next)
		TRY(feed->kind->finish ? feed->kind->finish(feed) : 0);
	return 1;
}

void tabulator_close(struct tabulator *t)
{
	for (; t->feeds; t->feeds = t->feeds->next)
		if (t->feeds->kind->free)
			t->feeds->kind->free(t->feeds);
	query_free(&t->query);
	buffer_free(&t->text);
	arena_free(&t->arena);
	arena_free(&t->step_arena);
	memset(&t->input, 0, offsetof(struct tabulator, flaw) - offsetof(struct tabulator, input));
}

int tabulator_run(struct tabulator *t, size_t which)
{
	int result = tabulator_open(t, which);
	while (result >= 0 && (result = tabulator_step(t)) > 0)
		continue;
	tabulator_close(t);
	return result;
}
