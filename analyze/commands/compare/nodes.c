/* The rows of matched processes: each one's own figures, and under --tree those of its branch. */
#include "analyze/commands/compare/population.h"

/* For each metric, only so many of the largest processes are looked at one by one. */
#define MOST_PROCESS_ROWS 8192

struct sized {
	double size;
	uint32_t node;
};

static const struct individual *last_member(const struct population *p, uint32_t node)
{
	const struct node *n = &p->matching.nodes[node];
	return &p->individuals[p->matching.members[n->first + n->count - 1]];
}

const char *node_program(const struct population *p, uint32_t node)
{
	return p->names.texts[last_member(p, node)->name].text;
}

static const char *node_label(const struct population *p, uint32_t node)
{
	return p->names.texts[last_member(p, node)->label].text;
}

static void find_places(struct contest *c)
{
	struct population *p = c->population;
	const struct matching *m = &p->matching;
	for (size_t node = 1; node < m->node_count; node++) {
		struct place_in_tree *place = &p->places[node];
		const uint32_t *members = m->members + m->nodes[node].first;
		for (size_t i = 0, count = m->nodes[node].count; i < count; i++) {
			uint32_t run = m->processes[members[i]].run;
			place->present[comparison_side(&c->comparison, run)] +=
				!i || run != m->processes[members[i - 1]].run;
			place->start += p->individuals[members[i]].start / (float)count;
		}
	}
}

/* amounts is for each process. */
static int put_node(struct contest *c, struct row like, enum metric metric, uint32_t node,
		    const double *amounts, struct row **ret)
{
	const struct population *p = c->population;
	const struct matching *m = &p->matching;
	const uint32_t *member = m->members + m->nodes[node].first,
		       *end = member + m->nodes[node].count;
	like.node = node;
	like.scope = node_label(p, node);
	while (member < end) {
		uint32_t run = m->processes[*member].run;
		double sum = 0;
		for (; member < end && m->processes[*member].run == run; member++)
			sum = figure_join(metric, sum, amounts[*member]);
		TRY(contest_put(c, &like, run, sum, ret));
	}
	return 0;
}

static int compare_sizes(const void *a, const void *b)
{
	const struct sized *x = a, *y = b;
	return COMPARE(y->size, x->size) ?: COMPARE(x->node, y->node);
}

/* Which are chosen does not depend on the side of any run, so it bends no test. */
static int put_largest(struct contest *c, enum metric metric, const double *amounts)
{
	const struct population *p = c->population;
	const struct matching *m = &p->matching;
	AUTO_FREE struct sized *sizes = calloc(m->node_count, sizeof(*sizes));
	struct row like = population_row(p, OF_PROCESS, metric), *row;
	if (!sizes)
		return kerf_no_memory(&c->call->err);
	like.metric = metric == METRIC_WALL ? OWN_WALL : like.metric;
	for (uint32_t node = 0; node < m->node_count; node++) {
		sizes[node].node = node;
		for (size_t i = 0; i < m->nodes[node].count; i++)
			sizes[node].size += fmax(amounts[m->members[m->nodes[node].first + i]], 0);
	}
	qsort(sizes, m->node_count, sizeof(*sizes), compare_sizes);
	for (size_t i = 0; i < MIN(m->node_count, MOST_PROCESS_ROWS) && sizes[i].size > 0; i++)
		TRY(put_node(c, like, metric, sizes[i].node, amounts, &row));
	return 0;
}

/* A branch's wall is its first process's life. */
static int put_branches(struct contest *c, enum metric metric, double *amounts)
{
	struct population *p = c->population;
	const struct matching *m = &p->matching;
	for (size_t i = m->count; i--;) {
		amounts[i] = p->individuals[i].figures[metric];
		for (size_t child = i + 1;
		     metric != METRIC_WALL && child < i + m->processes[i].size;
		     child += m->processes[child].size)
			amounts[i] = figure_join(metric, amounts[i], amounts[child]);
	}
	for (uint32_t node = 1; node < m->node_count; node++)
		TRY(put_node(c, population_row(p, OF_BRANCH, metric), metric, node, amounts,
			     &p->places[node].branch));
	return 0;
}

static enum metric tree_metric(const struct contest *c)
{
	const struct population *p = c->population;
	if (c->request->tree_metric < METRICS)
		return c->request->tree_metric;
	for (size_t i = 0; i < p->matching.count; i++)
		if (isnan(p->individuals[i].figures[METRIC_CPU]))
			return METRIC_WALL;
	return METRIC_CPU;
}

int nodes_make_rows(struct contest *c)
{
	struct population *p = c->population;
	TRY(matching_run(&p->matching, &c->call->err));
	AUTO_FREE double *amounts = calloc(p->matching.count, sizeof(*amounts));
	if (!amounts || !(p->places = calloc(p->matching.node_count, sizeof(*p->places))))
		return kerf_no_memory(&c->call->err);
	find_places(c);

	/* Whoever waits for a CPU is seldom the cause. */
	for (enum metric metric = 0; metric < METRIC_RUNQ; metric++) {
		for (size_t i = 0; i < p->matching.count; i++)
			amounts[i] = metric == METRIC_WALL ? p->individuals[i].own_wall
							   : p->individuals[i].figures[metric];
		TRY(put_largest(c, metric, amounts));
	}
	return c->request->shows_tree ? put_branches(c, tree_metric(c), amounts) : 0;
}
