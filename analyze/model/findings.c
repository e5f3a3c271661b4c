/* What stands out in an explanation, and in which order. */
#include <signal.h>
#include <stdlib.h>

#include "analyze/model/explanation.h"

/* Shares of the wall time. A serial step with the second comes before all but a failure. */
#define LEAST_SHARE 0.05
#define LEADING_SHARE 0.1
#define LONG_SHARE 0.2
/* With this share of them in use, the CPUs count as full. */
#define FULL_SHARE 0.85
/* A step that spans this share of the wall time is the workload as a whole. */
#define WHOLE_SHARE 0.9
#define MOST_STEPS 3
#define LEAST_BRIEF 100

static bool has_share(const struct explanation *e, int64_t time_ns, double share)
{
	return time_ns >= EXPLAIN_LEAST_NS && (double)time_ns >= share * (double)e->wall_ns;
}

static struct finding *add(struct explanation *e, enum finding_kind kind, int64_t time_ns,
			   uint32_t place)
{
	struct finding *finding = &e->findings[e->finding_count++];
	*finding = (struct finding){ .kind = kind,
				     .time_ns = time_ns,
				     .place = place,
				     .cause = TREE_NONE,
				     .processes = 1,
				     .from_ns = TIME_UNKNOWN,
				     .to_ns = TIME_UNKNOWN };
	return finding;
}

static bool has_failed(const struct explanation *e, uint32_t place)
{
	return node_failed(e->tree->nodes[place]) &&
	       e->tree->nodes[place]->last_ns <= e->activity.to_ns;
}

/* A shell passes its child's death by a signal on as a status. */
static bool ended_by(const struct tree_node *node, int signal)
{
	return node->signal == signal || node->exit_code == 128 + signal;
}

/* A writer dies when its reader has had enough, and a Ctrl-C reaches parent and child alike. */
static bool is_harmless(const struct tree_node *child, const struct tree_node *parent)
{
	return ended_by(child, SIGPIPE) || (child->signal > 0 && child->signal == parent->signal) ||
	       (ended_by(child, SIGINT) && ended_by(parent, SIGINT));
}

/* The last child to fail, unless the parent went on to start another; or TREE_NONE. */
static uint32_t find_cause(const struct explanation *e, uint32_t place)
{
	struct tree_node *const *nodes = e->tree->nodes;
	uint32_t last = TREE_NONE;
	int64_t last_start_ns = INT64_MIN;
	TREE_FOR_CHILDREN (child, e->tree, place) {
		last_start_ns = MAX(last_start_ns, nodes[child]->first_ns);
		if (has_failed(e, child) && nodes[child]->last_ns <= nodes[place]->last_ns &&
		    !is_harmless(nodes[child], nodes[place]) &&
		    (last == TREE_NONE || nodes[child]->last_ns >= nodes[last]->last_ns))
			last = child;
	}
	return last != TREE_NONE && last_start_ns <= nodes[last]->last_ns ? last : TREE_NONE;
}

/* Of the command, or where that is not selected, of a lone root. */
static void find_failure(struct explanation *e)
{
	const struct tree *tree = e->tree;
	uint32_t root = tree->command == TREE_NONE && tree->nodes[0]->size == tree->count
				? 0
				: tree->command;
	if (root == TREE_NONE || !has_failed(e, root))
		return;
	const struct tree_node *node = e->tree->nodes[root];
	struct finding *finding =
		add(e, FINDING_FAILED, activity_within(&e->activity, node->first_ns, node->last_ns),
		    root);
	finding->from_ns = node->first_ns;
	finding->to_ns = node->last_ns;
	for (uint32_t below = root; (below = find_cause(e, below)) != TREE_NONE;)
		finding->cause = below;
}

/* Where nothing waited for it, a process that sleeps on through the recording holds nothing up. */
static bool merely_stays(const struct explanation *e, uint32_t place, const struct spent *spent)
{
	return e->activity.is_open_ended && e->tree->nodes[place]->fate == FATE_RUNNING &&
	       spent_off_cpu_ns(spent) > spent_length_ns(spent) / 2;
}

static void find_steps(struct explanation *e)
{
	for (size_t i = 0; i < MIN(e->serial.count, MOST_STEPS); i++) {
		const struct serial_step *step = &e->serial.steps[i];
		if (!has_share(e, spent_length_ns(&step->spent), LEAST_SHARE))
			return;
		if (merely_stays(e, step->place, &step->spent))
			continue;
		struct finding *finding =
			add(e, FINDING_SERIAL, spent_length_ns(&step->spent), step->place);
		finding->processes = step->processes;
		finding->from_ns = step->from_ns;
		finding->to_ns = step->to_ns;
		finding->spent = step->spent;
		finding->step = step;
	}
}

/* Whether the serial steps that were found already hold most of a share's time. */
static bool is_told(const struct explanation *e, const struct path_share *share)
{
	struct tree_node *const *nodes = e->tree->nodes;
	int64_t told_ns = 0;
	for (const struct finding *f = e->findings; f < e->findings + e->finding_count; f++) {
		if (f->kind != FINDING_SERIAL)
			continue;
		bool is_below =
			share->place >= f->place && share->place < tree_end_of(e->tree, f->place);
		if (share->kind == SHARE_PROCESS && is_below)
			told_ns += f->time_ns;
		else if (share->kind == SHARE_PROGRAM &&
			 node_name(nodes[f->step->main]) == node_name(nodes[share->place]))
			told_ns += f->step->main_ns;
	}
	return told_ns > spent_length_ns(&share->spent) / 2;
}

static bool is_full(const struct explanation *e, size_t interval)
{
	return e->tree->cpus > 0 && e->cpus_used[interval] >= FULL_SHARE * (double)e->tree->cpus;
}

/* For how long the CPUs were full between two times. */
static int64_t full_time_ns(const struct explanation *e, int64_t from_ns, int64_t to_ns)
{
	int64_t full_ns = 0;
	for (size_t i = 0; i < EXPLAIN_INTERVALS; i++) {
		int64_t start_ns = explanation_interval_ns(e, i),
			end_ns = explanation_interval_ns(e, i + 1);
		if (is_full(e, i))
			full_ns += activity_within(&e->activity, MAX(start_ns, from_ns),
						   MIN(end_ns, to_ns));
	}
	return full_ns;
}

/* The time that such a finding about a share would have; 0 if it does not apply. */
static int64_t time_as(const struct explanation *e, const struct path_share *share,
		       enum finding_kind kind)
{
	int64_t length_ns = spent_length_ns(&share->spent);
	bool sleeps = share->spent.asleep_ns > length_ns / 2;
	if (share->kind > SHARE_PROGRAM || sleeps != (kind == FINDING_ASLEEP) ||
	    is_told(e, share) || e->activity.traits[share->place] & TRAIT_IDLE ||
	    merely_stays(e, share->place, &share->spent))
		return 0;
	if (sleeps)
		return share->spent.asleep_ns;

	/* While others fill the CPUs, no one job holds the rest up. */
	bool is_one_of_many = !(e->activity.traits[share->place] & TRAIT_PARALLEL) &&
			      full_time_ns(e, share->from_ns, share->to_ns) > length_ns / 2;
	return share->kind == SHARE_PROCESS && !is_one_of_many ? length_ns : 0;
}

static void find_in_shares(struct explanation *e, enum finding_kind kind)
{
	const struct path_share *best = NULL;
	int64_t best_ns = 0;
	for (const struct path_share *s = e->shares; s < e->shares + e->share_count; s++) {
		int64_t time_ns = time_as(e, s, kind);
		if (time_ns > best_ns) {
			best = s;
			best_ns = time_ns;
		}
	}
	if (!best || !has_share(e, best_ns, kind == FINDING_ASLEEP ? LEADING_SHARE : LONG_SHARE))
		return;
	struct finding *finding = add(e, kind, best_ns, best->place);
	finding->processes = best->processes;
	finding->from_ns = best->from_ns;
	finding->to_ns = best->to_ns;
	finding->spent = best->spent;
}

static void find_cpu_limits(struct explanation *e)
{
	double wanted[2] = { 0 }; /* while the CPUs were not full, and while they were */
	for (size_t i = 0; i < EXPLAIN_INTERVALS; i++)
		wanted[is_full(e, i)] += e->cpus_wanted[i];
	int64_t full_ns = full_time_ns(e, e->activity.from_ns, e->activity.to_ns);
	if (explanation_has_intervals(e) && has_share(e, full_ns, LEADING_SHARE)) {
		struct finding *finding = add(e, FINDING_BUSY, full_ns, e->programs[0].place);
		finding->processes = e->programs[0].processes;
		finding->spent.cpu_ns = e->programs[0].usage[USAGE_CPU];
	}
	if (has_share(e, e->on_path.waiting_ns, LEADING_SHARE))
		add(e, wanted[true] > wanted[false] ? FINDING_CROWDED : FINDING_STARVED,
		    e->on_path.waiting_ns, TREE_NONE)
			->spent = e->on_path;
}

/* These count for the share of the wall time that they have of all the work. */
static void find_waste(struct explanation *e)
{
	const struct repeat *repeat = e->repeats;
	int64_t all_ns = spent_length_ns(&e->all);
	int64_t repeated_ns =
		e->repeat_count && all_ns ? prorate(e->wall_ns, repeat->elapsed_ns, all_ns) : 0;
	if (repeat && has_share(e, repeated_ns, LEAST_SHARE)) {
		struct finding *finding = add(e, FINDING_REPEATED,
					      MIN(repeated_ns, repeat->elapsed_ns), repeat->place);
		finding->processes = repeat->runs;
		finding->spent = spent_of(repeat->elapsed_ns, repeat->cpu_ns, -1);
	}
	int64_t brief_ns = all_ns ? prorate(e->wall_ns, e->brief_cpu_ns, all_ns) : 0;
	if (e->brief >= LEAST_BRIEF && has_share(e, brief_ns, LEADING_SHARE)) {
		struct finding *finding = add(e, FINDING_BRIEF, brief_ns, TREE_NONE);
		finding->processes = e->brief;
		finding->spent.cpu_ns = e->brief_cpu_ns;
	}
}

/* Brief processes that use most of the CPU time come before the step that only says they ran. */
static int tier(const struct explanation *e, const struct finding *f)
{
	if (f->kind == FINDING_FAILED)
		return 0;
	if (f->kind == FINDING_BRIEF && f->spent.cpu_ns > e->cpu_ns / 2)
		return 2;
	if (f->kind != FINDING_SERIAL || !has_share(e, f->time_ns, LEADING_SHARE))
		return 4;
	bool is_all_brief = has_share(e, f->to_ns - f->from_ns, WHOLE_SHARE) &&
			    f->time_ns / e->tree->nodes[f->place]->size < EXPLAIN_BRIEF_NS;
	return is_all_brief ? 3 : 1;
}

static int compare_findings(const void *a, const void *b, void *context)
{
	const struct finding *x = a, *y = b;
	return COMPARE(tier(context, x), tier(context, y)) ?: COMPARE(y->time_ns, x->time_ns) ?: COMPARE(x->kind, y->kind) ?: COMPARE(x->place, y->place);
}

void explanation_conclude(struct explanation *e)
{
	find_failure(e);
	if (e->tree->misses_children)
		return;
	find_steps(e);
	find_in_shares(e, FINDING_LONG);
	find_in_shares(e, FINDING_ASLEEP);
	find_cpu_limits(e);
	find_waste(e);
	qsort_r(e->findings, e->finding_count, sizeof(*e->findings), compare_findings, e);
}
