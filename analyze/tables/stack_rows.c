/* The table stacks. */
#include "analyze/model/code/stack_copy.h"
#include "analyze/model/hosts.h"
#include "analyze/tables/tabulator.h"

enum {
	AT_EVENT = AT_OWN,
	AT_PERIOD,
	AT_FUNCTION,
	AT_OBJECT,
	AT_STACK
};

struct stack_feed {
	struct feed feed;
	struct code code;
	struct unwound unwound;
	struct sample_plan *plans; /* by type id */
	size_t capacity;
};

static int on_bind(void *context, const struct kerf_type *type, bool *fields)
{
	struct stack_feed *f = context;
	struct tabulator *t = f->feed.t;
	struct sample_plan plan;
	if (!sample_plan_make(type, fields, &plan))
		return 0;
	struct kerf_err why;
	if (trace_needs_one_host(t->input.traces, "stacks are named for", t->only ? t->err : &why) <
	    0) {
		if (!t->only)
			t->input.voice->note("%s", why.message);
		return t->only ? -EINVAL : 0;
	}
	if (!ARRAY_RESERVE(f->plans, f->capacity, type->id + 1))
		return kerf_no_memory(t->err);
	f->plans[type->id] = plan;
	return 1;
}

/* From the root, as flame graphs have it. */
static int name_frames(struct stack_feed *f, const struct sample_plan *plan,
		       const struct run *event)
{
	struct tabulator *t = f->feed.t;
	struct unwound *u = &f->unwound;
	TRY(sample_unwind(&f->code, plan, event, u, t->err));
	if (!u->count)
		u->frames[u->count++] = code_address(NO_OBJECT, 0);
	for (uint32_t place = feed_uses(&f->feed, AT_STACK) ? u->count : 1; place--;) {
		struct spot *spot;
		TRY(code_find(&f->code, frame_address(u->frames, place), &spot, t->err));
		t->values[AT_FUNCTION] = value_string(spot->own.function->name);
		t->values[AT_OBJECT] = value_string(spot->own.function->object);
		buffer_text(&t->text, spot->own.function->name);
		buffer_text(&t->text, place ? ";" : "");
	}
	return feed_keep_text(&f->feed, &t->values[AT_STACK]);
}

static int on_run(void *context, const struct run *run)
{
	struct stack_feed *f = context;
	struct feed *feed = &f->feed;
	const struct sample_plan *plan = &f->plans[run->group->type->id];
	struct kerf_value *values = feed->t->values;
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event)) {
		struct subject subject = subject_of(&event);
		if (!selection_takes(feed_selection(feed), &subject))
			continue;
		feed_begin(feed, subject.time_ns, &subject.origin);
		TRY(feed_keep(feed, values + AT_COMM, values + AT_OWN));
		values[AT_EVENT] = value_string(type_attribute(run->group->type, "sampled_on"));
		values[AT_PERIOD] = group_value(event.group, plan->period, event.event);
		if (feed_uses(feed, AT_FUNCTION) || feed_uses(feed, AT_OBJECT) ||
		    feed_uses(feed, AT_STACK))
			TRY(name_frames(f, plan, &event));
		TRY(feed_put(feed, feed->relation, run_number(&event),
			     host_of(run->group->type, subject.origin.pid)));
	}
	return 0;
}

static int attach(struct feed *feed)
{
	code_start(&((struct stack_feed *)feed)->code, feed_replay(feed)->reader);
	return feed_consume(feed, (struct consumer){ .bind = on_bind, .run = on_run });
}

static bool is_sample(const struct kerf_type *type)
{
	return !strcmp(type->name, STACK_TYPE);
}

static void feed_free(struct feed *feed)
{
	struct stack_feed *f = (struct stack_feed *)feed;
	code_free(&f->code);
	free(f->plans);
}

const struct relation_kind stack_rows = {
	"stacks",
	"each sample; stack has its functions from the root, with ; between them",
	(const struct column[]){ { .name = "event", KERF_STRING },
				 { .name = "period", KERF_SIGNED },
				 { .name = "function", KERF_STRING },
				 { .name = "object", KERF_STRING },
				 { .name = "stack", KERF_STRING },
				 { 0 } },
	.has_origin = true,
	.is_in_order = true,
	.feed_bytes = sizeof(struct stack_feed),
	.attach = attach,
	.rests_on = is_sample,
	.free = feed_free,
};
