#include "analyze/model/serial.h"

#include "format/cleanup.h"

/* The least share of the wall time that makes a step. */
#define STEP_SHARE 0.02
/* A process whose subtree ran alone for this share of its life is serial as a whole. */
#define SERIAL_SHARE 0.7
/* Under such a one, a child is a step of its own only with this share of that time. */
#define OUTSTANDING_SHARE 0.3
/* Only a very deep chain has so many. The last then stands for the rest of it. */
#define MOST_STEPS 1024

/* Some of the processes that are at work. */
struct workers {
	uint64_t count, places; /* the second is their sum, so it names a lone one */
};

struct sweep {
	const struct activity *activity;
	struct serial *serial;
	uint32_t *by_start;
	uint32_t *children; /* how many are at work */
	bool *is_alive, *is_on_path;
	struct workers all, in_front; /* the second lacks those that sleep off the critical path */

	int64_t *alone_ns; /* first its own, and then with its descendants */
	uint32_t *step_of; /* or TREE_NONE */
};

static void sweep_free(struct sweep *s)
{
	free(s->by_start);
	free(s->children);
	free(s->is_alive);
	free(s->is_on_path);
	free(s->alone_ns);
	free(s->step_of);
}

void serial_free(struct serial *serial)
{
	free(serial->steps);
}

/* sign is 1 to count the process as it is now, and -1 to take that back. */
static void count_worker(struct sweep *s, uint32_t place, int sign)
{
	uint8_t traits = s->activity->traits[place];
	if (!s->is_alive[place] || traits & TRAIT_IDLE ||
	    (s->children[place] && !(traits & TRAIT_BUSY)))
		return;
	struct workers change = { (uint64_t)sign * (traits & TRAIT_PARALLEL ? 2 : 1),
				  (uint64_t)sign * place };
	s->all.count += change.count;
	s->all.places += change.places;
	if (traits & TRAIT_SLEEPER && !s->is_on_path[place])
		return;
	s->in_front.count += change.count;
	s->in_front.places += change.places;
}

/* TREE_NONE unless there is just one. */
static uint32_t lone_worker(const struct sweep *s)
{
	if (s->all.count == 1)
		return (uint32_t)s->all.places;
	bool runs = s->in_front.count == 1 &&
		    !(s->activity->traits[s->in_front.places] & TRAIT_SLEEPER);
	return runs ? (uint32_t)s->in_front.places : TREE_NONE;
}

static void set_alive(struct sweep *s, uint32_t place, bool is_alive)
{
	const struct activity *a = s->activity;
	uint32_t above = a->tree->nodes[place]->above;
	if (a->traits[place] & TRAIT_BYSTANDER || a->woke_ns[place] >= activity_end_ns(a, place))
		return;
	count_worker(s, place, -1);
	s->is_alive[place] = is_alive;
	count_worker(s, place, 1);
	if (above == TREE_NONE)
		return;
	count_worker(s, above, -1);
	s->children[above] += is_alive ? 1 : (uint32_t)-1;
	count_worker(s, above, 1);
}

static void sweep(struct sweep *s, void (*take)(struct sweep *, uint32_t, int64_t, int64_t))
{
	const struct activity *a = s->activity;
	size_t count = a->tree->count;
	int64_t now_ns = a->from_ns;
	for (size_t started = 0, ended = 0; ended < count;) {
		int64_t start_ns = started < count ? a->woke_ns[s->by_start[started]] : INT64_MAX,
			end_ns = activity_end_ns(a, a->by_end[ended]);
		int64_t until_ns = MIN(MIN(start_ns, end_ns), a->to_ns);
		uint32_t lone = until_ns > now_ns ? lone_worker(s) : TREE_NONE;
		if (lone != TREE_NONE)
			take(s, lone, now_ns, until_ns);
		now_ns = MAX(now_ns, until_ns);
		if (start_ns <= end_ns)
			set_alive(s, s->by_start[started++], true);
		else
			set_alive(s, a->by_end[ended++], false);
	}
}

static void add_to_process(struct sweep *s, uint32_t place, int64_t from_ns, int64_t to_ns)
{
	s->alone_ns[place] += to_ns - from_ns;
	s->serial->alone_ns += to_ns - from_ns;
}

static void add_to_step(struct sweep *s, uint32_t place, int64_t from_ns, int64_t to_ns)
{
	struct tree_node *const *nodes = s->activity->tree->nodes;
	if (s->step_of[place] == TREE_NONE)
		return;
	struct serial_step *step = &s->serial->steps[s->step_of[place]];
	step->from_ns = step->processes ? step->from_ns : from_ns;
	step->to_ns = to_ns;
	if (node_name(nodes[place]) == node_name(nodes[step->main]))
		step->main_ns += to_ns - from_ns;
	step->processes += TAKE(s->alone_ns[place], 0) > 0;
	spent_add(&step->spent, activity_spent(s->activity, place, from_ns, to_ns));
}

/* Whether a sibling of the same program has nearly as much, so their parent names them best. */
static bool is_one_of_a_series(const struct sweep *s, uint32_t place)
{
	const struct tree *tree = s->activity->tree;
	TREE_FOR_CHILDREN (sibling, tree, tree->nodes[place]->above)
		if (sibling != place &&
		    node_name(tree->nodes[sibling]) == node_name(tree->nodes[place]) &&
		    s->alone_ns[sibling] > s->alone_ns[place] / 2)
			return true;
	return false;
}

static bool is_step(const struct sweep *s, uint32_t place)
{
	const struct activity *a = s->activity;
	uint32_t above = a->tree->nodes[place]->above;
	double alone_ns = (double)s->alone_ns[place];
	if (!s->alone_ns[place] || alone_ns < STEP_SHARE * (double)(a->to_ns - a->from_ns))
		return false;
	if (above == TREE_NONE)
		return true;
	if (s->serial->steps[s->step_of[above]].place != above)
		return false;

	double parents_ns = (double)s->alone_ns[above];
	int64_t life_ns = activity_within(a, a->woke_ns[above], activity_end_ns(a, above));
	return a->traits[above] & TRAIT_IDLE || parents_ns < SERIAL_SHARE * (double)life_ns ||
	       (alone_ns >= OUTSTANDING_SHARE * parents_ns && !is_one_of_a_series(s, place));
}

/* Weighted majority vote: if one program has most of a step's time, it is the one that is left. */
static void vote(struct sweep *s, uint32_t place)
{
	const struct tree *tree = s->activity->tree;
	struct serial_step *step = &s->serial->steps[s->step_of[place]];
	int64_t own_ns = s->alone_ns[place];
	TREE_FOR_CHILDREN (child, tree, place)
		own_ns -= s->alone_ns[child];
	if (node_name(tree->nodes[place]) == node_name(tree->nodes[step->main])) {
		step->main_ns += own_ns;
	} else if ((step->main_ns -= own_ns) < 0) {
		step->main = place;
		step->main_ns = -step->main_ns;
	}
}

static bool choose_steps(struct sweep *s)
{
	struct serial *serial = s->serial;
	const struct tree *tree = s->activity->tree;
	for (uint32_t place = (uint32_t)tree->count; place--;)
		if (tree->nodes[place]->above != TREE_NONE)
			s->alone_ns[tree->nodes[place]->above] += s->alone_ns[place];
	for (uint32_t place = 0; place < tree->count; place++) {
		uint32_t above = tree->nodes[place]->above;
		s->step_of[place] = above == TREE_NONE ? TREE_NONE : s->step_of[above];
		if (serial->count < MOST_STEPS && is_step(s, place)) {
			if (!ARRAY_RESERVE(serial->steps, serial->capacity, serial->count + 1))
				return false;
			s->step_of[place] = (uint32_t)serial->count;
			serial->steps[serial->count++] =
				(struct serial_step){ .place = place, .main = place };
		}
		if (s->step_of[place] != TREE_NONE)
			vote(s, place);
	}
	for (size_t i = 0; i < serial->count; i++)
		serial->steps[i].main_ns = 0;
	return true;
}

static int compare_steps(const void *a, const void *b)
{
	const struct serial_step *x = a, *y = b;
	return COMPARE(spent_length_ns(&y->spent), spent_length_ns(&x->spent))
		       ?: COMPARE(x->place, y->place);
}

int serial_find(struct serial *serial, const struct activity *a, const struct critical_path *path,
		struct kerf_err *err)
{
	size_t count = a->tree->count;
	AUTO(sweep_free)
	struct sweep s = { .activity = a,
			   .serial = serial,
			   .by_start = calloc(count, sizeof(*s.by_start)),
			   .children = calloc(count, sizeof(*s.children)),
			   .is_alive = calloc(count, sizeof(*s.is_alive)),
			   .is_on_path = calloc(count, sizeof(*s.is_on_path)),
			   .alone_ns = calloc(count, sizeof(*s.alone_ns)),
			   .step_of = calloc(count, sizeof(*s.step_of)) };
	if (!s.by_start || !s.children || !s.is_alive || !s.is_on_path || !s.alone_ns || !s.step_of)
		return kerf_no_memory(err);
	for (size_t i = 0; i < path->count; i++)
		if (path->links[i].place != TREE_NONE)
			s.is_on_path[path->links[i].place] = true;
	places_sort(s.by_start, count, a->woke_ns);
	sweep(&s, add_to_process);
	if (!choose_steps(&s))
		return kerf_no_memory(err);
	sweep(&s, add_to_step);

	if (serial->count)
		qsort(serial->steps, serial->count, sizeof(*serial->steps), compare_steps);
	while (serial->count && (double)spent_length_ns(&serial->steps[serial->count - 1].spent) <
					STEP_SHARE * (double)(a->to_ns - a->from_ns))
		serial->count--;
	return 0;
}

const struct tree_exec *serial_step_exec(const struct tree *tree, const struct serial_step *step)
{
	const struct tree_node *node = tree->nodes[step->place];
	int64_t start_ns = tree->nodes[step->main]->first_ns;
	if (step->main == step->place)
		return node->exec;
	const struct tree_exec *exec = exec_at(node->exec, start_ns);
	bool was_fork = exec && exec->time_ns > start_ns && node->above != TREE_NONE;
	return was_fork ? exec_at(tree->nodes[node->above]->exec, node->first_ns) : exec;
}
