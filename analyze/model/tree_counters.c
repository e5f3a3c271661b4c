/* The counts of a tree's processes, of its whole workload, and of the CPUs. */
#include "analyze/model/tree_events.h"
#include "format/cleanup.h"
#include "format/text.h"

#define TASK_CLOCK "task-clock"

static int no_memory(const struct tree *tree)
{
	return kerf_no_memory(tree->reading->replay->err);
}

/* The place of a counter; TREE_MAX_COUNTERS if there are too many. */
static int find_counter(struct tree *tree, struct kerf_value name, const struct counter_read *read)
{
	size_t place = 0;
	while (place < tree->counter_count && (tree->counters[place].name.size != name.size ||
					       value_compare(&tree->counters[place].name, &name)))
		place++;
	if (place < tree->counter_count || place == TREE_MAX_COUNTERS)
		return (int)place;

	AUTO(buffer_free) struct buffer safe = { 0 };
	struct tree_counter *counter = &tree->counters[place];
	text_escape(&safe, name.text, name.size, "");
	*counter = (struct tree_counter){ name, arena_text(&tree->arena, safe.data, safe.len),
					  .scale = read->scale };
	if (safe.failed || !counter->text || !value_keep(&counter->name, &tree->arena) ||
	    !counter_keep_unit(read, counter->text, &tree->arena, &counter->unit))
		return no_memory(tree);
	if (value_is_text(&name, TASK_CLOCK))
		tree->task_clock = (int)place;
	return (int)tree->counter_count++;
}

static struct tree_count *count_of_node(struct tree *tree, struct tree_node *node, int place)
{
	if (place < node->counter_count)
		return &node->counts[place];
	struct tree_count *counts = bulk_take(&tree->memory, tree->counter_count * sizeof(*counts));
	if (!counts)
		return NULL;
	memset(counts, 0, tree->counter_count * sizeof(*counts));
	if (node->counts)
		memcpy(counts, node->counts, node->counter_count * sizeof(*counts));
	node->counts = counts;
	node->counter_count = (uint8_t)tree->counter_count;
	return &counts[place];
}

static struct tree_count *count_of_cpu(struct tree *tree, int32_t cpu, int place)
{
	uint64_t hash = hash_word(0, (uint32_t)cpu);
	const struct slot *slot = slots_find(&tree->cpu_counts, hash);
	struct tree_count *counts =
		slot ? slot->item : ARENA_NEW(&tree->arena, struct tree_count, TREE_MAX_COUNTERS);
	return counts && (slot || slots_add(&tree->cpu_counts, hash, counts)) ? &counts[place]
									      : NULL;
}

static uint64_t count_key(const struct tree_node *node, const struct run *event,
			  struct kerf_value name)
{
	return value_hash(
		hash_word(node ? node->id : 0, node ? 0 : (uint32_t)run_origin(event)->cpu), &name);
}

int tree_recall_counter(struct tree *tree, struct tree_node *node, const struct run *event)
{
	const struct counter_plan *plan = &event_plan(tree, event)->counter;
	uint64_t key = count_key(node, event, counter_name_of(plan, event));
	struct slots *before = &tree->reading->counts_before;
	if (slots_find(before, key) || !(node || replay_is_part(tree->reading->replay)))
		return 0;
	struct counter_read *read = ARENA_NEW(&tree->arena, struct counter_read, 1);
	if (!read || !slots_add(before, key, read))
		return no_memory(tree);
	*read = counter_read_of(plan, event);
	return 0;
}

/* Leaves what has been counted since a part began, which is unknown without a read from before. */
static void subtract_before(const struct tree *tree, const struct tree_node *node,
			    const struct run *event, struct kerf_value name,
			    struct counter_read *read)
{
	if (node ? !node->is_recalled : !replay_is_part(tree->reading->replay))
		return;
	const struct slot *slot =
		slots_find(&tree->reading->counts_before, count_key(node, event, name));
	const struct counter_read *before = slot ? slot->item : NULL;
	if (!before && node && node->details->has_birth)
		return;
	read->value = before && before->value >= 0 ? MAX(read->value - before->value, -1) : -1;
	read->enabled_ns -= before ? before->enabled_ns : 0;
	read->running_ns -= before ? before->running_ns : 0;
}

int tree_take_counter(struct tree *tree, struct tree_node *node, const struct run *event)
{
	const struct counter_plan *plan = &event_plan(tree, event)->counter;
	struct kerf_value name = counter_name_of(plan, event);
	struct counter_read read = counter_read_of(plan, event);
	int place = name.kind ? find_counter(tree, name, &read) : TREE_MAX_COUNTERS;
	if (place < 0 || place == TREE_MAX_COUNTERS)
		return MIN(place, 0);

	subtract_before(tree, node, event, name, &read);
	int32_t cpu = run_origin(event)->cpu;
	struct tree_count *c = node	  ? count_of_node(tree, node, place)
			       : cpu >= 0 ? count_of_cpu(tree, cpu, place)
					  : &tree->workload_counts[place];
	if (!c)
		return no_memory(tree);
	*c = (struct tree_count){ read.value, .is_read = true, .user_only = read.is_user_only };
	if (read.value >= 0 && read.running_ns < read.enabled_ns) {
		bool is_estimate;
		long double count =
			counter_between(&(struct counter_read){ 0 }, &read, &is_estimate);
		c->count = count < 0x1p63L ? (int64_t)count : INT64_MAX;
		c->estimated = is_estimate;
	}
	if (!node && cpu < 0 && place == tree->task_clock)
		tree->workload_cpu_ns = c->count;
	return 0;
}
