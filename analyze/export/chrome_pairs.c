/* Spans and pairs as slices: of a thread, of a CPU, or on a track of their own. */
#include <stdio.h>

#include "analyze/export/chrome.h"
#include "analyze/model/kernel/calls.h"
#include "analyze/model/kernel/nests.h"
#include "analyze/model/spelling.h"

#define MOST_PAIRS 64

enum track_kind {
	ON_THREAD,
	ON_CPU,
	APART
};

static const struct {
	const char *name;
	enum track_kind track;
} tracks[] = {
	{ "span", ON_THREAD }, { "syscall", ON_THREAD }, { "function", ON_THREAD },
	{ "runq", ON_THREAD }, { "oncpu", ON_CPU },	 { "irq", ON_CPU },
	{ "softirq", ON_CPU }, { "irqsoff", APART },	 { "block", APART },
};

struct shown_pair {
	struct chrome_export *chrome;
	struct pairing pairing;
	const char *text;
	char category[32];
	enum track_kind track;
	struct slots begun;
};

struct slice {
	int64_t time_ns;
	struct kerf_origin origin;
	enum track_kind track;
	struct held name;
	struct buffer arguments;
};

static void slice_free(struct slice *slice)
{
	held_free(&slice->name);
	buffer_free(&slice->arguments);
	free(slice);
}

void chrome_pairs_free(struct chrome_export *c)
{
	for (struct shown_pair *p = c->pairs; p < c->pairs + c->pair_count; p++) {
		size_t at = 0;
		for (struct slice *slice; (slice = slots_next(&p->begun, &at));)
			slice_free(slice);
		slots_free(&p->begun);
		pairing_free(&p->pairing);
	}
}

bool chrome_pairs_cover(const struct kerf_type *type)
{
	enum pair_side side;
	return type_attribute(type, "begins") || type_attribute(type, "ends") ||
	       nests_kind_of(type, &side) || calls_have_type(type) ||
	       !strcmp(event_name(type), "sched_switch");
}

/* What a pair has worked out goes before its event's field of that name. */
static void put_arguments(struct buffer *out, const struct subject *subject, bool is_end)
{
	/* A switch's fields are half about another thread. */
	bool has_fields = subject->event && !is_end &&
			  strcmp(event_name(subject->event->group->type), "sched_switch") != 0;
	if (has_fields)
		chrome_arguments(out, subject->event);
	for (int i = DERIVED_NAME + 1; i < DERIVED_COUNT; i++)
		if (subject->known >> i & 1 && (!is_end || i != DERIVED_DIRECTION) &&
		    (!is_end || i != DERIVED_DEVICE) &&
		    (!has_fields ||
		     type_field(subject->event->group->type, derived_fields[i].name) < 0))
			chrome_argument(out, derived_fields[i].name, subject->derived[i]);
}

static struct kerf_value name_of(struct shown_pair *p, const struct subject *begin)
{
	struct buffer *text = &p->chrome->text;
	struct kerf_value keys[PATH_MAX_STEPS];
	size_t count = begin->track ? variable_keys(begin->track->variable, keys) : 0;
	text->len = 0;
	for (size_t i = 0; i < count; i++)
		key_spell(text, &keys[i], !i);
	if (count)
		return value_string(buffer_string(text));
	return begin->name.kind == KERF_ABSENT || p->pairing.spec->builtin == &runq_pair
		       ? value_string(p->text)
		       : begin->name;
}

static int begin_slice(struct shown_pair *p, const struct open *open, const struct subject *begin)
{
	struct slice *slice = calloc(1, sizeof(*slice));
	struct kerf_value name = name_of(p, begin);
	if (!slice || !slots_add(&p->begun, hash_word(0, open->number), slice)) {
		free(slice);
		return kerf_no_memory(p->chrome->export->err);
	}
	slice->time_ns = open->time_ns;
	slice->origin = p->track == ON_CPU ? (struct kerf_origin){ CPUS_PID, open->origin.cpu, 0 }
					   : open->origin;
	slice->track = begin->event && type_attribute(begin->event->group->type, "matched_by") &&
				       strstr(begin->event->group->type->name, "async")
			       ? APART
			       : p->track;
	if (p->pairing.spec->builtin == &oncpu_pair) {
		chrome_argument(&slice->arguments, "pid", value_if_known(open->origin.pid));
		chrome_argument(&slice->arguments, "tid", value_if_known(open->origin.tid));
	}
	put_arguments(&slice->arguments, begin, false);
	return held_set(&slice->name, &name) ? 0 : kerf_no_memory(p->chrome->export->err);
}

/* Without an end, the viewers show that it did not finish. One that a loss cuts short is a moment.
 */
static int put_slice(struct shown_pair *p, struct slice *slice, const struct subject *end,
		     bool is_cut)
{
	struct chrome_export *c = p->chrome;
	const struct selection *s = &c->export->query->selection;
	uint64_t id = slice->track == APART || is_cut ? ++c->async_count : 0;
	if (slice->time_ns >= s->to_ns || slice->time_ns < s->from_ns)
		return 0;
	if (end)
		put_arguments(&slice->arguments, end, true);
	TRY(buffer_check(&slice->arguments, c->export->err));
	chrome_begin(c,
		     (char)(id	  ? 'b'
			    : end ? 'X'
				  : 'B'),
		     slice->name.value, p->category, slice->origin, slice->time_ns,
		     end && !id ? MAX(end->time_ns - slice->time_ns, 0) : -1, id);
	buffer_add(&c->out, slice->arguments.data, slice->arguments.len);
	TRY(chrome_end(c));
	if (!id || !end)
		return 0;
	chrome_begin(c, 'e', slice->name.value, p->category, slice->origin,
		     MAX(end->time_ns, slice->time_ns), -1, id);
	return chrome_end(c);
}

static int on_changed(void *context, const struct open *open, const struct subject *now, int step)
{
	struct shown_pair *p = context;
	if (step > 0)
		return begin_slice(p, open, now);
	const struct slot *slot = slots_find(&p->begun, hash_word(0, open->number));
	struct slice *slice = slot->item;
	slots_vacate(&p->begun, slot);
	int result = p->pairing.pairs.is_void ? 0 : put_slice(p, slice, now, !now);
	slice_free(slice);
	return result;
}

static int compare_slices(const void *a, const void *b)
{
	return COMPARE((*(struct slice *const *)a)->time_ns, (*(struct slice *const *)b)->time_ns);
}

int chrome_pairs_finish(struct chrome_export *c)
{
	for (struct shown_pair *p = c->pairs; p < c->pairs + c->pair_count; p++) {
		struct slice **open = ARENA_ARRAY(&c->arena, struct slice *, p->begun.count + 1);
		size_t at = 0, count = 0;
		TRY(open ? 0 : kerf_no_memory(c->export->err));
		while ((open[count] = slots_next(&p->begun, &at)))
			count++;
		qsort(open, count, sizeof(void *), compare_slices);
		for (size_t i = 0; i < count; i++)
			TRY(put_slice(p, open[i], NULL, false));
	}
	return 0;
}

static int add_pair(struct chrome_export *c, const char *text)
{
	struct export *e = c->export;
	struct shown_pair *p = &c->pairs[c->pair_count++];
	*p = (struct shown_pair){ c, .text = text, .track = APART };
	p->pairing = (struct pairing){ .selection = &e->query->selection,
				       .grouping = &e->query->grouping,
				       .context = p,
				       .changed = on_changed,
				       .reads_all = true };
	TRY(parse_pair(&e->query->selection.syntax, text, &p->pairing.spec, e->err));
	const char *name = p->pairing.spec->builtin ? p->pairing.spec->builtin->name : "pair";
	for (size_t i = 0; i < COUNT_OF(tracks); i++)
		p->track = strcmp(name, tracks[i].name) ? p->track : tracks[i].track;
	snprintf(p->category, sizeof(p->category), "%s%s", strcmp(name, "span") ? CHROME_OWN : "",
		 name);
	return 0;
}

static bool is_taken(const struct chrome_export *c, const struct offer *offer)
{
	for (size_t i = 0; i < c->export->pair_count; i++)
		if (!strcmp(c->export->pairs[i], offer->text))
			return false;
	return offer_is_sure_pair(offer) && strcmp(offer->text, "process") != 0;
}

int chrome_pairs_prepare(struct chrome_export *c)
{
	struct export *e = c->export;
	if (!(c->pairs = ARENA_NEW(&c->arena, struct shown_pair, MOST_PAIRS + e->pair_count)))
		return kerf_no_memory(e->err);
	for (size_t i = 0; i < c->survey.count && c->pair_count < MOST_PAIRS; i++)
		if (is_taken(c, &c->survey.offers[i]))
			TRY(add_pair(c, c->survey.offers[i].text));
	for (size_t i = 0; i < e->pair_count; i++)
		TRY(add_pair(c, e->pairs[i]));
	for (size_t i = 0; i < c->pair_count; i++)
		TRY(pairing_foresee(&c->pairs[i].pairing, e->input, e->input->traces, e->err));
	return 0;
}

int chrome_pairs_attach(struct chrome_export *c)
{
	for (size_t i = 0; i < c->pair_count; i++)
		TRY(pairing_attach(&c->pairs[i].pairing));
	return 0;
}
