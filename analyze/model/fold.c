#include "analyze/model/fold.h"

#include "format/cleanup.h"

/* Shares of the whole tree's time, CPU time or processes. */
#define LARGE_SHARE 0.1
#define SLIGHT_SHARE 0.01
/* So many siblings of one program may stand apart from the rest. */
#define MOST_APART 4
/* In a tree with no more failures than this, each has its own row. */
#define FEW_FAILURES 10
/* The rows under one parent, but for those that lead to failures and the mixed one. */
#define MOST_SIBLINGS 20

/* A row that is still to come. Its members are a stretch of the walk's. */
struct batch {
	uint32_t start, count, depth;
	bool is_mixed, is_slight, is_last, has_cause;
	union {
		double weight;
		int64_t rank;
	};
};

struct walk {
	const struct fold *fold;
	const struct tree *tree;
	bool folds;
	size_t depth;
	struct sum *totals, whole;
	float *weights; /* by place */
	uint32_t *members, *spare, member_count;
	struct batch *stack;
	size_t stack_count, stack_capacity;
};

static void walk_free(struct walk *w)
{
	free(w->totals);
	free(w->weights);
	free(w->members);
	free(w->spare);
	free(w->stack);
}

static struct fold_row describe(const struct walk *w, const struct batch *batch)
{
	struct fold_row row = { .members = w->members + batch->start,
				.crowd = CROWD_EMPTY,
				.total = SUM_EMPTY,
				.depth = batch->depth,
				.is_mixed = batch->is_mixed,
				.is_last = batch->is_last };
	for (uint32_t i = 0; i < batch->count; i++) {
		const struct tree_node *node = w->tree->nodes[row.members[i]];
		crowd_add(&row.crowd, node);
		sum_add(&row.total, &w->totals[row.members[i]]);
		row.below += node->size - 1;
	}
	row.is_closed = row.below && (batch->is_mixed || batch->is_slight || row.depth >= w->depth);
	return row;
}

int64_t fold_rank(const struct tree *tree, struct fold_order order, const struct fold_row *row)
{
	switch (order.key) {
	case FOLD_BY_PID:
		return tree->nodes[row->members[0]]->pid;
	case FOLD_BY_ELAPSED:
		return -row->crowd.seen_ns;
	case FOLD_BY_PROCESSES:
		return -((int64_t)row->crowd.count + row->below);
	case FOLD_BY_FAILED:
		return -(int64_t)row->total.failed;
	case FOLD_BY_OWN:
		return -row->crowd.own.usage[order.part];
	case FOLD_BY_TOTAL:
		return -row->total.usage[order.part];
	default:
		return row->crowd.first_ns;
	}
}

static double share(int64_t part, int64_t whole)
{
	return part > 0 && whole > 0 ? (double)part / (double)whole : 0;
}

/* How much of the tree a process and its descendants are. Merely to be there is no weight. */
static double weigh(const struct walk *w, uint32_t place)
{
	const struct tree_node *node = w->tree->nodes[place];
	const struct fold_order *order = &w->fold->order;
	bool idles = node->was_present && node->fate != FATE_EXITED;
	double weight = share(w->totals[place].usage[USAGE_CPU], w->whole.usage[USAGE_CPU]);
	weight = MAX(weight, share(node->size, (int64_t)w->tree->count));
	if (!idles)
		weight = MAX(weight,
			     share(node_seen_ns(node), w->tree->last_ns - w->tree->first_ns));
	if (order->key >= FOLD_BY_OWN)
		weight = MAX(weight, share(w->totals[place].usage[order->part],
					   w->whole.usage[order->part]));
	return weight;
}

/* Most failures in a large tree are probes. One whose ancestors all failed may be a cause. */
static bool leads_to_cause(const struct walk *w, uint32_t place)
{
	const struct tree_node *node = w->tree->nodes[place];
	if (w->whole.failed <= FEW_FAILURES)
		return w->totals[place].failed;
	for (unsigned steps = 0; node_failed(node) && steps < FOLD_USUAL_DEPTH; steps++) {
		if (node->above == TREE_NONE || node->is_command)
			return true;
		node = w->tree->nodes[node->above];
	}
	return node_failed(node);
}

static bool push(struct walk *w, uint32_t start, uint32_t count, bool has_cause)
{
	if (!ARRAY_RESERVE(w->stack, w->stack_capacity, w->stack_count + 1))
		return false;
	struct batch *batch = &w->stack[w->stack_count++];
	*batch = (struct batch){ .start = start, .count = count, .has_cause = has_cause };
	for (uint32_t i = 0; w->folds && i < count; i++)
		batch->weight += w->weights[w->members[start + i]];
	return true;
}

/* Makes rows of siblings of one program: one for most, and one for each that stands out. */
static bool push_like(struct walk *w, uint32_t start, uint32_t end)
{
	uint32_t *members = w->members, large = 0, causes = 0, rest = end;
	for (uint32_t i = start; i < end; i++)
		large += w->weights[members[i]] >= LARGE_SHARE;

	/* The last failure is the likeliest cause. */
	for (uint32_t i = end; i-- > start;) {
		bool is_cause =
			causes < (w->whole.failed <= FEW_FAILURES ? FEW_FAILURES : MOST_APART) &&
			leads_to_cause(w, members[i]);
		if (!is_cause && (large > MOST_APART || w->weights[members[i]] < LARGE_SHARE))
			continue;
		uint32_t apart = members[i];
		memmove(&members[i], &members[i + 1], (--rest - i) * sizeof(*members));
		members[rest] = apart;
		causes += is_cause;
		if (!push(w, rest, 1, is_cause))
			return false;
	}
	return rest == start || push(w, start, rest - start, false);
}

static int compare_names(const void *a, const void *b, void *context)
{
	const uint32_t *names = context;
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
	return COMPARE(names[x], names[y]) ?: COMPARE(x, y);
}

static int compare_weights(const void *a, const void *b)
{
	const struct batch *x = a, *y = b;
	return COMPARE(y->has_cause, x->has_cause) ?: COMPARE(y->weight, x->weight) ?: COMPARE(x->start, y->start);
}

/* Joins the slight rows among those from base on, whose members start at start. */
static void join_slight(struct walk *w, size_t base, uint32_t start)
{
	struct batch *batches = w->stack + base;
	size_t count = w->stack_count - base, kept = 0, plain = 0;
	qsort(batches, count, sizeof(*batches), compare_weights);
	while (kept < count && (batches[kept].has_cause ||
				(batches[kept].weight >= SLIGHT_SHARE && plain++ < MOST_SIBLINGS)))
		kept++;
	if (count - kept == 1)
		batches[kept].is_slight = true;
	if (count - kept <= 1)
		return;

	uint32_t moved = 0;
	for (struct batch *batch = batches; batch < batches + count; batch++) {
		memcpy(w->spare + moved, w->members + batch->start,
		       batch->count * sizeof(uint32_t));
		batch->start = start + moved;
		moved += batch->count;
	}
	memcpy(w->members + start, w->spare, moved * sizeof(uint32_t));
	batches[kept].count = start + moved - batches[kept].start;
	batches[kept].is_mixed = true;
	w->stack_count = base + kept + 1;
}

static bool push_folded(struct walk *w, uint32_t start)
{
	uint32_t *names = w->spare;
	size_t base = w->stack_count;
	for (uint32_t i = start; i < w->member_count; i++)
		names[w->members[i]] = node_name(w->tree->nodes[w->members[i]]);
	qsort_r(w->members + start, w->member_count - start, sizeof(uint32_t), compare_names,
		names);
	for (uint32_t from = start, end; from < w->member_count; from = end) {
		uint32_t name = names[w->members[from]];
		for (end = from + 1; end < w->member_count && names[w->members[end]] == name;)
			end++;
		if (!push_like(w, from, end))
			return false;
	}
	join_slight(w, base, start);
	return true;
}

/* Backwards, for a stack. */
static int compare_rows(const void *a, const void *b, void *context)
{
	const struct walk *w = context;
	const struct batch *x = b, *y = a;
	const struct tree_node *one = w->tree->nodes[w->members[x->start]],
			       *other = w->tree->nodes[w->members[y->start]];
	int order = COMPARE(x->is_mixed, y->is_mixed);
	if (!order && w->fold->order.key == FOLD_BY_COMM) {
		struct kerf_value first = exec_part(one->exec, IMAGE_COMM),
				  second = exec_part(other->exec, IMAGE_COMM);
		order = value_compare(&first, &second);
	}
	return order ?: COMPARE(x->rank, y->rank) ?: COMPARE(one->id, other->id);
}

/* Stacks the rows of all the children of some processes. */
static bool open_rows(struct walk *w, const uint32_t *parents, uint32_t count, uint32_t depth)
{
	uint32_t start = w->member_count;
	size_t base = w->stack_count;
	for (uint32_t i = 0; i < count; i++)
		TREE_FOR_CHILDREN (child, w->tree, parents[i])
			w->members[w->member_count++] = child;
	if (start == w->member_count)
		return true;
	for (uint32_t i = start; !w->folds && i < w->member_count; i++)
		if (!push(w, i, 1, false))
			return false;
	if (w->folds && !push_folded(w, start))
		return false;

	size_t rows = w->stack_count - base;
	for (struct batch *batch = w->stack + base; batch < w->stack + w->stack_count; batch++) {
		batch->depth = depth;
		if (rows > 1) {
			struct fold_row row = describe(w, batch);
			batch->rank = fold_rank(w->tree, w->fold->order, &row);
		}
	}
	qsort_r(w->stack + base, rows, sizeof(*w->stack), compare_rows, w);
	w->stack[base].is_last = true;
	return true;
}

int fold_walk(const struct fold *fold, struct kerf_err *err)
{
	const struct tree *tree = fold->tree;
	AUTO(walk_free)
	struct walk w = { .fold = fold,
			  .tree = tree,
			  .folds = fold->folds && tree->count > FOLD_SMALL_TREE,
			  .totals = sums_of_subtrees(tree),
			  .whole = SUM_EMPTY,
			  .weights = calloc(tree->count + 1, sizeof(float)),
			  .members = calloc(tree->count + 1, sizeof(uint32_t)),
			  .spare = calloc(tree->count + 1, sizeof(uint32_t)) };
	w.depth = w.folds && fold->depth == SIZE_MAX ? FOLD_USUAL_DEPTH : fold->depth;
	if (!w.totals || !w.weights || !w.members || !w.spare)
		return kerf_no_memory(err);
	TREE_FOR_CHILDREN (root, tree, TREE_NONE)
		sum_add(&w.whole, &w.totals[root]);
	for (uint32_t place = 0; w.folds && place < tree->count; place++)
		w.weights[place] = (float)weigh(&w, place);

	if (!open_rows(&w, &(uint32_t){ TREE_NONE }, 1, 0))
		return kerf_no_memory(err);
	while (w.stack_count) {
		struct fold_row row = describe(&w, &w.stack[--w.stack_count]);
		TRY(fold->take(fold->context, &row));
		if (!row.is_closed && !open_rows(&w, row.members, row.crowd.count, row.depth + 1))
			return kerf_no_memory(err);
	}
	return 0;
}
