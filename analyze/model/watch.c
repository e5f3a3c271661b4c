#include "analyze/model/watch.h"

#include "format/cleanup.h"

/* A search for tracks: those of one variable, or those that lean on one inner track. */
struct search {
	struct watches *watches;
	struct watch *watch;
	struct variable *const *chain; /* the one variable's ancestors and itself; or NULL */
	struct track *lean;	       /* the one inner track; or NULL */
	struct track *via[PATH_MAX_STEPS];
	int (*found)(struct search *search, struct variable *variable);
};

static int tell(struct watches *w, struct track *track);
static int end_track(struct watches *w, struct track *track);

static uint64_t filing_hash(const struct watch *watch, const struct variables *set,
			    const struct kerf_value *value)
{
	return value_hash(hash_word((uintptr_t)watch, (uintptr_t)set), value);
}

static int search_below(struct search *s, struct variable *node);

/* Goes on through a child, once for each inner track that names it. */
static int search_through(struct search *s, struct variable *child)
{
	uint32_t step = child->depth - 1u;
	const struct watch *inner = s->watch->inner[step];
	if (!inner || (s->lean && s->lean->watch == inner)) {
		s->via[step] = inner ? s->lean : NULL;
		return search_below(s, child);
	}

	/* The table changes as tracks come and go, so the candidates are listed first. */
	const struct variables *set = s->watches->replay->scopes.current;
	AUTO(buffer_free) struct buffer list = { 0 };
	SLOTS_FOR_EACH (slot, &s->watches->by_value, filing_hash(inner, set, &child->key)) {
		const struct track *track = slot->item;
		if (track->watch == inner && track->set == set &&
		    !value_compare(&track->filed.value, &child->key))
			buffer_add(&list, &slot->item, sizeof(void *));
	}
	TRY(buffer_check(&list, s->watches->replay->err));
	for (size_t at = 0; at < list.len; at += sizeof(void *)) {
		memcpy(&s->via[step], list.data + at, sizeof(void *));
		TRY(search_below(s, child));
	}
	return 0;
}

static int search_below(struct search *s, struct variable *node)
{
	const struct path *path = s->watch->path;
	if (node->depth == path->count)
		return node->held.value.kind == KERF_ABSENT ? 0 : s->found(s, node);

	const struct term *step = &path->steps[node->depth];
	const struct kerf_value *key = step->kind == TERM_LITERAL ? &step->literal : NULL;
	if (s->lean && s->lean->watch->outer_step == node->depth)
		key = &s->lean->filed.value;
	if (s->chain) {
		struct variable *child = s->chain[node->depth];
		return key && value_compare(key, &child->key) ? 0 : search_through(s, child);
	}
	if (key) {
		struct variable *child =
			variables_child(s->watches->replay->scopes.current, node, key);
		return child ? search_through(s, child) : 0;
	}
	for (struct variable *child = node->first; child; child = child->next)
		TRY(search_through(s, child));
	return 0;
}

static size_t via_bytes(const struct watch *watch)
{
	return watch->has_inner ? watch->path->count * sizeof(struct track *) : 0;
}

static struct track *find_track(const struct search *s, const struct variable *variable)
{
	struct track *track = variable->watchers;
	while (track && (track->watch != s->watch || track->is_lapsed ||
			 memcmp(track->via, s->via, via_bytes(s->watch)) != 0))
		track = track->next;
	return track;
}

static uint64_t hash_keys(const struct track *track)
{
	struct kerf_value keys[WATCH_MAX_KEYS];
	uint64_t hash = 0;
	for (size_t i = 0, count = track_keys(track, keys); i < count; i++)
		hash = value_hash(hash, &keys[i]);
	return hash;
}

/* True if a lapsed track is the fresh one over again, and now goes on in its place. */
static bool revive(const struct search *s, const struct track *fresh)
{
	for (struct track *track = fresh->variable->watchers; track; track = track->next)
		if (track->is_lapsed && track->watch == s->watch &&
		    track->identity == fresh->identity) {
			memcpy(track->via, s->via, via_bytes(s->watch));
			track->is_lapsed = false;
			return true;
		}
	return false;
}

static int start_track(struct search *s, struct variable *variable)
{
	if (find_track(s, variable))
		return 0;
	size_t head_bytes = roundup(sizeof(struct track) + via_bytes(s->watch), 16);
	struct track *track = calloc(1, head_bytes + s->watch->handler.data_bytes), **place;
	if (!track)
		return kerf_no_memory(s->watches->replay->err);
	track->watch = s->watch;
	track->variable = variable;
	track->data = (char *)track + head_bytes;
	track->set = s->watches->replay->scopes.current;
	memcpy(track->via, s->via, via_bytes(s->watch));
	track->identity = s->watch->has_inner && !s->watch->outer ? hash_keys(track) : 0;
	if (revive(s, track)) {
		free(track);
		return 0;
	}
	for (place = (struct track **)&variable->watchers; *place;)
		place = &(*place)->next;
	*place = track;
	return s->chain ? 0 : tell(s->watches, track);
}

static int stop_track(struct search *s, struct variable *variable)
{
	struct track *track = find_track(s, variable);
	if (!track || s->watch->outer)
		return track ? end_track(s->watches, track) : 0;
	track->is_lapsed = true;
	if (!TAKE(track->is_listed, true))
		track->next_lapsed = TAKE(s->watches->lapsed, track);
	return 0;
}

static int end_lapsed(struct watches *w)
{
	while (w->lapsed) {
		struct track *track = TAKE(w->lapsed, w->lapsed->next_lapsed);
		track->is_listed = false;
		if (track->is_lapsed)
			TRY(end_track(w, track));
	}
	return 0;
}

static int search_leaning(struct watches *w, struct track *inner,
			  int (*found)(struct search *, struct variable *))
{
	struct search s = {
		.watches = w, .watch = inner->watch->outer, .lean = inner, .found = found
	};
	return search_below(&s, &w->replay->scopes.current->root);
}

static int unfile(struct watches *w, struct track *track)
{
	if (track->filed.value.kind == KERF_ABSENT)
		return 0;
	TRY(search_leaning(w, track, stop_track));
	slots_remove(&w->by_value, filing_hash(track->watch, track->set, &track->filed.value),
		     track);
	held_free(&track->filed);
	return 0;
}

static int end_track(struct watches *w, struct track *track)
{
	const struct watch_handler *handler = &track->watch->handler;
	TRY(unfile(w, track));
	int r = handler->ended ? handler->ended(handler->context, track) : 0;

	struct track **place = (struct track **)&track->variable->watchers;
	while (*place != track)
		place = &(*place)->next;
	*place = track->next;
	free(track);
	return r;
}

static int tell(struct watches *w, struct track *track)
{
	const struct watch *watch = track->watch;
	const struct kerf_value *value = &track->variable->held.value;
	track->told_at = w->assignments;
	track->assigned = track->variable == w->assigned;
	if (!watch->outer)
		return watch->handler.value(watch->handler.context, track);
	if (!value_compare(&track->filed.value, value))
		return 0;

	TRY(unfile(w, track));
	if (!held_set(&track->filed, value) ||
	    !slots_add(&w->by_value, filing_hash(watch, track->set, value), track))
		return kerf_no_memory(w->replay->err);
	return search_leaning(w, track, start_track);
}

static int start_tracks(struct watches *w, struct variable *variable)
{
	struct variable *chain[PATH_MAX_STEPS];
	for (struct variable *node = variable; node->parent; node = node->parent)
		chain[node->depth - 1] = node;
	for (struct watch *watch = w->first; watch; watch = watch->next) {
		if (watch->path->count != variable->depth)
			continue;
		struct search s = {
			.watches = w, .watch = watch, .chain = chain, .found = start_track
		};
		TRY(search_below(&s, &w->replay->scopes.current->root));
	}
	return 0;
}

static __attribute__((noinline)) int tell_all(struct watches *w, struct variable *variable,
					      bool first)
{
	w->assignments++;
	w->assigned = variable;
	if (first)
		TRY(start_tracks(w, variable));

	/* Inner tracks go first, and each may change this very list, as in a[a.x]. */
	for (struct track *track = variable->watchers; track;) {
		if (track->watch->outer && track->told_at != w->assignments) {
			TRY(tell(w, track));
			track = variable->watchers;
		} else {
			track = track->next;
		}
	}
	TRY(end_lapsed(w));
	for (struct track *track = variable->watchers; track; track = track->next)
		if (track->told_at != w->assignments)
			TRY(tell(w, track));
	return 0;
}

static int on_assigned(void *context, struct variable *variable, bool first)
{
	struct watches *w = context;
	struct track *track = variable->watchers;
	if (UNLIKELY(first || track->next || track->watch->outer))
		return tell_all(w, variable, first);
	track->assigned = true;
	return track->watch->handler.value(track->watch->handler.context, track);
}

static int on_clearing(void *context, struct variable *variable)
{
	struct watches *w = context;
	while (variable->watchers) {
		TRY(end_track(w, variable->watchers));
		TRY(end_lapsed(w));
	}
	return 0;
}

void watches_init(struct watches *w, struct replay *replay)
{
	*w = (struct watches){ .replay = replay, .last = &w->first };
	replay->scopes.listener = (struct variables_listener){ on_assigned, on_clearing, w };
	replay->take_steady = watches_take_steady;
}

static void free_tracks(const struct variables *set)
{
	size_t at = 0;
	for (struct variable *variable; set && (variable = slots_next(&set->nodes, &at));)
		while (variable->watchers) {
			struct track *track = variable->watchers;
			variable->watchers = track->next;
			held_free(&track->filed);
			free(track);
		}
}

static int visit_set(const struct variables *set, const void *owner,
		     int (*visit)(void *context, struct track *track), void *context)
{
	size_t at = 0;
	for (const struct variable *variable; set && (variable = slots_next(&set->nodes, &at));)
		for (struct track *track = variable->watchers; track; track = track->next)
			TRY(track->watch->handler.context == owner ? visit(context, track) : 0);
	return 0;
}

int watches_visit(struct watches *w, const void *owner,
		  int (*visit)(void *context, struct track *track), void *context)
{
	size_t at = 0;
	for (const struct scope *scope; (scope = slots_next(&w->replay->scopes.by_process, &at));)
		TRY(visit_set(scope->own, owner, visit, context));
	return visit_set(&w->replay->scopes.shared, owner, visit, context);
}

void watches_free(struct watches *w)
{
	size_t at = 0;
	if (!w->replay)
		return;
	free_tracks(&w->replay->scopes.shared);
	for (const struct scope *scope; (scope = slots_next(&w->replay->scopes.by_process, &at));)
		free_tracks(scope->own);
	slots_free(&w->by_value);
	arena_free(&w->arena);
	arena_free(&w->lanes);

	w->replay = NULL;
}

static struct watch *add_watch(struct watches *w, const struct path *path)
{
	struct watch *watch = ARENA_NEW(&w->arena, struct watch, 1);
	for (uint32_t i = 0; watch && i < path->count; i++) {
		if (path->steps[i].kind != TERM_PATH)
			continue;
		if (!(watch->inner[i] = add_watch(w, &path->steps[i].path)))
			return NULL;
		watch->inner[i]->outer = watch;
		watch->inner[i]->outer_step = i;
		watch->has_inner = true;
	}
	if (watch) {
		watch->path = path;
		*w->last = watch;
		w->last = &watch->next;
	}
	return watch;
}

int watches_add(struct watches *w, const struct path *path, const struct watch_handler *handler)
{
	struct watch *watch = add_watch(w, path);
	if (!watch)
		return kerf_no_memory(w->replay->err);
	watch->handler = *handler;
	w->replay->needs_variables = true;
	return 0;
}

static size_t add_keys(const struct track *track, struct kerf_value *keys, size_t count)
{
	struct kerf_value steps[PATH_MAX_STEPS];
	size_t depth = variable_keys(track->variable, steps);
	for (size_t i = 0; i < depth; i++)
		if (track->watch->inner[i])
			count = add_keys(track->via[i], keys, count);
		else if (track->watch->path->steps[i].kind == TERM_ANY && count < WATCH_MAX_KEYS)
			keys[count++] = steps[i];
	return count;
}

size_t track_keys(const struct track *track, struct kerf_value *keys)
{
	return add_keys(track, keys, 0);
}
