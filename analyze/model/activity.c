#include "analyze/model/activity.h"

#include "format/cleanup.h"

/* Shares of a stretch of time that a process spent on a CPU, or waiting for one. */
#define BUSY_SHARE 0.75
#define PARALLEL_SHARE 1.5
#define SLEEPER_SHARE 0.25
#define IDLE_SHARE 0.02
/* The stages of a pipeline start within this of each other. */
#define PIPELINE_START_NS (20 * NS_PER_MS)
#define PIPELINE_SLACK_NS (2 * NS_PER_MS)
/* Samples tell how a stretch passed once it is this long. */
#define SAMPLED_STRETCH_NS (200 * NS_PER_MS)
/* A recording that does not wait for orphans still sees those that end this soon. */
#define ORPHAN_GRACE_NS (20 * NS_PER_MS)

void activity_close(struct activity *a)
{
	free(a->woke_ns);
	free(a->own_ns);
	free(a->traits);
	free(a->by_end);
}

int64_t activity_total(const struct activity *a, uint32_t place, enum usage_part part)
{
	const struct tree_node *node = a->tree->nodes[place];
	const struct tree_details *d = node->details;
	int64_t total = node->usage[part];
	if (total >= 0)
		return total;
	if (part == USAGE_CPU)
		total = node_task_clock_ns(a->tree, node);
	return d && d->sample_count ? MAX(total, d->samples[d->sample_count - 1].usage[part])
				    : total;
}

static int64_t used_until(const struct activity *a, uint32_t place, enum usage_part part,
			  int64_t total, int64_t time_ns)
{
	const struct tree_node *node = a->tree->nodes[place];
	const struct tree_sample *samples = node->details ? node->details->samples : NULL;
	size_t count = samples ? node->details->sample_count : 0, next = 0;
	if (time_ns >= activity_end_ns(a, place))
		return total;
	for (size_t high = count; next < high;) {
		size_t middle = (next + high) / 2;
		if (samples[middle].time_ns <= time_ns)
			next = middle + 1;
		else
			high = middle;
	}

	int64_t before = next ? MIN(MAX(samples[next - 1].usage[part], 0), total) : 0;
	int64_t after = next < count ? MIN(MAX(samples[next].usage[part], before), total) : total;
	int64_t from_ns = next < count ? samples[next].since_ns
			  : next       ? samples[next - 1].time_ns
				       : node->first_ns;
	int64_t to_ns = next < count ? samples[next].time_ns : node->last_ns;
	return time_ns <= from_ns
		       ? before
		       : before + prorate(after - before, time_ns - from_ns, to_ns - from_ns);
}

int64_t activity_used(const struct activity *a, uint32_t place, enum usage_part part,
		      int64_t from_ns, int64_t to_ns)
{
	int64_t total = activity_total(a, place, part);
	if (total <= 0)
		return total;
	int64_t before = from_ns <= a->tree->nodes[place]->first_ns
				 ? 0
				 : used_until(a, place, part, total, from_ns);
	int64_t after = used_until(a, place, part, total, to_ns);
	return MAX(after - before, 0);
}

int64_t activity_share(const struct activity *a, uint32_t place, enum usage_part part)
{
	return activity_used(a, place, part, a->from_ns, a->to_ns);
}

bool activity_is_busy(const struct activity *a, uint32_t place, int64_t from_ns, int64_t to_ns)
{
	int64_t cpu_ns = activity_used(a, place, USAGE_CPU, from_ns, to_ns),
		runq_ns = activity_used(a, place, USAGE_RUNQ, from_ns, to_ns);
	return cpu_ns > 0 &&
	       (double)cpu_ns + (double)MAX(runq_ns, 0) >= BUSY_SHARE * (double)(to_ns - from_ns);
}

struct spent spent_of(int64_t length_ns, int64_t cpu_ns, int64_t runq_ns)
{
	struct spent spent = { .cpu_ns = MAX(cpu_ns, 0) };
	spent.running_ns = MIN(spent.cpu_ns, length_ns);
	spent.waiting_ns = MIN(MAX(runq_ns, 0), length_ns - spent.running_ns);
	*(cpu_ns < 0 || runq_ns < 0 ? &spent.unknown_ns : &spent.asleep_ns) =
		length_ns - spent.running_ns - spent.waiting_ns;
	spent.blind_ns = cpu_ns < 0 ? spent.unknown_ns : 0;
	return spent;
}

struct spent activity_doubt(const struct activity *a, uint32_t place, int64_t from_ns,
			    int64_t to_ns, struct spent spent)
{
	const struct tree_node *node = a->tree->nodes[place];
	bool has_exited = node->fate == FATE_EXITED;
	if (a->tree->misses_children) {
		spent.unknown_ns += TAKE(spent.asleep_ns, 0);
		spent.blind_ns = spent.unknown_ns;
	}
	if (node->fate == FATE_RUNNING || (has_exited && node->usage[USAGE_CPU] >= 0))
		return spent;

	int64_t tail_ns = MAX(to_ns - MAX(from_ns, node_sampled_ns(node)), 0),
		doubted_ns = MIN(tail_ns, spent.asleep_ns);
	spent.asleep_ns -= doubted_ns;
	spent.unknown_ns += doubted_ns;
	if (!has_exited || node_task_clock_ns(a->tree, node) < 0)
		spent.blind_ns = MAX(spent.blind_ns, MIN(tail_ns, spent.unknown_ns));
	return spent;
}

void spent_add(struct spent *sum, struct spent more)
{
	sum->running_ns = amount_add(sum->running_ns, more.running_ns);
	sum->waiting_ns = amount_add(sum->waiting_ns, more.waiting_ns);
	sum->asleep_ns = amount_add(sum->asleep_ns, more.asleep_ns);
	sum->unknown_ns = amount_add(sum->unknown_ns, more.unknown_ns);
	sum->cpu_ns = amount_add(sum->cpu_ns, more.cpu_ns);
	sum->blind_ns = amount_add(sum->blind_ns, more.blind_ns);
}

struct spent activity_spent(const struct activity *a, uint32_t place, int64_t from_ns,
			    int64_t to_ns)
{
	const struct tree_node *node = a->tree->nodes[place];
	int64_t length_ns = to_ns - from_ns, used[USAGE_RUNQ + 1];
	bool is_sampled =
		node->details && node->details->sample_count && length_ns >= SAMPLED_STRETCH_NS;

	/* A parent such as a shell does its work between its children, and not evenly. */
	bool in_gaps = node->size > 1 && !(a->traits[place] & TRAIT_BUSY) && !is_sampled;
	for (int part = USAGE_CPU; part <= USAGE_RUNQ; part++) {
		used[part] = in_gaps ? activity_share(a, place, part)
				     : activity_used(a, place, part, from_ns, to_ns);
		if (in_gaps && used[part] > 0)
			used[part] =
				MIN(prorate(used[part], length_ns, a->own_ns[place]), length_ns);
	}
	return activity_doubt(a, place, from_ns, to_ns,
			      spent_of(length_ns, used[USAGE_CPU], used[USAGE_RUNQ]));
}

static uint8_t find_traits(const struct activity *a, uint32_t place)
{
	const struct tree_node *node = a->tree->nodes[place];
	int64_t end_ns = activity_end_ns(a, place), cpu_ns = activity_total(a, place, USAGE_CPU);
	double life_ns = (double)(end_ns - node->first_ns);
	bool stays = node->fate == FATE_RUNNING && !node->is_command;
	if (stays && node->pid == a->tree->recorder_pid)
		return TRAIT_BYSTANDER | TRAIT_IDLE;
	return (activity_is_busy(a, place, node->first_ns, end_ns) ? TRAIT_BUSY : 0) |
	       ((double)cpu_ns > PARALLEL_SHARE * life_ns ? TRAIT_PARALLEL : 0) |
	       (stays && (double)cpu_ns < IDLE_SHARE * life_ns ? TRAIT_BYSTANDER | TRAIT_IDLE : 0);
}

/*
 * Nothing in a trace shows a pipe. But a stage starts beside another program, is asleep for much of
 * that one's life, and hardly at all after it.
 */
static void find_wait(struct activity *a, uint32_t place, uint32_t sibling)
{
	const struct tree_node *node = a->tree->nodes[place], *other = a->tree->nodes[sibling];
	if (node->size > 1 || node->fate != FATE_EXITED || other->fate != FATE_EXITED ||
	    other->last_ns >= node->last_ns || node_name(node) == node_name(other) ||
	    llabs(node->first_ns - other->first_ns) > PIPELINE_START_NS)
		return;
	struct spent spent = spent_of(node_seen_ns(node), activity_total(a, place, USAGE_CPU),
				      activity_total(a, place, USAGE_RUNQ));
	spent = activity_doubt(a, place, node->first_ns, node->last_ns, spent);
	int64_t beside_ns = other->last_ns - node->first_ns;
	if (beside_ns > 0 && spent.asleep_ns > beside_ns / 2 &&
	    spent.asleep_ns <= beside_ns + beside_ns / 100 + PIPELINE_SLACK_NS)
		a->woke_ns[place] = MAX(a->woke_ns[place], other->last_ns);
}

static void study_children(struct activity *a, uint32_t place)
{
	const struct tree_node *node = a->tree->nodes[place];
	int64_t end_ns = activity_end_ns(a, place), covered_ns = node->first_ns, own_ns = 0;
	uint32_t previous = TREE_NONE;
	TREE_FOR_CHILDREN (child, a->tree, place) {
		if (previous != TREE_NONE) {
			find_wait(a, child, previous);
			find_wait(a, previous, child);
		}
		previous = child;
		if (a->traits[child] & TRAIT_BYSTANDER)
			continue;
		own_ns += activity_within(a, covered_ns,
					  MIN(a->tree->nodes[child]->first_ns, end_ns));
		covered_ns = MAX(covered_ns, activity_end_ns(a, child));
		a->traits[place] &= ~TRAIT_BYSTANDER;
	}
	a->own_ns[place] = own_ns + activity_within(a, covered_ns, end_ns);
}

static bool is_sleeper(const struct activity *a, uint32_t place)
{
	int64_t cpu_ns = activity_share(a, place, USAGE_CPU),
		runq_ns = activity_share(a, place, USAGE_RUNQ);
	/* Where its waits for a CPU are unknown, they may be most of what looks like sleep. */
	double share = runq_ns < 0 ? IDLE_SHARE : SLEEPER_SHARE;
	struct spent spent =
		activity_doubt(a, place, a->from_ns, MIN(activity_end_ns(a, place), a->to_ns),
			       spent_of(a->own_ns[place], cpu_ns, runq_ns));
	return (double)spent_off_cpu_ns(&spent) > (1 - share) * (double)a->own_ns[place];
}

/* Only the command's orphans count, where there is one. */
static void find_orphans(struct activity *a, uint32_t root)
{
	const struct tree *tree = a->tree;
	for (uint32_t place = root + 1; place < tree_end_of(tree, root); place++)
		if (activity_end_ns(a, place) - ORPHAN_GRACE_NS > activity_end_ns(a, root) &&
		    activity_end_ns(a, place) > activity_end_ns(a, tree->nodes[place]->above))
			a->traits[place] |= TRAIT_ORPHAN;
}

static void study_roots(struct activity *a)
{
	if (a->tree->command != TREE_NONE) {
		find_orphans(a, a->tree->command);
		return;
	}
	TREE_FOR_CHILDREN (root, a->tree, TREE_NONE) {
		find_orphans(a, root);
		a->is_open_ended |= a->tree->nodes[root]->fate == FATE_RUNNING;
	}
}

static int compare_times(const void *one, const void *other, void *context)
{
	uint32_t x = *(const uint32_t *)one, y = *(const uint32_t *)other;
	const int64_t *times_ns = context;
	return COMPARE(times_ns[x], times_ns[y]) ?: COMPARE(x, y);
}

void places_sort(uint32_t *places, size_t count, const int64_t *times_ns)
{
	for (uint32_t place = 0; place < count; place++)
		places[place] = place;
	qsort_r(places, count, sizeof(*places), compare_times, (void *)times_ns);
}

/* A recording ends with its command, and the recorder's time after that does not count. */
static void find_window(struct activity *a)
{
	const struct tree *tree = a->tree;
	int64_t end_ns = tree->first_ns;
	bool has_ended =
		tree->command != TREE_NONE && tree->nodes[tree->command]->fate == FATE_EXITED;
	a->horizon_ns = has_ended ? tree->nodes[tree->command]->last_ns : INT64_MAX;
	for (uint32_t place = 0; place < tree->count; place++)
		end_ns = MAX(end_ns, activity_end_ns(a, place));
	a->from_ns = MIN(MAX(tree->first_ns, tree->from_ns), end_ns);
	a->to_ns = MAX(MIN(end_ns, tree->to_ns), a->from_ns);
}

int activity_open(struct activity *a, const struct tree *tree, struct kerf_err *err)
{
	a->tree = tree;
	a->woke_ns = calloc(tree->count, sizeof(*a->woke_ns));
	a->own_ns = calloc(tree->count, sizeof(*a->own_ns));
	a->traits = calloc(tree->count, sizeof(*a->traits));
	a->by_end = calloc(tree->count, sizeof(*a->by_end));
	if (!a->woke_ns || !a->own_ns || !a->traits || !a->by_end)
		return kerf_no_memory(err);
	find_window(a);

	/* The ends borrow an array, which sorts faster than the nodes do. */
	for (uint32_t place = 0; place < tree->count; place++)
		a->woke_ns[place] = activity_end_ns(a, place);
	places_sort(a->by_end, tree->count, a->woke_ns);
	for (uint32_t place = (uint32_t)tree->count; place--;) {
		a->woke_ns[place] = tree->nodes[place]->first_ns;
		a->traits[place] = find_traits(a, place);
		study_children(a, place);
		a->traits[place] |= is_sleeper(a, place) ? TRAIT_SLEEPER : 0;
	}
	study_roots(a);
	return 0;
}
