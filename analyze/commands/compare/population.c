/* Reading one run's processes. */
#include "analyze/commands/compare/population.h"

#include "analyze/commands/census.h"
#include "analyze/model/blur.h"
#include "analyze/view/process_text.h"

#define LABEL_COLUMNS 48

struct counting {
	struct census census; /* first, so that its callback finds the rest */
	struct contest *contest;
	struct population *population;
	size_t run;
	bool is_grouped, is_lossy;
	int result;
	size_t figure_count;
};

struct sorted {
	uint32_t name;
	const struct tree_node *node;
};

void population_free(struct population *p)
{
	if (!p)
		return;
	lexicon_free(&p->names);
	book_free(&p->book);
	matching_free(&p->matching);
	slots_free(&p->labels);
	arena_free(&p->arena);
	free(p->shares);
	free(p->individuals);
	free(p->places);
	free(p);
}

bool population_has_metric(const struct contest *c, const char *name)
{
	const struct book_entry *entry = book_find(&c->population->book, name);
	return metric_named(name) < METRICS || (entry && !strcmp(entry->name, name));
}

static int no_memory(const struct counting *t)
{
	return kerf_no_memory(&t->census.call->err);
}

/* -1 for unknown. */
static int64_t recorded(const struct counting *t, const struct tree_node *node, size_t figure)
{
	static const enum usage_part parts[METRICS] = {
		[METRIC_CPU] = USAGE_CPU,   [METRIC_MAX_RSS] = USAGE_MAX_RSS,
		[METRIC_READ] = USAGE_READ, [METRIC_WRITE] = USAGE_WRITE,
		[METRIC_RUNQ] = USAGE_RUNQ,
	};
	const struct tree *tree = &t->census.tree;
	if (figure == METRIC_WALL)
		return MAX(MIN(node->last_ns, tree->to_ns) - MAX(node->first_ns, tree->from_ns), 0);
	if (figure == METRIC_PROCESSES)
		return 1;
	if (figure == METRIC_MAX_RSS && node->fate != FATE_EXITED)
		return node_memory_bytes(node);
	return node->usage[parts[figure]];
}

/* One that has not ended, or that a loss has touched, need not spoil a sum: that is said apart. */
static bool may_lack(const struct counting *t, const struct tree_node *node)
{
	return t->is_lossy || node->fate != FATE_EXITED;
}

/* The processes are in the order of their starts. */
static double figure_of(const struct counting *t, const struct sorted *first,
			const struct sorted *end, size_t figure)
{
	double sum = NAN;
	int64_t covered_ns = INT64_MIN;
	for (const struct sorted *at = first; at < end; at++) {
		int64_t amount = recorded(t, at->node, figure);
		if (amount < 0 && !may_lack(t, at->node))
			return NAN;
		if (figure == METRIC_WALL) {
			int64_t from_ns = MAX(at->node->first_ns, t->census.tree.from_ns),
				to_ns = from_ns + amount;
			amount = MAX(to_ns - MAX(from_ns, covered_ns), 0);
			covered_ns = MAX(covered_ns, to_ns);
		}
		if (amount >= 0)
			sum = figure_join(figure, isnan(sum) ? 0 : sum, (double)amount);
	}
	return sum;
}

/* Only where they are unknown so far. */
static void take_sums(const struct counting *t, const struct counter_sum *sums, double *figures)
{
	struct population *p = t->population;
	for (size_t i = 0; i < p->book.count; i++) {
		struct book_figure figure = book_figure(&p->book, &p->book.entries[i], sums);
		p->has_estimates |= figure.is_read && figure.is_estimate;
		if (isnan(figures[METRICS + i]))
			figures[METRICS + i] = (double)figure.amount;
	}
}

static void count_up(const struct counting *t, const struct sorted *first, const struct sorted *end,
		     double *figures)
{
	const struct counter_book *book = &t->population->book;
	struct counter_sum sums[BOOK_MAX_COUNTERS], sure[BOOK_MAX_COUNTERS];
	uint32_t sure_count = 0;
	memset(sums, 0, book->counter_count * sizeof(*sums));
	memset(sure, 0, book->counter_count * sizeof(*sure));
	for (const struct sorted *at = first; at < end; at++) {
		book_sum_node(book, at->node, sums);
		if (!may_lack(t, at->node) && !at->node->was_present) {
			book_sum_node(book, at->node, sure);
			sure_count++;
		}
	}
	for (size_t i = 0; i < book->counter_count; i++)
		sums[i].known = sure[i].known == sure_count ? sums[i].known : 0;
	take_sums(t, sums, figures);
}

static struct share *add_share(struct counting *t, enum row_kind kind, uint32_t name,
			       const struct sorted *first, const struct sorted *end)
{
	struct population *p = t->population;
	double *figures = ARENA_ARRAY(&p->arena, double, t->figure_count);
	if (!name || !figures || !ARRAY_RESERVE(p->shares, p->share_capacity, p->share_count + 1))
		return NULL;
	for (size_t i = 0; i < t->figure_count; i++)
		figures[i] = i < METRICS ? figure_of(t, first, end, i) : NAN;
	count_up(t, first, end, figures);
	p->shares[p->share_count] =
		(struct share){ kind, (uint32_t)t->run, name, NULL, figures, t->figure_count };
	return &p->shares[p->share_count++];
}

/* Without an engine, only the time is known of the whole. Counters may have counted it as one. */
static int add_whole(struct counting *t, const struct sorted *all)
{
	const struct tree *tree = &t->census.tree;
	struct share *share = add_share(
		t, OF_RUN, lexicon_number(&t->population->names, WHOLE_RUN, strlen(WHOLE_RUN)), all,
		all + tree->count);
	if (!share)
		return no_memory(t);
	for (size_t i = METRIC_CPU; tree->misses_processes && i < t->figure_count; i++)
		share->figures[i] = NAN;
	if (tree->count != tree->seen_count)
		return 0;
	struct counter_sum sums[BOOK_MAX_COUNTERS] = { 0 };
	book_sum_workload(&t->population->book, sums);
	book_sum_cpus(&t->population->book, sums);
	take_sums(t, sums, share->figures);
	if (isnan(share->figures[METRIC_CPU]) && tree->workload_cpu_ns >= 0)
		share->figures[METRIC_CPU] = (double)tree->workload_cpu_ns;
	return 0;
}

static int add_group(struct counting *t, const struct sorted *first, const struct sorted *end)
{
	AUTO(buffer_free) struct buffer scope = { 0 };
	struct kerf_value *keys;
	int is_known =
		contest_name_group(t->contest, t->census.call, first->node->group, &scope, &keys);
	if (is_known <= 0)
		return is_known;
	struct share *share =
		add_share(t, OF_GROUP, lexicon_number(&t->population->names, scope.data, scope.len),
			  first, end);
	if (!share)
		return no_memory(t);
	share->keys = keys;
	return 0;
}

static int compare_sorted(const void *a, const void *b)
{
	const struct sorted *x = a, *y = b;
	return COMPARE(x->name, y->name) ?: COMPARE(x->node->first_ns, y->node->first_ns);
}

static int add_shares(struct counting *t, struct sorted *sorted)
{
	const struct sorted *end = sorted + t->census.tree.count;
	qsort(sorted, t->census.tree.count, sizeof(*sorted), compare_sorted);
	for (const struct sorted *first = sorted, *at = first; first < end; first = at) {
		while (at < end && at->name == first->name)
			at++;
		if (t->is_grouped)
			TRY(add_group(t, first, at));
		else if (!first->name)
			TRY(add_whole(t, first));
		else if (!add_share(t, OF_PROGRAM, first->name, first, at))
			return no_memory(t);
	}
	return 0;
}

/* 0 when memory ran out. */
static uint32_t name_of(struct counting *t, const struct tree_node *node)
{
	AUTO(buffer_free) struct buffer safe = { 0 }, name = { 0 };
	process_put_name(&safe, node->exec, SIZE_MAX);
	blur_text(&name, safe.data, safe.len);
	return safe.failed || name.failed
		       ? 0
		       : lexicon_number(&t->population->names, name.data, name.len);
}

/* The same. */
static uint32_t label_of(struct counting *t, const struct tree_node *node,
			 const struct matched *process, uint32_t name)
{
	struct population *p = t->population;
	uint64_t hash = hash_word(node->has_executed, (uint64_t)name << 32 | process->line);
	const struct slot *known = slots_find(&p->labels, hash);
	if (known)
		return (uint32_t)known->number;

	AUTO(buffer_free) struct buffer safe = { 0 }, text = { 0 };
	if (node->has_executed)
		process_put_brief(&safe, &t->census.tree, node->exec, LABEL_COLUMNS);
	else
		process_put_execs(&safe, &t->census.tree, node, LABEL_COLUMNS);
	blur_text(&text, safe.data, safe.len);
	uint32_t label =
		safe.failed || text.failed ? 0 : lexicon_number(&p->names, text.data, text.len);
	return label && slots_add_number(&p->labels, hash, label) ? label : 0;
}

static double own_wall(const struct tree *tree, uint32_t place)
{
	const struct tree_node *node = tree->nodes[place];
	return (double)tree_childless_ns(tree, place, MAX(node->first_ns, tree->from_ns),
					 MIN(node->last_ns, tree->to_ns));
}

static int add_individual(struct counting *t, uint32_t place, uint32_t name)
{
	struct population *p = t->population;
	const struct tree *tree = &t->census.tree;
	const struct tree_node *node = tree->nodes[place];
	struct matched process = {
		.run = (uint32_t)t->run,
		.size = node->size,
		.program = node->is_command ? MATCHING_COMMAND : name,
		.line = matching_line(&p->matching, node->has_executed ? tree_argv(tree, node->exec)
								       : VALUE_ABSENT)
	};
	struct individual one = { .own_wall = own_wall(tree, place),
				  .start = (float)(node->first_ns - tree->first_ns),
				  .label = label_of(t, node, &process, name),
				  .name = name };
	for (size_t i = 0; i < METRICS; i++) {
		int64_t amount = recorded(t, node, i);
		one.figures[i] = amount >= 0 ? (double)amount : may_lack(t, node) ? 0 : NAN;
	}
	TRY(matching_add(&p->matching, process, &t->census.call->err));
	if (!process.line || !one.label ||
	    !ARRAY_RESERVE(p->individuals, p->individual_capacity, p->matching.count))
		return no_memory(t);
	p->individuals[p->matching.count - 1] = one;
	return 0;
}

static int add_processes(struct counting *t)
{
	const struct tree *tree = &t->census.tree;
	AUTO_FREE struct sorted *sorted = calloc(tree->count, sizeof(*sorted));
	AUTO_FREE uint32_t *names = calloc(tree->name_count, sizeof(*names));
	if (!sorted || !names)
		return no_memory(t);
	for (size_t i = 0; i < tree->count; i++)
		sorted[i] = (struct sorted){ t->is_grouped ? tree->nodes[i]->group : 0,
					     tree->nodes[i] };
	TRY(add_shares(t, sorted));
	if (t->is_grouped || !t->contest->paths[NEW])
		return 0;

	for (uint32_t i = 0; i < tree->count; i++) {
		uint32_t *name = &names[node_name(tree->nodes[i])];
		if (!*name && !(*name = name_of(t, tree->nodes[i])))
			return no_memory(t);
		sorted[i] = (struct sorted){ *name, tree->nodes[i] };
		TRY(add_individual(t, i, *name));
	}
	return add_shares(t, sorted);
}

static void count_losses(struct counting *t)
{
	const struct tree *tree = &t->census.tree;
	struct lost lost = tree->lost, of_counters = { 0 };
	for (size_t i = 0; i < tree->count; i++)
		lost.more |=
			node_is_unended(tree->nodes[i]) && !tree->misses_processes && !lost.count;
	losses_sum(&t->census.trace->losses, &(struct sources){ { "counters" }, 1, false },
		   KERF_UNKNOWN, INT64_MIN, tree->to_ns, &of_counters);
	t->is_lossy = lost_any(lost) || lost_any(of_counters) || t->census.call->input.damaged;
	if (t->is_grouped)
		return;
	lost_join(&t->population->lost, lost);
	lost_join(&t->population->counters_lost, of_counters);
	for (size_t i = 0; i < tree->count; i++)
		t->population->cpu_is_counted |=
			tree->nodes[i]->cpu_estimated || tree->nodes[i]->usage[USAGE_CPU] < 0;
}

static int take(struct census *census)
{
	struct counting *t = (struct counting *)census;
	struct contest *c = t->contest;
	tree_estimate_cpu(&census->tree);
	count_losses(t);
	c->names_are_known |= t->is_grouped || !c->call->query.grouping.key_count;
	c->entries[t->run].has_processes = census->tree.seen_count;
	if (!t->is_grouped)
		conditions_take_tree(c, t->run, &census->tree);
	TRY(t->result = book_add_tree(&t->population->book, &census->tree, &census->call->err));
	t->figure_count = METRICS + t->population->book.count;
	return t->result = census->tree.count ? add_processes(t) : 0;
}

int population_read(struct contest *c, size_t run)
{
	if (!c->population && !(c->population = calloc(1, sizeof(*c->population))))
		return kerf_no_memory(&c->call->err);
	c->population->matching.base_runs = c->comparison.runs[BASE];

	for (int pass = 0; pass <= !!c->call->query.grouping.key_count; pass++) {
		struct call part;
		struct counting t = { { .call = &part, .takes_empty = true, .take = take },
				      c,
				      c->population,
				      run,
				      .is_grouped = pass };
		int r = contest_open_part(c, run, NULL, pass, &part) ?: census_run(&t.census);

		/* The selection may be meant for spans, or for a program that only another run has.
		 */
		if ((r == -EINVAL || r == -ENOENT) && !t.result) {
			c->why_no_process = part.err;
			if (!t.census.trace && !*c->why_no_names.message)
				c->why_no_names = part.err;
			r = 0;
		}
		TRY(contest_close_part(c, run, &part, r));
	}
	return 0;
}
