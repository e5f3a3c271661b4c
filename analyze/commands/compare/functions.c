/*
 * The rows of functions: each one's self, for each event that both sides have sampled on. They go
 * by their names alone, since the two sides' programs may have different ones.
 */
#include "analyze/commands/code_notes.h"
#include "analyze/commands/compare/contest.h"
#include "analyze/query/hotspots.h"
#include "analyze/view/prose.h"
#include "format/text.h"

/* Of an event's weight on both sides together. Those with less would only blunt the others' tests.
 */
#define LEAST_SHARE 0.0025
#define NOTABLE_LACK 0.01

/* What one function has in one run. */
struct holding {
	const char *event, *unit, *symbol, *object; /* the symbol is NULL for one without a name */
	size_t run;
	double weight;
};

struct functions {
	struct code code;
	struct holding *list; /* one without an object is of all that an event has in a run */
	size_t count, capacity;
	struct slots lacking; /* by an object's name: a binary of that name that was not found */
	struct lost lost;
};

void functions_free(struct functions *f)
{
	if (!f)
		return;
	code_free(&f->code);
	slots_free(&f->lacking);
	free(f->list);
	free(f);
}

static bool hold(struct functions *f, struct holding holding)
{
	if (!ARRAY_RESERVE(f->list, f->capacity, f->count + 1))
		return false;
	f->list[f->count++] = holding;
	return true;
}

static struct binary *lacking(const struct functions *f, const char *object)
{
	const struct slot *slot = slots_find(&f->lacking, hash_word(0, (uintptr_t)object));
	return slot ? slot->item : NULL;
}

static int take_profile(struct functions *f, struct profile *profile, size_t run,
			struct kerf_err *err)
{
	AUTO(hotspots_free)
	struct hotspots h = { BY_SYMBOL, FRAMES_OF_SYMBOLS, .focus = FOCUS_NONE };
	bool fits = true;
	TRY(hotspots_sum(&h, profile, err));
	lost_join(&f->lost, profile->lost);
	for (const struct sampled_event *event = profile->events;
	     event < profile->events + profile->event_count; event++)
		fits &= hold(f, (struct holding){ event->name, event->unit, .run = run,
						  .weight = (double)event->all.weight });
	for (const struct hotspot *spot = h.list + 1; spot < h.list + h.count; spot++) {
		const struct sampled_event *event = &profile->events[spot->event];
		if (!spot->depth || !spot->self.samples)
			continue;
		struct binary *binary = spot->spot->binary;
		fits &= hold(f,
			     (struct holding){
				     event->name, event->unit,
				     spot->spot->own.function->is_named ? spot->site.symbol : NULL,
				     spot->site.object, run, (double)spot->self.weight });
		if (binary && binary->state != BINARY_FOUND && !lacking(f, spot->site.object))
			fits &= slots_add(&f->lacking, hash_word(0, (uintptr_t)spot->site.object),
					  binary);
	}
	return fits ? 0 : kerf_no_memory(err);
}

int functions_read(struct contest *c, size_t run)
{
	if (!c->functions) {
		TRY((c->functions = calloc(1, sizeof(*c->functions)))
			    ? 0
			    : kerf_no_memory(&c->call->err));
		c->functions->code.paths = c->request->paths;
	}
	AUTO(profile_free) struct profile profile = { .code = &c->functions->code };
	struct call part;
	return contest_close_part(c, run, &part,
				  contest_open_part(c, run, NULL, false, &part)
					  ?: profile_read(&profile, &part.query.selection, &part.query.grouping, &part.input,
							  part.input.traces, &part.err)
					  ?: take_profile(c->functions, &profile, run, &part.err));
}

/* An event's own come first. */
static int compare_holdings(const void *left, const void *right)
{
	const struct holding *a = left, *b = right;
	return strcmp(a->event, b->event) ?: COMPARE(!!a->object, !!b->object) ?: strcmp(a->symbol ?: "", b->symbol ?: "")
		       ?: a->symbol ? 0 : strcmp(a->object ?: "", b->object ?: "");
}

/* A run of holdings that are about the same. */
struct stretch {
	const struct holding *first, *end;
	double weight;
};

static struct stretch stretch_at(const struct functions *f, const struct holding *first)
{
	struct stretch s = { first, first, 0 };
	for (; s.end < f->list + f->count && !compare_holdings(first, s.end); s.end++)
		s.weight += s.end->weight;
	return s;
}

static void warn_with(struct contest *c, const char *name)
{
	AUTO(buffer_free) struct buffer safe = { 0 };
	text_escape_string(&safe, name);
	prose_quote(&c->warnings, buffer_string(&safe));
}

/* It is 0 in a run that has sampled on the event without meeting it, and else unknown. */
static int put_function(struct contest *c, const struct stretch *event, const struct stretch *own)
{
	AUTO(buffer_free) struct buffer metric = { 0 }, scope = { 0 };
	const struct holding *first = own->first;
	const struct binary *binary = first->symbol ? NULL : lacking(c->functions, first->object);
	struct row *row = NULL;
	buffer_printf(&metric, "self(%s)", first->event);
	buffer_text(&scope, first->symbol ? "" : binary ? "all of " : "unnamed code in ");
	text_escape_string(&scope, first->symbol ?: first->object);
	struct row like = { OF_FUNCTION, .metric = buffer_string(&metric),
			    .scope = buffer_string(&scope), .unit = first->unit,
			    .whole = event->weight / (double)(event->end - event->first) };
	TRY(buffer_check(&metric, &c->call->err) ?: buffer_check(&scope, &c->call->err));
	for (const struct holding *h = event->first; h < event->end; h++)
		TRY(contest_put(c, &like, h->run, 0, &row));
	for (const struct holding *h = first; row && h < own->end; h++)
		row->values[h->run] += h->weight;
	if (row)
		lost_join(&row->lost, c->functions->lost);

	if (binary && own->weight >= NOTABLE_LACK * event->weight) {
		buffer_text(&c->warnings, "the functions of ");
		warn_with(c, binary->path);
		buffer_printf(
			&c->warnings,
			" are compared only as a whole: it %s, and `kerf cut --embed-symbols` keeps a run's names\n",
			code_lack(binary));
	}
	return 0;
}

static bool is_on_both_sides(struct contest *c, const struct stretch *event)
{
	bool has[2] = { false, !c->paths[NEW] };
	for (const struct holding *h = event->first; h < event->end; h++)
		has[comparison_side(&c->comparison, h->run)] = true;
	if (!has[BASE] || !has[NEW]) {
		buffer_printf(&c->warnings, "only the %s side has stacks sampled on ",
			      side_names[has[NEW]]);
		warn_with(c, event->first->event);
		buffer_text(&c->warnings, ", so their functions are not compared\n");
	}
	return has[BASE] && has[NEW];
}

int functions_finish(struct contest *c)
{
	struct functions *f = c->functions;
	struct stretch event = { 0 };
	bool is_compared = false;
	if (!f || !f->count)
		return 0;
	for (size_t i = 0; i < f->count; i++)
		if (lacking(f, f->list[i].object))
			f->list[i].symbol = NULL;
	qsort(f->list, f->count, sizeof(*f->list), compare_holdings);
	for (struct stretch s = { .end = f->list }; s.end < f->list + f->count;) {
		s = stretch_at(f, s.end);
		if (!s.first->object) {
			event = s;
			is_compared = is_on_both_sides(c, &event);
		} else if (is_compared && s.weight >= LEAST_SHARE * event.weight) {
			TRY(put_function(c, &event, &s));
		}
	}
	return 0;
}
