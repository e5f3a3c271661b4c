#include "analyze/query/hotspots.h"

#include <fnmatch.h>

#include "format/cleanup.h"

enum {
	UNTRIED,
	DIFFERS,
	MATCHES
};

/* One distinct stack that is being added. */
struct adding {
	struct hotspots *hotspots;
	const struct step *step;
	size_t number;
	struct frames frames;
	size_t own; /* the frame whose self it is */
	struct kerf_err *err;
};

void hotspots_free(struct hotspots *h)
{
	free(h->list);
	free(h->matches);
	slots_free(&h->by_site);
}

static struct site site_of(unsigned by, const struct frame *frame)
{
	return (struct site){ by & (BY_SYMBOL | BY_LINE) ? frame->function->name : NULL,
			      frame->function->object, by & BY_LINE ? frame->source : NULL,
			      by & BY_LINE ? frame->line : 0 };
}

static bool site_equals(const struct site *a, const struct site *b)
{
	return a->symbol == b->symbol && a->object == b->object && a->source == b->source &&
	       a->line == b->line;
}

static int find(struct adding *a, const struct hotspot *like)
{
	struct hotspots *h = a->hotspots;
	const uint64_t words[] = { (uint64_t)like->parent << 32 | like->group,
				   (uint64_t)like->event << 32 | (uint32_t)like->site.line,
				   (uintptr_t)like->site.symbol, (uintptr_t)like->site.object,
				   (uintptr_t)like->site.source };
	uint64_t hash = 0;
	for (size_t i = 0; i < COUNT_OF(words); i++)
		hash = hash_word(hash, words[i]);
	SLOTS_FOR_EACH (slot, &h->by_site, hash) {
		const struct hotspot *known = &h->list[slot->number];
		if (known->parent == like->parent && known->event == like->event &&
		    known->group == like->group && site_equals(&known->site, &like->site))
			return (int)slot->number;
	}
	if (h->count == PROFILE_MAX_STEPS)
		return kerf_fail(a->err, E2BIG,
				 "this makes over %u rows; select a part, as with --to",
				 PROFILE_MAX_STEPS);
	if (!ARRAY_RESERVE(h->list, h->capacity, h->count + 1) ||
	    !slots_add_number(&h->by_site, hash, h->count))
		return kerf_no_memory(a->err);
	h->list[h->count] = *like;
	return (int)h->count++;
}

/* A stack counts once in a row, however often it has the site. stacked is NULL for a root. */
static int charge(struct adding *a, int parent, const struct stacked *stacked, bool is_self)
{
	struct hotspots *h = a->hotspots;
	struct hotspot like = { (uint32_t)parent, a->step->event, a->step->group,
				.is_inlined = stacked && h->by != BY_OBJECT };
	if (stacked) {
		like.depth = h->list[parent].depth + 1;
		like.site = site_of(h->by, stacked->frame);
		like.spot = stacked->spot;
	}
	int place = stacked && h->by == BY_OBJECT && site_equals(&like.site, &h->list[parent].site)
			    ? parent
			    : find(a, &like);
	TRY(place);
	struct hotspot *spot = &h->list[place];
	spot->is_inlined &= stacked && stacked_is_inlined(stacked);
	if (TAKE(spot->last_step, a->number) != a->number)
		weighed_add(&spot->total, a->step->own);
	if (is_self)
		weighed_add(&spot->self, a->step->own);
	return place;
}

static bool is_focus(const struct adding *a, size_t place)
{
	const struct function *function = a->frames.list[place].frame->function;
	const char *symbol = a->hotspots->symbol;
	uint8_t *match = &a->hotspots->matches[function->number];
	if (*match == UNTRIED)
		*match = !strcmp(symbol, function->name) || (strpbrk(symbol, "*?") &&
							     !fnmatch(symbol, function->name, 0))
				 ? MATCHES
				 : DIFFERS;
	return *match == MATCHES;
}

/* Under FOCUS_CALLERS a row's self is the time in which the focus itself ran for that caller. */
static int add_to_list(struct adding *a, int root)
{
	enum focus focus = a->hotspots->focus;
	for (size_t i = 0; i < a->frames.count; i++) {
		if ((focus && !is_focus(a, i)) || (focus == FOCUS_CALLEES && !i) ||
		    (focus == FOCUS_CALLERS && i + 1 == a->frames.count))
			continue;
		size_t place = i + (focus == FOCUS_CALLERS) - (focus == FOCUS_CALLEES);
		TRY(charge(a, root, &a->frames.list[place], MIN(i, place) == a->own));
	}
	return 0;
}

/* A tree of callers grows outward from the focus, and has the self of a stack where that ends. */
static int add_to_tree(struct adding *a, int parent, size_t innermost, size_t outermost)
{
	bool is_outward = a->hotspots->focus == FOCUS_CALLERS;
	size_t count = is_outward ? a->frames.count - innermost : outermost + 1;
	for (size_t i = 0; i < count && parent > 0; i++)
		parent = charge(a, parent,
				&a->frames.list[is_outward ? innermost + i : outermost - i],
				i + 1 == count);
	return MIN(parent, 0);
}

/* Every sleep ends in the scheduler, so it is charged to the function that entered the kernel. */
static size_t find_own(const struct frames *frames, bool is_sleep)
{
	for (size_t i = 0; is_sleep && i < frames->count; i++)
		if (code_object(frames->list[i].spot->address) != KERNEL_OBJECT)
			return i;
	return 0;
}

static int add(struct adding *a)
{
	struct hotspots *h = a->hotspots;
	size_t innermost = SIZE_MAX, outermost = 0;
	for (size_t i = 0; i < a->frames.count; i++)
		if (!h->focus || is_focus(a, i)) {
			innermost = MIN(innermost, i);
			outermost = i;
		}
	if (innermost == SIZE_MAX)
		return 0;
	int root = charge(a, 0, NULL, !h->focus || is_focus(a, a->own));
	if (root < 0 || !h->by)
		return MIN(root, 0);
	return h->is_tree ? add_to_tree(a, root, innermost, outermost) : add_to_list(a, root);
}

int hotspots_sum(struct hotspots *h, struct profile *profile, struct kerf_err *err)
{
	struct adding a = { h, .err = err };
	int result = ARRAY_RESERVE(h->list, h->capacity, 1) ? 0 : kerf_no_memory(err);
	h->count = 1;
	for (a.number = 1; a.number < profile->count && result >= 0; a.number++) {
		a.step = &profile->steps[a.number];
		if (!a.step->own.samples ||
		    (result = profile_frames(profile, a.step, h->depth, &a.frames, err)) < 0)
			continue;
		a.own = find_own(&a.frames, profile->events[a.step->event].is_off_cpu);
		result =
			ARRAY_RESERVE(h->matches, h->match_capacity, profile->code->functions.count)
				? add(&a)
				: kerf_no_memory(err);
	}
	frames_free(&a.frames);
	return result;
}

struct sorting {
	const struct hotspot *list;
	const struct grouping *grouping;
	enum hotspot_order order;
};

static int compare_sites(const struct site *a, const struct site *b, bool by_line)
{
	int places = strcmp(a->source ?: "", b->source ?: "") ?: COMPARE(a->line, b->line);
	return (by_line ? places : 0) ?: strcmp(a->symbol ?: "", b->symbol ?: "") ?: strcmp(a->object ?: "", b->object ?: "") ?: places;
}

static int compare_places(const void *left, const void *right, void *context)
{
	const struct sorting *s = context;
	const struct hotspot *a = &s->list[*(const uint32_t *)left],
			     *b = &s->list[*(const uint32_t *)right];
	int self = COMPARE(b->self.weight, a->self.weight),
	    total = COMPARE(b->total.weight, a->total.weight);
	int amounts = s->order == ORDER_BY_SELF	   ? self ?: total
		      : s->order == ORDER_BY_TOTAL ? total ?: self
						   : 0;
	return COMPARE(a->event, b->event) ?: amounts ?: compare_sites(&a->site, &b->site, s->order == ORDER_BY_LINE) ?: grouping_compare(s->grouping, a->group, b->group);
}

uint32_t *hotspots_sort(const struct hotspots *h, const struct grouping *grouping,
			enum hotspot_order order)
{
	uint32_t *places = calloc(h->count, sizeof(*places));
	for (uint32_t i = 1; places && i < h->count; i++)
		places[i - 1] = i;
	if (places)
		qsort_r(places, h->count - 1, sizeof(*places), compare_places,
			&(struct sorting){ h->list, grouping, order });
	return places;
}

int hotspots_link(struct hotspots *h, const struct grouping *grouping, enum hotspot_order order,
		  struct kerf_err *err)
{
	AUTO_FREE uint32_t *places = hotspots_sort(h, grouping, order);
	for (size_t i = h->count - 1; places && i--;) {
		struct hotspot *spot = &h->list[places[i]];
		spot->sibling = TAKE(h->list[spot->parent].child, places[i]);
	}
	return places ? 0 : kerf_no_memory(err);
}

uint32_t hotspots_next(const struct hotspots *h, uint32_t place, bool enters)
{
	if (enters && h->list[place].child)
		return h->list[place].child;
	while (place && !h->list[place].sibling)
		place = h->list[place].parent;
	return h->list[place].sibling;
}
