#include "analyze/commands/compare/cells.h"

#include <stdio.h>

#include "analyze/commands/compare/population.h"
#include "analyze/commands/compare/wording.h"
#include "analyze/commands/rows.h"
#include "analyze/view/prose.h"

static const char *const kind_names[ROW_KINDS] = {
	[OF_RUN] = "run",	[OF_MEASURE] = "measure",   [OF_SPAN] = "span",
	[OF_GROUP] = "group",	[OF_PROGRAM] = "program",   [OF_PROCESS] = "process",
	[OF_BRANCH] = "branch", [OF_FUNCTION] = "function",
};

const char *cells_kind_name(enum row_kind kind)
{
	return kind_names[kind];
}

enum shown_in {
	ALWAYS,
	IN_LIST,
	IN_TREE,
	IN_CONTEST, /* not for a baseline alone */
	IN_BASELINE,
};

/* In the order of cells_put(). */
static const struct {
	const char *key, *title;
	unsigned flags;
	enum shown_in shown_in;
} columns[] = {
	{ "metric", "metric", COLUMN_LEFT | COLUMN_CUT, IN_LIST },
	{ "scope", "scope", COLUMN_LEFT | COLUMN_CUT, IN_LIST },
	{ "base", "base", 0, ALWAYS },
	{ NULL, "stddev", 0, IN_BASELINE },
	{ "new", "new", 0, IN_CONTEST },
	{ "change", "change", 0, IN_CONTEST },
	{ NULL, "own", COLUMN_IF_ANY, IN_TREE },
	{ "ci_low", "95% interval", COLUMN_IF_ANY | COLUMN_SPARE, IN_CONTEST },
	{ "ci_high", NULL, 0, ALWAYS },
	{ "p", "p", COLUMN_IF_ANY | COLUMN_SPARE, IN_CONTEST },
	{ "verdict", "verdict", COLUMN_LEFT, IN_CONTEST },
	{ "runs_needed", "needs", COLUMN_IF_ANY | COLUMN_SPARE, IN_CONTEST },
	{ "base_runs", "runs", COLUMN_IF_ANY, ALWAYS },
	{ "new_runs", NULL, 0, ALWAYS },
	{ "lost", "lost", COLUMN_IF_ANY, ALWAYS },
	{ "kind", "process", COLUMN_LEFT | COLUMN_CUT, IN_TREE },
	{ "unit", NULL, 0, ALWAYS },
	{ "difference", NULL, 0, ALWAYS },
	{ "difference_low", NULL, 0, ALWAYS },
	{ "difference_high", NULL, 0, ALWAYS },
	{ "stddev", NULL, 0, ALWAYS },
	{ "p_alone", NULL, 0, ALWAYS },
	{ "id", NULL, 0, ALWAYS },
	{ "parent", NULL, 0, ALWAYS },
	{ "program", NULL, 0, ALWAYS },
	{ "command", NULL, 0, ALWAYS },
};

static bool is_tree(const struct contest *c)
{
	return c->request->shows_tree && c->population->places;
}

int cells_start(struct contest *c)
{
	struct table *table = &c->call->table;
	const bool shown[] = { [ALWAYS] = true,
			       [IN_LIST] = !is_tree(c),
			       [IN_TREE] = is_tree(c),
			       [IN_CONTEST] = c->paths[NEW],
			       [IN_BASELINE] = !c->paths[NEW] };
	const char *taken[COUNT_OF(columns) + 1] = { 0 };

	/* Under bench, the rows of all commands are one CSV. */
	if (table->format != TABLE_TEXT && table->column_count)
		return 0;
	table_free(table);
	*table = (struct table){ .format = table->format, .is_markdown = c->request->is_markdown };
	for (size_t i = 0, keys = 0; i < COUNT_OF(columns); i++) {
		table_column(table, columns[i].key,
			     shown[columns[i].shown_in] ? columns[i].title : NULL,
			     columns[i].flags);
		if (columns[i].key)
			taken[keys++] = columns[i].key;
	}
	return table->format == TABLE_TEXT ? 0 : rows_key_columns(c->call, taken);
}

static void put_name(struct contest *c, struct kerf_value value, const char *before,
		     const char *safe)
{
	AUTO(buffer_free) struct buffer text = { 0 }, quoted = { 0 };
	buffer_printf(&text, "%s%s", before, safe);
	if (c->request->is_markdown)
		prose_quote(&quoted, buffer_string(&text));
	table_put_as(&c->call->table, value,
		     buffer_string(c->request->is_markdown ? &quoted : &text));
	c->call->table.cells.failed |= text.failed || quoted.failed;
}

static void put_names(struct contest *c, const struct row *row)
{
	AUTO(buffer_free) struct buffer metric = { 0 };
	wording_put_metric(&metric, row);
	put_name(c, value_string(row->metric), "", buffer_string(&metric));
	if (row->kind <= OF_MEASURE)
		table_put_as(&c->call->table, value_string(row->scope),
			     selection_is_empty(&c->call->query.selection) ? "whole run"
									   : "selection");
	else
		put_name(c, value_string(row->scope), row->kind == OF_PROCESS ? "$ " : "",
			 row->scope);
}

/* What a branch's first process adds to its change. */
static struct short_text own_change(const struct contest *c, const struct row *branch)
{
	struct row like = { .kind = OF_PROCESS,
			    .node = branch->node,
			    .metric = strcmp(branch->metric, "wall") ? branch->metric : OWN_WALL,
			    .scope = "" };
	const struct row *own =
		branch->kind == OF_BRANCH ? comparison_find(&c->comparison, &like) : NULL;
	return own && !isnan(row_difference(own)) ? wording_step(own, row_difference(own))
						  : (struct short_text){ "" };
}

static void put_runs(struct contest *c, const struct row *row)
{
	struct table *table = &c->call->table;
	const size_t *all = c->comparison.runs;
	size_t runs[2];
	char text[48] = "";
	if (row->runs_needed)
		snprintf(text, sizeof(text), "%zu runs", row->runs_needed);
	table_put_as(table, row->runs_needed ? value_unsigned(row->runs_needed) : VALUE_ABSENT,
		     text);

	bool is_whole = true;
	for (int side = BASE; side <= NEW; side++) {
		runs[side] = row_is_one_sided(row) ? MIN(row->counts[side], row->present[side])
						   : row->counts[side];
		is_whole &= runs[side] == all[side] || !row->present[side];
	}
	snprintf(text, sizeof(text), c->paths[NEW] ? "%zu, %zu" : "%zu", runs[BASE], runs[NEW]);
	table_put_as(table, value_unsigned(runs[BASE]), is_whole ? "" : text);
	table_put(table, value_unsigned(runs[NEW]), NULL);
}

static void put_figures(struct contest *c, const struct row *row)
{
	struct table *table = &c->call->table;
	double difference = row_difference(row);
	table_put_as(table, wording_value(row->medians[BASE]),
		     wording_amount(row, row->medians[BASE]).text);
	table_put_as(table, VALUE_ABSENT, wording_amount(row, row->spread).text);
	table_put_as(table, wording_value(row->medians[NEW]),
		     wording_amount(row, row->medians[NEW]).text);
	table_put_as(table, wording_value(row_share(row, difference)),
		     row_is_one_sided(row) ? "" : wording_change(row, difference).text);
	table_put_as(table, VALUE_ABSENT, own_change(c, row).text);
	table_put_as(table, wording_value(row_share(row, row->low)), wording_interval(row).text);
	table_put(table, wording_value(row_share(row, row->high)), NULL);
	table_put_as(table, wording_value(row->p), row->is_judged ? wording_p(row->p).text : "");
	if (row->outcome == IS_WORSE)
		table_alert(table);
	table_put(table, value_string(c->paths[NEW] ? outcome_names[row->outcome] : NULL), NULL);
}

int cells_put(struct contest *c, const struct row *row, const char *indent)
{
	struct table *table = &c->call->table;
	const struct population *p = c->population;
	uint32_t parent = row->node ? p->matching.nodes[row->node].parent : 0;
	put_names(c, row);
	put_figures(c, row);
	put_runs(c, row);
	rows_put_lost(table, row->lost);
	put_name(c, value_string(kind_names[row->kind]), indent,
		 row->kind == OF_BRANCH ? row->scope : "");
	table_put(table, value_string(row->unit), NULL);
	const double reals[] = { c->paths[NEW] ? row_difference(row) : NAN, row->low, row->high,
				 row->spread, row->p_alone };
	for (size_t i = 0; i < COUNT_OF(reals); i++)
		table_put(table, wording_value(reals[i]), NULL);
	table_put(table, value_if_known(row->node ?: INT64_C(-1)), NULL);
	table_put(table, value_if_known(parent ?: INT64_C(-1)), NULL);
	table_put(table,
		  value_string(row->node		 ? node_program(p, row->node)
			       : row->kind == OF_PROGRAM ? row->scope
							 : NULL),
		  NULL);
	if (c->command)
		table_put(table, value_unsigned(c->command), NULL);
	else
		table_put(table, VALUE_ABSENT, NULL);
	for (unsigned i = 0; table->format != TABLE_TEXT && i < c->call->query.grouping.key_count;
	     i++)
		table_put(table, row->keys ? row->keys[i] : VALUE_ABSENT, NULL);
	return table_check(table, &c->call->err);
}

void cells_put_remark(struct contest *c, const char *indent, const char *remark)
{
	for (size_t i = 0; i < COUNT_OF(columns); i++)
		if (columns[i].shown_in == IN_TREE && columns[i].key)
			put_name(c, VALUE_ABSENT, indent, remark);
		else
			table_put_as(&c->call->table, VALUE_ABSENT, "");
}
