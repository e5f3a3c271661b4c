/* What the processes and threads of a tree used: from exits, samples and counters. */
#include "analyze/model/tree_events.h"
#include "format/cleanup.h"

/* A sample that is this small a part of the time so far joins the one before it. */
#define SAMPLE_RESOLUTION 1024
static int no_memory(const struct tree *tree)
{
	return kerf_no_memory(tree->reading->replay->err);
}

struct tree_details *tree_details(struct tree *tree, struct tree_node *node)
{
	if (node->details)
		return node->details;
	struct tree_details *details = ARENA_NEW(&tree->arena, struct tree_details, 1);
	if (!details)
		return NULL;
	details->started_ns = TIME_UNKNOWN;
	details->sampled_rss_bytes = -1;
	details->next = TAKE(tree->details, details);
	return node->details = details;
}

static int64_t used_since(int64_t total, int64_t before)
{
	return total < 0 || before < 0 ? -1 : MAX(total - before, 0);
}

static void read_usage(const struct tree *tree, struct tree_node *node, const struct run *event)
{
	for (int i = 0; i < USAGE_MAX_RSS; i++)
		node->usage[i] = used_since(event_number(tree, event, i),
					    node->details ? node->details->before[i] : 0);
}

int tree_take_present(struct tree *tree, struct tree_node *node, const struct run *event)
{
	struct tree_details *details = tree_details(tree, node);
	if (!details)
		return no_memory(tree);
	struct kerf_value started = event_field(tree, event, FIELD_STARTED);
	details->started_ns = value_integer(&started, TIME_UNKNOWN);
	if (details->started_ns <= -KERF_MAX_TIME_NS || details->started_ns > KERF_MAX_TIME_NS)
		details->started_ns = TIME_UNKNOWN;

	/* All that was used by one that started during the recording was used during it. */
	for (int i = 0; i < USAGE_MAX_RSS; i++)
		details->before[i] =
			MAX(event_number(tree, event, i), details->started_ns >= 0 ? 0 : -1);
	if (details->started_ns >= 0 && !details->before[USAGE_CPU])
		node->first_ns = MIN(node->first_ns, details->started_ns);
	node->was_present = true;
	node->parent_unknown = event_number(tree, event, FIELD_PARENT_PID) < 0;
	return 0;
}

int tree_recall_process(struct tree *tree, struct tree_node *node, const struct process *process)
{
	struct tree_details *details = tree_details(tree, node);
	if (!details)
		return no_memory(tree);
	details->started_ns =
		process->start_ns > -KERF_MAX_TIME_NS ? process->start_ns : TIME_UNKNOWN;
	details->has_birth = replay_has_birth(tree->reading->replay, process);
	memset(details->before, details->has_birth ? 0 : 0xff, sizeof(details->before));
	node->was_present = node->is_recalled = true;
	return 0;
}

void tree_recall_sample(struct tree *tree, struct tree_node *node, const struct run *event)
{
	struct tree_details *details = node->details;
	if (node->first_ns != tree->reading->replay->now_ns)
		return;
	for (int i = 0; i < USAGE_MAX_RSS; i++)
		details->before[i] = event_number(tree, event, i);
	details->sampled_rss_bytes = event_number(tree, event, FIELD_RSS);
}

void tree_take_sweep(struct tree *tree, const struct run *event)
{
	struct tree_reading *reading = tree->reading;
	int64_t duration_ns = event_number(tree, event, FIELD_DURATION);
	if (event_number(tree, event, FIELD_PROCESSES) <= 0)
		return;
	reading->sweeps_ns[1] = TAKE(reading->sweeps_ns[0], run_time(event));
	reading->sweep_end_ns = run_time(event) + MIN(MAX(duration_ns, 0), KERF_MAX_TIME_NS - 1);
}

/* The sampler passes over a process that has not run, so what is new came after the last sweep. */
static int64_t growth_start_ns(const struct tree *tree, const struct tree_node *node,
			       const struct tree_sample *last, int64_t time_ns)
{
	const struct tree_reading *reading = tree->reading;
	int64_t earliest_ns = last ? last->time_ns : node->first_ns;
	int64_t swept_ns = reading->sweeps_ns[time_ns <= reading->sweep_end_ns];
	int64_t needed_ns = 0;
	for (int i = USAGE_CPU; i <= USAGE_RUNQ; i++) {
		int64_t grown_ns = used_since(node->usage[i], last ? last->usage[i] : 0);
		needed_ns += MIN(MAX(grown_ns, 0), KERF_MAX_TIME_NS / 4);
	}
	return MIN(MAX(earliest_ns, MIN(swept_ns, time_ns - needed_ns)), time_ns);
}

/* A new last sample, with the figures of the one before. NULL when memory ran out. */
static struct tree_sample *add_sample(struct tree_details *d)
{
	if (!ARRAY_RESERVE(d->samples, d->sample_capacity, d->sample_count + 1))
		return NULL;
	struct tree_sample *sample = &d->samples[d->sample_count];
	if (d->sample_count++)
		*sample = sample[-1];
	else
		memset(sample->usage, 0xff, sizeof(sample->usage));
	return sample;
}

static int keep_sample(struct tree *tree, struct tree_node *node, int64_t time_ns)
{
	struct tree_details *d = node->details;
	struct tree_sample *last = d->sample_count ? &d->samples[d->sample_count - 1] : NULL;
	time_ns = MAX(time_ns, last ? last->time_ns : node->first_ns);
	bool joins = last && (time_ns <= tree->from_ns || last->since_ns >= tree->to_ns ||
			      time_ns - last->since_ns <
				      (time_ns - MAX(tree->from_ns, 0)) / SAMPLE_RESOLUTION);
	if (!joins) {
		int64_t since_ns = growth_start_ns(tree, node, last, time_ns);
		if (!(last = add_sample(d)))
			return no_memory(tree);
		last->since_ns = since_ns;
	}
	last->time_ns = time_ns;
	for (int i = 0; i < USAGE_BASICS; i++)
		last->usage[i] = MAX(last->usage[i], node->usage[i]);
	return 0;
}

int tree_take_sample(struct tree *tree, struct tree_node *node, const struct run *event)
{
	struct tree_details *details = tree_details(tree, node);
	if (!details)
		return no_memory(tree);
	if (node->fate != FATE_RUNNING)
		return 0;
	read_usage(tree, node, event);
	details->sampled_rss_bytes =
		MAX(details->sampled_rss_bytes, event_number(tree, event, FIELD_RSS));
	return tree->keeps_samples ? keep_sample(tree, node, run_time(event)) : 0;
}

/* For one whose final figures are missing: a sweep that passed over it is as good as a sample. */
static int keep_sweep(struct tree *tree, struct tree_node *node, int64_t swept_ns)
{
	const struct tree_details *d = node->details;
	bool is_later = d && d->sample_count && swept_ns > d->samples[d->sample_count - 1].time_ns;
	return is_later ? keep_sample(tree, node, swept_ns) : 0;
}

int tree_take_exit(struct tree *tree, struct tree_node *node, const struct run *event)
{
	read_usage(tree, node, event);
	node->usage[USAGE_MAX_RSS] = event_number(tree, event, USAGE_MAX_RSS);
	node->exit_code = (int32_t)MIN(event_number(tree, event, FIELD_EXIT_CODE), INT32_MAX);
	node->signal = (int16_t)MIN(event_number(tree, event, FIELD_SIGNAL), INT16_MAX);
	if (node->usage[USAGE_CPU] < 0)
		return keep_sweep(tree, node, tree->reading->sweeps_ns[0]);
	bool is_sampled = node->details && node->details->sample_count;
	return is_sampled ? keep_sample(tree, node, run_time(event)) : 0;
}

int tree_settle_usage(struct tree *tree, struct tree_node *node)
{
	/* It may have been gone already at a sweep that came just before it was missed. */
	const int64_t *sweeps_ns = tree->reading->sweeps_ns;
	if (node_is_unended(node) && sweeps_ns[1] != TIME_UNKNOWN) {
		bool is_recent = node->last_ns - sweeps_ns[0] < (sweeps_ns[0] - sweeps_ns[1]) / 2;
		TRY(keep_sweep(tree, node, sweeps_ns[is_recent]));
	}

	/* One that was swept, and has no sample, has not run since the recorder met it. */
	if (!node->was_present || node->usage[USAGE_CPU] >= 0 || sweeps_ns[0] <= node->first_ns ||
	    tree->reading->is_selection)
		return 0;
	for (int i = 0; i < USAGE_MAX_RSS; i++)
		if (node->usage[i] < 0)
			node->usage[i] = node->details->before[i] < 0 ? -1 : 0;
	return 0;
}

void tree_estimate_cpu(struct tree *tree)
{
	for (size_t i = 0; i < tree->count; i++) {
		struct tree_node *node = tree->nodes[i];
		if (node->usage[USAGE_CPU] >= 0)
			continue;
		node->usage[USAGE_CPU] = node_task_clock_ns(tree, node);
		node->cpu_estimated = node->usage[USAGE_CPU] >= 0;
	}
}

static struct tree_thread *new_thread(struct tree *tree, struct tree_node *node, int32_t tid)
{
	struct tree_details *details = tree_details(tree, node);
	struct tree_thread *thread = ARENA_NEW(&tree->arena, struct tree_thread, 1);
	if (!details || !thread)
		return NULL;
	thread->tid = tid;
	thread->start_ns = thread->end_ns = TIME_UNKNOWN;
	memset(thread->usage, 0xff, sizeof(thread->usage));
	*(details->threads ? &details->last_thread->next : &details->threads) = thread;
	return details->last_thread = thread;
}

static int describe_thread(struct tree *tree, struct tree_thread *thread, const struct run *event)
{
	bool has_ended = event_plan(tree, event)->event == EVENT_THREAD_ENDED;
	for (int i = 0; i < USAGE_BASICS; i++)
		if (has_ended)
			thread->usage[i] =
				used_since(event_number(tree, event, i), thread->before[i]);
		else
			thread->before[i] = event_number(tree, event, i);
	if (has_ended)
		thread->end_ns = run_time(event);

	struct kerf_value comm = event_field(tree, event, FIELD_COMM);
	if (comm.kind != KERF_STRING)
		return 0;
	thread->comm = comm;
	return value_keep(&thread->comm, &tree->arena) ? 0 : no_memory(tree);
}

int tree_take_thread(struct tree *tree, struct tree_node *node, const struct run *event)
{
	struct slots *living = &tree->reading->threads;
	enum tree_event kind = event_plan(tree, event)->event;
	int64_t tid = kind == EVENT_FORK ? event_number(tree, event, FIELD_CHILD_TID)
					 : run_origin(event)->tid;
	if (tid < 0 || tid > INT32_MAX ||
	    (kind == EVENT_FORK && event_number(tree, event, FIELD_CHILD_PID) != node->pid))
		return 0;

	uint64_t hash = hash_word(0, (uint64_t)node->id << 32 | (uint64_t)tid);
	const struct slot *slot = slots_find(living, hash);
	struct tree_thread *thread = slot && kind == EVENT_THREAD_ENDED ? slot->item : NULL;
	if (slot)
		slots_vacate(living, slot);
	if (!thread && !(thread = new_thread(tree, node, (int32_t)tid)))
		return no_memory(tree);
	if (kind != EVENT_THREAD_ENDED && !slots_add(living, hash, thread))
		return no_memory(tree);
	if (kind != EVENT_FORK)
		return describe_thread(tree, thread, event);
	thread->start_ns = run_time(event);
	return 0;
}
