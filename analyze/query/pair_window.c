#include "analyze/query/pair_window.h"

#include "analyze/model/opens.h"
#include "format/cleanup.h"

/* All trials together read at most this share of a file, or so many bytes. */
#define MOST_SHARE 8
#define LEAST_BYTES (1 << 20)
#define LEAD_GROWTH 8

enum outcome {
	SUFFICES,
	STARTS_TOO_LATE,
	GIVEN_UP
};

struct trial {
	struct selection *selection;
	struct pairs pairs;
	struct consumer consumer;
	struct trace trace; /* so that the real one learns nothing from half a pass */
	uint64_t bytes_left, matches, batches_past;
	int64_t until_ns;
	bool has_lone_end, has_late_rows;
};

static int on_opened(void *context UNUSED, struct open *open UNUSED,
		     const struct subject *begin UNUSED)
{
	return 0;
}

static int on_closed(void *context, struct open *open, const struct subject *end)
{
	struct trial *t = context;
	t->matches += open && end;
	t->has_lone_end |= !open && end && selection_has_time(t->selection, end->time_ns);
	return 0;
}

static int on_lasted(void *context, const int64_t *begins_ns UNUSED,
		     const int64_t *durations_ns UNUSED, size_t count, size_t begun UNUSED)
{
	((struct trial *)context)->matches += count;
	return 0;
}

static bool awaits_an_end(const struct trial *t)
{
	size_t at = 0;
	for (const struct owner *owner; (owner = slots_next(&t->pairs.owners, &at));)
		for (const struct open *open = owner->first; open; open = open->next)
			if (selection_has_time(t->selection, open->time_ns))
				return true;
	return false;
}

static int on_batch_end(void *context)
{
	struct trial *t = context;
	struct replay *replay = t->selection->replay;
	t->has_late_rows |= t->until_ns != INT64_MAX && replay->batch_is_late;
	/* The open begins may be many, so they are looked through ever more seldom. */
	if (t->until_ns == INT64_MAX && replay->floor_ns >= t->selection->to_ns &&
	    __builtin_popcountll(++t->batches_past) == 1 && !awaits_an_end(t))
		kerf_reader_window(replay->reader, INT64_MIN, t->until_ns = replay->floor_ns);
	return 0;
}

static int step_through(struct trial *t, struct replay *replay)
{
	const struct kerf_totals *totals = kerf_reader_totals(replay->reader);
	uint64_t bytes = 0;
	for (int result; (result = replay_step(replay)); bytes = totals->bytes) {
		uint64_t more = bytes && t->until_ns == INT64_MAX ? totals->bytes - bytes : 0;
		if (result < 0 || t->trace.is_damaged || t->has_late_rows || more > t->bytes_left)
			return result == -ENOMEM ? result : GIVEN_UP;
		if (t->has_lone_end && replay->has_leapt)
			return STARTS_TOO_LATE;
		t->bytes_left -= more;
	}
	return t->matches ? SUFFICES : GIVEN_UP;
}

static int try_from(struct trial *t, struct pair_spec *spec, struct trace *trace, int64_t start_ns)
{
	struct selection *s = t->selection;
	struct sources sources = { 0 };
	*t = (struct trial){
		.selection = s,
		.pairs = { .spec = spec,
			   .handler = { on_opened, on_closed, .context = t, .lasted = on_lasted },
			   .global = s->global,
			   .sources = &sources,
			   .spellings = &s->syntax.arena },
		.consumer = { .batch_end = on_batch_end, .context = t },
		.trace = *trace,
		.bytes_left = t->bytes_left,
		.until_ns = INT64_MAX,
	};
	t->trace.surveyed = t->trace.has_told_lacks = true;
	t->trace.end_ns = INT64_MAX;
	t->trace.wall = (struct wall){ 0 };
	s->replay->trace = &t->trace;
	selection_allow_seek(s, start_ns);

	int result = pairs_attach(&t->pairs, s->replay, &s->watches);
	replay_add(s->replay, &t->consumer);
	result = result ?: replay_start(s->replay);
	result = result ?: step_through(t, s->replay);
	pairs_free(&t->pairs);
	selection_close(s);
	wall_free(&t->trace.wall);
	return result;
}

/* An end takes the newest begin, so a later pair never depends on an earlier one. */
static bool has_no_past(const struct pairing *p)
{
	const struct builtin_pair *kind = p->spec->builtin;
	struct selection *s = p->selection;
	return !p->changed && !s->fifo && !s->during &&
	       (!kind || (kind->stands_alone && !(pairing_wanted(p) & kind->lasting_fields)));
}

static int64_t longer(int64_t lead_ns)
{
	return lead_ns > INT64_MAX / LEAD_GROWTH ? INT64_MAX
						 : MAX(lead_ns * LEAD_GROWTH, 100 * NS_PER_MS);
}

int pair_window_widen(struct pair_window *window, const struct pairing *p, struct input *input,
		      struct trace *trace, struct kerf_err *err)
{
	struct selection *s = p->selection;
	struct trial t = { .selection = s,
			   .bytes_left = MAX(trace_bytes(trace) / MOST_SHARE, LEAST_BYTES) };
	int outcome =
		s->to.kind && trace->offset >= 0 && has_no_past(p) ? STARTS_TOO_LATE : GIVEN_UP;
	int64_t start_ns = INT64_MIN;
	for (int64_t lead_ns = 0; outcome == STARTS_TOO_LATE; lead_ns = longer(lead_ns)) {
		TRY(selection_open_bare(s, input, trace, err));
		start_ns = s->from_ns > lead_ns ? s->from_ns - lead_ns : INT64_MIN;
		TRY(outcome = try_from(&t, p->spec, trace, start_ns));
	}
	window->start_ns = outcome == SUFFICES ? MIN(window->start_ns, start_ns) : INT64_MIN;
	window->until_ns = outcome == SUFFICES ? MAX(window->until_ns, t.until_ns) : INT64_MAX;
	return 0;
}
