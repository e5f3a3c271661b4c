/* The tables that have a row for each event. */
#include "analyze/model/hosts.h"
#include "analyze/tables/tabulator.h"
#include "format/labels.h"

/* A column that is used, and where one type has its values. */
struct pick {
	size_t column;
	int field; /* or -1 */
	bool is_label;
};

struct event_feed {
	struct feed feed;
	struct placing {
		const struct relation *relation;
		struct pick *picks;
		size_t count;
	} * placings; /* by type id */
	size_t capacity;
};

static const struct relation *relation_of(const struct feed *feed, const struct kerf_type *type)
{
	struct selection *s = feed_selection(feed);
	const struct relation *only = feed->relation,
			      *r = schema_of_type(&feed->t->tables->schema, type,
						  only && only->is_full_name);
	if (!r || !selection_has_type(s, type))
		return NULL;
	return only						  ? (r == only ? r : NULL)
	       : s->types || !type_attribute(type, "bookkeeping") ? r
								  : NULL;
}

static int on_bind(void *context, const struct kerf_type *type, bool *fields)
{
	struct event_feed *f = context;
	const struct relation *r = relation_of(&f->feed, type);
	if (!r)
		return 0;
	struct placing p = { r, ARENA_ARRAY(&f->feed.t->arena, struct pick, r->column_count), 0 };
	if (!p.picks || !ARRAY_RESERVE(f->placings, f->capacity, type->id + 1))
		return kerf_no_memory(f->feed.t->err);
	for (size_t i = AT_OWN; i < r->column_count; i++) {
		int field = feed_uses(&f->feed, i) ? type_field(type, r->columns[i].field) : -1;
		if (feed_uses(&f->feed, i))
			p.picks[p.count++] = (struct pick){ i, field, r->columns[i].is_label };
		if (field >= 0)
			fields[field] = true;
	}
	f->placings[type->id] = p;
	return 1;
}

static int put_event(struct feed *feed, const struct placing *p, const struct run *event)
{
	const struct kerf_type *type = event->group->type;
	struct kerf_value *values = feed->t->values;
	feed_begin(feed, run_time(event), run_origin(event));
	if (values[AT_COMM].kind)
		TRY(feed_keep(feed, values + AT_COMM, values + AT_OWN));
	for (const struct pick *pick = p->picks; pick < p->picks + p->count; pick++) {
		struct kerf_value *value = &values[pick->column];
		*value = group_value(event->group, pick->field, event->event);
		if (pick->is_label && value->kind &&
		    labels_put(&feed->t->text, type, pick->field, value))
			TRY(feed_keep_text(feed, value));
		else if (pick->is_label)
			*value = VALUE_ABSENT;
	}
	return feed_put(feed, p->relation, run_number(event),
			feed->t->input.traces->hosts ? host_of(type, run_origin(event)->pid) : 0);
}

static int on_run(void *context, const struct run *run)
{
	struct event_feed *f = context;
	struct selection *s = feed_selection(&f->feed);
	bool tests = s->where || s->during;
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event))
		if (selection_has_time(s, run_time(&event))) {
			struct subject subject;
			if (!tests || (subject = subject_of(&event), selection_takes(s, &subject)))
				TRY(put_event(&f->feed, &f->placings[run->group->type->id],
					      &event));
		}
	return 0;
}

static int attach(struct feed *feed)
{
	return feed_consume(feed, (struct consumer){ .bind = on_bind, .run = on_run });
}

static void feed_free(struct feed *feed)
{
	free(((struct event_feed *)feed)->placings);
}

const struct relation_kind event_rows = {
	.has_origin = true,
	.is_in_order = true,
	.feed_bytes = sizeof(struct event_feed),
	.attach = attach,
	.free = feed_free,
};
