#include "analyze/model/explanation.h"

#include <stdlib.h>

/* Amounts that are spread over intervals: in parts of intervals, and as steps of a rate. */
struct spread {
	double parts[EXPLAIN_INTERVALS], steps[EXPLAIN_INTERVALS + 1];
};

void explanation_free(struct explanation *e)
{
	activity_close(&e->activity);
	sleeps_free(&e->sleeps);
	critical_path_free(&e->path);
	serial_free(&e->serial);
	free(e->programs);
	free(e->repeats);
}

static void spread_stretch(const struct explanation *e, struct spread *spread, uint32_t place,
			   enum usage_part part, int64_t from_ns, int64_t to_ns)
{
	const struct activity *a = &e->activity;
	from_ns = MAX(from_ns, a->from_ns);
	to_ns = MIN(to_ns, a->to_ns);
	int64_t used_ns = from_ns < to_ns ? activity_used(a, place, part, from_ns, to_ns) : 0;
	if (used_ns <= 0)
		return;

	double scale = EXPLAIN_INTERVALS / (double)e->wall_ns,
	       rate = (double)used_ns / (double)(to_ns - from_ns);
	double from = (double)(from_ns - a->from_ns) * scale,
	       to = (double)(to_ns - a->from_ns) * scale;
	size_t first = MIN((size_t)from, EXPLAIN_INTERVALS - 1),
	       last = MIN((size_t)to, EXPLAIN_INTERVALS - 1);
	spread->steps[first] += first < last ? rate : 0;
	spread->steps[last] -= first < last ? rate : 0;
	spread->parts[first] -= rate * (from - (double)first);
	spread->parts[last] += rate * (to - (double)last);
}

static void spread_usage(const struct explanation *e, uint32_t place, enum usage_part part,
			 struct spread *spread)
{
	const struct tree_node *node = e->tree->nodes[place];
	int64_t since_ns = node->first_ns;
	for (size_t i = 0; node->details && i < node->details->sample_count; i++) {
		const struct tree_sample *sample = &node->details->samples[i];
		spread_stretch(e, spread, place, part, sample->since_ns, sample->time_ns);
		since_ns = sample->time_ns;
	}
	spread_stretch(e, spread, place, part, since_ns, activity_end_ns(&e->activity, place));
}

static void spread_settle(const struct spread *spread, double *ret)
{
	double rate = 0;
	for (size_t i = 0; i < EXPLAIN_INTERVALS; i++) {
		rate += spread->steps[i];
		ret[i] = MAX(rate + spread->parts[i], 0);
	}
}

static void count_unknowns(struct explanation *e, uint32_t place, int64_t cpu_ns)
{
	const struct tree_node *node = e->tree->nodes[place];
	bool has_clock = node_task_clock_ns(e->tree, node) >= 0;
	if (node->usage[USAGE_CPU] < 0)
		++*(has_clock ? &e->by_task_clock : cpu_ns >= 0 ? &e->by_sample : &e->without_cpu);
	e->without_status += node->fate == FATE_EXITED && node->exit_code < 0 && node->signal < 0;
	e->without_argv += !node->was_present && (!node->exec || !node->exec->has_argv);
	e->running += node->fate == FATE_RUNNING;
	e->unended += node_is_unended(node);
}

static void count_process(struct explanation *e, uint32_t place)
{
	const struct activity *a = &e->activity;
	const struct tree_node *node = e->tree->nodes[place];
	int64_t cpu_ns = activity_share(a, place, USAGE_CPU),
		runq_ns = activity_share(a, place, USAGE_RUNQ);
	int64_t own_ns = a->own_ns[place];

	/* Threads add up here, so that running is the CPU time. */
	struct spent spent =
		spent_of(MAX(own_ns, amount_add(MAX(cpu_ns, 0), MAX(runq_ns, 0))), cpu_ns, runq_ns);
	spent_add(&e->all, activity_doubt(a, place, a->from_ns,
					  MIN(activity_end_ns(a, place), a->to_ns), spent));
	if (node->fate == FATE_EXITED && !node->was_present &&
	    node_seen_ns(node) < EXPLAIN_BRIEF_NS) {
		e->brief++;
		e->brief_cpu_ns = amount_add(e->brief_cpu_ns, MAX(cpu_ns, 0));
	}
	count_unknowns(e, place, cpu_ns);
}

/* The count is of the command and its descendants, so it fits no other selection. */
static void use_workload_count(struct explanation *e)
{
	const struct tree *tree = e->tree;
	bool is_whole = tree->command == 0 && tree->nodes[0]->size == tree->seen_count &&
			tree->from_ns <= tree->first_ns && tree->to_ns >= tree->last_ns;
	e->by_workload = is_whole && tree->workload_cpu_ns >= 0 &&
			 (tree->misses_processes || e->without_cpu || e->by_sample);
	if (e->by_workload)
		e->cpu_ns = MAX(e->cpu_ns, tree->workload_cpu_ns);
}

int explanation_make(struct explanation *e, const struct tree *tree, struct kerf_err *err)
{
	e->tree = tree;
	TRY(activity_open(&e->activity, tree, err));
	e->wall_ns = e->activity.to_ns - e->activity.from_ns;
	struct spread used = { 0 }, wanted = { 0 };
	for (uint32_t place = 0; place < tree->count; place++) {
		count_process(e, place);
		spread_usage(e, place, USAGE_CPU, &used);
		spread_usage(e, place, USAGE_RUNQ, &wanted);
	}
	e->cpu_ns = e->without_cpu == tree->count ? -1 : e->all.cpu_ns;
	use_workload_count(e);
	spread_settle(&used, e->cpus_used);
	spread_settle(&wanted, e->cpus_wanted);

	TRY(explanation_find_programs(e, err));
	TRY(explanation_find_repeats(e, err));
	TRY(critical_path_find(&e->path, &e->activity, err));
	if (!tree->misses_children)
		TRY(serial_find(&e->serial, &e->activity, &e->path, err));
	TRY(explanation_share_path(e, err));
	explanation_conclude(e);
	return 0;
}
