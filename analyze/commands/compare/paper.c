/* A comparison as a page. */
#include "analyze/commands/compare/cells.h"
#include "analyze/commands/compare/population.h"
#include "analyze/commands/compare/wording.h"
#include "analyze/commands/report/flames.h"
#include "analyze/commands/report/page.h"
#include "analyze/commands/rows.h"

#define MOST_ROWS 10000
#define MOST_VALUES 600000

struct ranked {
	const struct row *row;
	double weight;
};

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	return COMPARE(b->weight, a->weight) ?: COMPARE(a->row->kind, b->row->kind) ?: COMPARE(a->row->node, b->row->node) ?: strcmp(a->row->scope, b->row->scope) ?: strcmp(a->row->metric, b->row->metric);
}

/* The whole run's come first, then the changes, and then all else. */
static double weigh(const struct contest *c, const struct row *row)
{
	double weight = row_weight(c, row);
	bool is_news = (row_has_changed(row) || row_is_one_sided(row)) && !row_is_echo(c, row);
	return row->kind == OF_RUN ? 100 - (double)metric_named(row->metric)
				   : (isfinite(weight) ? MIN(weight, 9) : 0) + 10 * is_news +
					     20 * row->is_asked;
}

static void put_row(const struct contest *c, const struct row *row, struct kerf_value *values,
		    struct buffer *out)
{
	const struct population *p = c->population;
	size_t runs = comparison_runs(&c->comparison);
	double difference = row_difference(row);
	for (size_t run = 0; run < runs; run++)
		values[run] = wording_value(row->values[run]);
	PAGE_ROW(out, value_string(cells_kind_name(row->kind)), value_string(row->metric),
		 page_cut(value_string(row->scope), 300), value_string(row->unit),
		 wording_value(row->medians[BASE]), wording_value(row->medians[NEW]),
		 wording_value(row_share(row, difference)), wording_value(row_share(row, row->low)),
		 wording_value(row_share(row, row->high)),
		 value_string(row->is_judged ? wording_p(row->p).text : ""),
		 value_string(outcome_names[row->outcome]),
		 value_string(lost_any(row->lost) ? rows_lost_text(row->lost).text : ""),
		 value_unsigned(row->node),
		 value_unsigned(row->node ? p->matching.nodes[row->node].parent : 0),
		 wording_value(row->node && p->places ? p->places[row->node].start : 0),
		 value_bool(row_is_echo(c, row) || (row_is_restless(row) && row->kind != OF_RUN)),
		 value_array(values, runs));
}

static int add_rows(struct page *page, const struct contest *c)
{
	AUTO(buffer_free) struct buffer out = { 0 }, lead = { 0 };
	const struct comparison *all = &c->comparison;
	size_t kept = MIN(all->count, MIN(MOST_ROWS, MOST_VALUES / comparison_runs(all)));
	AUTO_FREE struct ranked *ranks = calloc(all->count, sizeof(*ranks));
	AUTO_FREE struct kerf_value *values = calloc(comparison_runs(all), sizeof(*values));
	TRY(ranks && values ? lead_write(c, &lead) : kerf_no_memory(&c->call->err));
	for (size_t i = 0; i < all->count; i++)
		ranks[i] = (struct ranked){ all->rows[i], weigh(c, all->rows[i]) };
	qsort(ranks, all->count, sizeof(*ranks), compare_ranked);
	PAGE_ROW(&out, value_string(c->paths[BASE]), value_string(c->paths[NEW]),
		 value_unsigned(all->runs[BASE]), value_unsigned(all->runs[NEW]),
		 value_unsigned(all->count), value_string(buffer_string(&lead)));
	page_put_selection(c->call, &out);
	for (size_t i = 0; i < kept; i++)
		put_row(c, ranks[i].row, values, &out);
	page_add(page, "comparison", NULL, &out);
	return 0;
}

static int add_flames(struct page *page, struct contest *c)
{
	AUTO(flames_free) struct flames flames = { .code.paths = c->request->paths };
	AUTO(buffer_free) struct buffer out = { 0 };
	for (size_t run = 0; run < comparison_runs(&c->comparison); run++) {
		struct call part;
		flames.slice = comparison_side(&c->comparison, run);
		TRY(contest_close_part(c, run, &part,
				       contest_open_part(c, run, NULL, false, &part)
					       ?: flames_read(&flames, &part)));
	}
	flames_put(&flames, &out);
	page_add(page, "flames", NULL, &out);
	return 0;
}

int paper_write(struct contest *c)
{
	AUTO(page_free) struct page page = { .call = c->call };
	TRY(add_rows(&page, c));
	TRY(c->functions ? add_flames(&page, c) : 0);
	TRY(page_add_notes(&page, buffer_string(&c->gate_lines)));
	TRY(page_add_notes(&page, buffer_string(&c->warnings)));
	for (size_t run = 0; run < comparison_runs(&c->comparison); run++) {
		AUTO(buffer_free) struct buffer note = { 0 };
		buffer_printf(&note, "%s is damaged or unfinished\n", c->entries[run].trace->name);
		TRY(c->entries[run].is_damaged ? page_add_notes(&page, buffer_string(&note)) : 0);
	}
	return page_write(&page);
}
