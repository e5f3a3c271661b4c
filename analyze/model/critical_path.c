#include "analyze/model/critical_path.h"

#include "format/cleanup.h"

/* Whether a parent was busy cannot be told for a child that lived less than this. */
#define LEAST_JUDGED_NS (10 * NS_PER_MS)
/* A subtree is light if its CPU time is less than this share of its life. */
#define LIGHT_SHARE 0.25

struct search {
	const struct activity *activity;
	struct critical_path *path;
	/* Each process's children, the last to end first. Roots and orphans come after the last
	 * place. */
	uint32_t *latest, *next;
	double *cpu_ns; /* with descendants */
	int64_t now_ns;
	bool has_work; /* some process is no bystander */
};

static void search_free(struct search *s)
{
	free(s->latest);
	free(s->next);
	free(s->cpu_ns);
}

void critical_path_free(struct critical_path *path)
{
	free(path->links);
}

struct spent link_spent(const struct critical_path *path, const struct activity *a, size_t link)
{
	int64_t from_ns = path->links[link].from_ns, to_ns = link_end_ns(path, link);
	uint32_t place = path->links[link].place;
	return place == TREE_NONE ? spent_of(to_ns - from_ns, -1, -1)
				  : activity_spent(a, place, from_ns, to_ns);
}

static uint32_t *children_of(const struct search *s, uint32_t place)
{
	return &s->latest[place == TREE_NONE ? s->activity->tree->count : place];
}

static void list_children(struct search *s)
{
	const struct activity *a = s->activity;
	const struct tree *tree = a->tree;
	memset(s->latest, 0xff, (tree->count + 1) * sizeof(*s->latest));
	for (size_t i = 0; i < tree->count; i++) {
		uint32_t place = a->by_end[i];
		uint32_t *first = children_of(
			s, a->traits[place] & TRAIT_ORPHAN ? TREE_NONE : tree->nodes[place]->above);
		s->next[place] = TAKE(*first, place);
		s->has_work |= !(a->traits[place] & TRAIT_BYSTANDER);
	}
	for (uint32_t place = (uint32_t)tree->count; place--;) {
		int64_t cpu_ns = activity_total(a, place, USAGE_CPU);
		s->cpu_ns[place] += (double)MAX(cpu_ns, 0);
		if (tree->nodes[place]->above != TREE_NONE)
			s->cpu_ns[tree->nodes[place]->above] += s->cpu_ns[place];
	}
}

/* In a recording of a whole system, the command has ancestors. */
static bool leads_to_command(const struct search *s, uint32_t place)
{
	const struct tree *tree = s->activity->tree;
	return place <= tree->command && tree->command < tree_end_of(tree, place);
}

static bool is_awaited(const struct search *s, uint32_t parent, uint32_t child)
{
	const struct activity *a = s->activity;
	int64_t from_ns = a->woke_ns[child], to_ns = activity_end_ns(a, child);
	/* One whose end went unseen may have ended at any time after its last sample. */
	const struct tree_node *own = a->tree->nodes[child];
	if ((node_is_unended(own) ? node_sampled_ns(own) : to_ns) > s->now_ns ||
	    own->first_ns >= s->now_ns)
		return false;
	if (a->is_open_ended && a->traits[child] & TRAIT_BYSTANDER && s->has_work)
		return false;
	if (parent == TREE_NONE || leads_to_command(s, child))
		return true;
	const struct tree_node *node = a->tree->nodes[parent];
	if (to_ns <= node->first_ns ||
	    (a->traits[child] & TRAIT_BYSTANDER && node->fate == FATE_EXITED))
		return false;
	if (to_ns - from_ns < LEAST_JUDGED_NS &&
	    !(a->traits[parent] & TRAIT_BUSY && node_seen_ns(node) >= LEAST_JUDGED_NS))
		return true;
	return !activity_is_busy(a, parent, from_ns, to_ns);
}

/* Of those that end together, as at the end of a recording: the command, or else the busiest. */
static bool is_likelier(const struct search *s, uint32_t place, uint32_t other)
{
	if (leads_to_command(s, place) != leads_to_command(s, other))
		return leads_to_command(s, place);
	return s->cpu_ns[place] > s->cpu_ns[other];
}

/* Takes the last child that a process may have waited for off its list; or TREE_NONE. */
static uint32_t take_latest(struct search *s, uint32_t parent)
{
	const struct activity *a = s->activity;
	uint32_t *first = children_of(s, parent), best = TREE_NONE;
	for (; *first != TREE_NONE; *first = s->next[*first]) {
		if (best != TREE_NONE && activity_end_ns(a, *first) < activity_end_ns(a, best))
			break;
		if (is_awaited(s, parent, *first) &&
		    (best == TREE_NONE || is_likelier(s, *first, best)))
			best = *first;
	}
	return best;
}

/* Whether a child is light, and those left on the list that ended during its life used more. */
static bool is_outdone(const struct search *s, uint32_t parent, uint32_t child)
{
	const struct activity *a = s->activity;
	int64_t from_ns = a->tree->nodes[child]->first_ns;
	double lead_ns = s->cpu_ns[child];
	if (lead_ns >= LIGHT_SHARE * (double)(activity_end_ns(a, child) - from_ns))
		return false;
	for (uint32_t other = *children_of(s, parent);
	     other != TREE_NONE && lead_ns >= 0 && activity_end_ns(a, other) > from_ns;
	     other = s->next[other])
		lead_ns -= s->cpu_ns[other];
	return lead_ns < 0;
}

/* Where no end waited for anything, the path keeps to the busiest. */
static uint32_t take_awaited(struct search *s, uint32_t parent)
{
	const struct activity *a = s->activity;
	bool is_free = a->is_open_ended &&
		       (parent == TREE_NONE || a->tree->nodes[parent]->fate == FATE_RUNNING);
	uint32_t child = take_latest(s, parent);
	while (is_free && child != TREE_NONE && is_outdone(s, parent, child))
		child = take_latest(s, parent);
	return child;
}

/* Gives a process the time from from_ns up to where the search has come. */
static void step_back(struct search *s, uint32_t place, int64_t from_ns)
{
	struct critical_path *path = s->path;
	if (activity_within(s->activity, from_ns, s->now_ns)) {
		if (!path->count || path->links[path->count - 1].place != place)
			path->count++;
		path->links[path->count - 1] =
			(struct path_link){ MAX(from_ns, s->activity->from_ns), place };
	}
	s->now_ns = MIN(s->now_ns, from_ns);
}

static void walk_back(struct search *s)
{
	const struct activity *a = s->activity;
	s->now_ns = INT64_MAX;
	for (uint32_t place = TREE_NONE; s->now_ns > a->from_ns;) {
		uint32_t child = take_awaited(s, place);
		if (child != TREE_NONE) {
			step_back(s, place, activity_end_ns(a, child));
			place = child;
		} else if (place != TREE_NONE) {
			step_back(s, place, a->woke_ns[place]);
			place = a->tree->nodes[place]->above;
			/* An orphan may have started after the end of its nearest selected
			 * ancestor. */
			if (place != TREE_NONE)
				step_back(s, TREE_NONE, activity_end_ns(a, place));
		} else {
			step_back(s, place, a->from_ns);
		}
	}
}

int critical_path_find(struct critical_path *path, const struct activity *a, struct kerf_err *err)
{
	size_t count = a->tree->count;
	AUTO(search_free)
	struct search s = { .activity = a,
			    .path = path,
			    .latest = calloc(count + 1, sizeof(*s.latest)),
			    .next = calloc(count, sizeof(*s.next)),
			    .cpu_ns = calloc(count, sizeof(*s.cpu_ns)) };
	/* Each process is entered and left at most once. */
	path->links = calloc(2 * count + 1, sizeof(*path->links));
	if (!s.latest || !s.next || !s.cpu_ns || !path->links)
		return kerf_no_memory(err);
	list_children(&s);
	walk_back(&s);

	path->to_ns = a->to_ns;
	for (size_t i = 0; i < path->count / 2; i++) {
		struct path_link link = path->links[i];
		path->links[i] = path->links[path->count - 1 - i];
		path->links[path->count - 1 - i] = link;
	}
	return 0;
}
