/* The two trees as one. They can be a million deep, so nothing recurses. */
#include <stdio.h>

#include "analyze/commands/compare/cells.h"
#include "analyze/commands/compare/population.h"
#include "analyze/commands/compare/wording.h"
#include "analyze/model/fold.h"

#define MOST_INDENTS 24
/* Of the children of one process that have news, text shows the largest. */
#define MOST_SIBLINGS 12

struct walk {
	struct contest *contest;
	const struct matching *matching;
	const struct place_in_tree *places;
	bool folds;
	double *weights; /* of the greatest news in a branch; negative for none */
	uint32_t *order; /* a node's children stand where their numbers do */
	struct level {
		uint32_t next, end, hidden;
	} * levels;
};

static void walk_free(struct walk *w)
{
	free(w->weights);
	free(w->order);
	free(w->levels);
}

static void weigh(struct walk *w)
{
	const struct contest *c = w->contest;
	for (size_t node = 0; node < w->matching->node_count; node++)
		w->weights[node] = -1;
	for (size_t node = w->matching->node_count; --node;) {
		const struct row *row = w->places[node].branch;
		double weight = row_weight(c, row),
		       *above = &w->weights[w->matching->nodes[node].parent];
		bool is_news = row_is_one_sided(row)
				       ? !row_is_echo(c, row)
				       : (row_has_changed(row) || row_is_suspect(c, row)) &&
						 weight >= SLIGHT_WEIGHT;
		if (is_news || !w->matching->nodes[node].parent)
			w->weights[node] = MAX(w->weights[node], weight);
		*above = MAX(*above, w->weights[node]);
	}
}

static int compare_weights(const void *a, const void *b, void *context)
{
	const struct walk *w = context;
	return COMPARE(w->weights[*(const uint32_t *)b], w->weights[*(const uint32_t *)a])
		       ?: COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static int compare_starts(const void *a, const void *b, void *context)
{
	const struct walk *w = context;
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
	return COMPARE(w->places[x].start, w->places[y].start) ?: COMPARE(x, y);
}

static struct level open_level(struct walk *w, uint32_t node)
{
	const struct node *n = &w->matching->nodes[node];
	uint32_t *children = w->order + n->first_child, shown = n->child_count;
	for (uint32_t i = 0; i < n->child_count; i++)
		children[i] = n->first_child + i;
	if (w->folds) {
		qsort_r(children, n->child_count, sizeof(*children), compare_weights, w);
		for (shown = 0; shown < MIN(n->child_count, MOST_SIBLINGS) &&
				w->weights[children[shown]] >= 0;)
			shown++;
	}
	qsort_r(children, shown, sizeof(*children), compare_starts, w);
	return (struct level){ n->first_child, n->first_child + shown,
			       shown ? n->child_count - shown : 0 };
}

static bool goes_on(const struct level *level)
{
	return level->next < level->end || level->hidden;
}

static const char *draw_indent(const struct walk *w, size_t depth, struct buffer *out)
{
	out->len = 0;
	for (size_t i = depth > MOST_INDENTS ? depth - MOST_INDENTS + 1 : 1; i <= depth; i++)
		buffer_text(out, i == depth		  ? goes_on(&w->levels[i]) ? "├ " : "└ "
				 : goes_on(&w->levels[i]) ? "│ "
							  : "  ");
	return buffer_string(out);
}

int branches_put(struct contest *c)
{
	const struct matching *m = &c->population->matching;
	AUTO(buffer_free) struct buffer indent = { 0 };
	AUTO(walk_free)
	struct walk w = { .contest = c,
			  .matching = m,
			  .places = c->population->places,
			  .folds = c->request->folds && c->call->table.format == TABLE_TEXT &&
				   m->node_count > FOLD_SMALL_TREE,
			  .weights = calloc(m->node_count, sizeof(*w.weights)),
			  .order = calloc(m->node_count, sizeof(*w.order)),
			  .levels = calloc(m->node_count + 1, sizeof(*w.levels)) };
	int folded = (int)m->node_count - 1;
	if (!w.weights || !w.order || !w.levels)
		return kerf_no_memory(&c->call->err);
	weigh(&w);

	w.levels[0] = open_level(&w, 0);
	for (size_t open = 1; open;) {
		struct level *level = &w.levels[open - 1];
		if (level->next < level->end) {
			uint32_t node = w.order[level->next++];
			TRY(cells_put(c, w.places[node].branch,
				      draw_indent(&w, open - 1, &indent)));
			w.levels[open++] = open_level(&w, node);
			folded--;
			continue;
		}
		char remark[32];
		snprintf(remark, sizeof(remark), "… %u more", level->hidden);
		if (TAKE(level->hidden, 0))
			cells_put_remark(c, draw_indent(&w, open - 1, &indent), remark);
		open--;
	}
	return buffer_check(&indent, &c->call->err) ?: folded;
}
