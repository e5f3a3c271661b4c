/* What the counters say of a workload, of its busiest programs, and of the CPUs. */
#include <math.h>

#include "analyze/commands/explain.h"
#include "analyze/view/process_text.h"
#include "analyze/view/prose.h"
#include "format/cleanup.h"

#define NAME_WIDTH 16

int explain_count(struct explain_counts *c, const struct explanation *e, struct kerf_err *err)
{
	const struct tree *tree = e->tree;
	TRY(book_add_tree(&c->book, tree, err));
	c->program_count = MIN(e->program_count, EXPLAIN_COUNTED_PROGRAMS);
	if (tree->count == tree->seen_count)
		book_sum_workload(&c->book, c->all);
	book_sum_cpus(&c->book, c->cpus);
	for (size_t i = 0; i < tree->count && tree->counter_count; i++) {
		book_sum_node(&c->book, tree->nodes[i], c->all);
		for (size_t p = 0; p < c->program_count; p++)
			if (node_name(tree->nodes[i]) ==
			    node_name(tree->nodes[e->programs[p].place]))
				book_sum_node(&c->book, tree->nodes[i], c->programs[p]);
	}
	return 0;
}

void explain_say_bottleneck(struct buffer *out, const struct counter_book *book,
			    const struct counter_sum *sums)
{
	static const char *const verdicts[][2] = {
		{ "retiring",
		  "No stall stands out: most slots do useful work, so only fewer instructions would help" },
		{ "frontend_bound",
		  "The front end: fetching and decoding cannot keep up, as with large or scattered code" },
		{ "backend_bound",
		  "The back end: instructions wait for memory or for an execution unit" },
		{ "bad_speculation",
		  "Bad speculation: work is thrown away, mostly after mispredicted branches" },
		{ "smt_contention", "The core's other thread takes the slots" },
	};
	const struct book_entry *largest = NULL;
	struct book_figure most = { .amount = 0 };
	const char *verdict = NULL;
	for (const struct book_entry *e = book->entries; e < book->entries + book->count; e++)
		for (size_t i = 0; e->formula && i < COUNT_OF(verdicts); i++) {
			struct book_figure figure = book_figure(book, e, sums);
			if (!strcmp(e->formula->metric->name, verdicts[i][0]) &&
			    figure.amount > most.amount) {
				largest = e;
				most = figure;
				verdict = verdicts[i][1];
			}
		}
	if (!largest)
		return;
	buffer_printf(out, "%s (", verdict);
	counted_show(out, largest, most);
	buffer_text(out, " of the slots).");
}

void explain_say_program(struct buffer *out, const struct explain_counts *c,
			 const struct explanation *e, size_t program)
{
	process_put_name(out, e->tree->nodes[e->programs[program].place]->exec, NAME_WIDTH);
	buffer_text(out, ": ");
	size_t start = out->len;
	counted_describe(out, &c->book, c->programs[program], true);
	out->len = out->len > start ? out->len : 0;
}
