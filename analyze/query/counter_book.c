#include "analyze/query/counter_book.h"

#include <math.h>

#include "format/cleanup.h"
#include "libtrace/counters/generic.h"

void book_free(struct counter_book *book)
{
	syntax_free(&book->syntax);
}

const struct book_entry *book_find(const struct counter_book *book, const char *name)
{
	struct generic_event event;
	for (const struct book_entry *e = book->entries; e < book->entries + book->count; e++)
		if (!strcasecmp(e->name, name))
			return e;
	return generic_event_find(name, &event) && strcasecmp(event.name, name) != 0
		       ? book_find(book, event.name)
		       : NULL;
}

static const char *keep(struct counter_book *book, const char *text, const char *ending)
{
	char *copy = arena_take(&book->syntax.arena, strlen(text) + strlen(ending) + 1);
	if (copy)
		stpcpy(stpcpy(copy, text), ending);
	return copy;
}

static int add_counter(struct counter_book *book, const struct tree_counter *counter, size_t *ret,
		       struct kerf_err *err)
{
	for (*ret = 0; *ret < book->counter_count; ++*ret)
		if (!strcmp(book->counters[*ret], counter->text))
			return 0;
	if (book->counter_count == COUNT_OF(book->counters))
		return kerf_fail(err, E2BIG, "the traces have more than %d different counters",
				 BOOK_MAX_COUNTERS);
	struct book_entry entry = { keep(book, counter->text, ""),
				    counter->unit ? keep(book, counter->unit, "") : NULL,
				    .counter = *ret };
	if (!entry.name || (counter->unit && !entry.unit))
		return kerf_no_memory(err);
	book->entries[book->count++] = entry;
	book->counters[book->counter_count++] = entry.name;
	return 0;
}

static int add_metric(struct counter_book *book, struct metric_binding binding,
		      struct kerf_err *err)
{
	struct syntax *syntax = &book->syntax;
	const char *name = keep(book, binding.metric->name, binding.ending);
	size_t before = syntax->measure_count;
	if (!name)
		return kerf_no_memory(err);
	if (book_find(book, name) || book->count - book->counter_count == BOOK_MAX_METRICS)
		return 0;

	struct parser p = parser_start(syntax, "", err);
	const struct formula *formula = parser_bound_metric(&p, binding, parser_place(&p));
	TRY(parser_finish(&p, ""));
	for (size_t i = before; i < syntax->measure_count; i++)
		book->operands[i] = book_find(book, syntax->measures[i]->counter)->counter;
	book->entries[book->count++] =
		(struct book_entry){ name, binding.metric->unit, formula, 0 };
	return 0;
}

int book_add_tree(struct counter_book *book, const struct tree *tree, struct kerf_err *err)
{
	size_t before = book->counter_count, at = 0;
	book->tree = tree;
	for (size_t i = 0; i < tree->counter_count; i++)
		TRY(add_counter(book, &tree->counters[i], &book->places[i], err));
	for (struct metric_binding binding;
	     book->counter_count > before &&
	     metrics_next(book->counters, book->counter_count, &at, &binding);)
		TRY(add_metric(book, binding, err));
	return 0;
}

static void sum_counts(const struct counter_book *book, const struct tree_count *counts,
		       size_t count, struct counter_sum *sums)
{
	for (size_t i = 0; i < count; i++) {
		struct counter_sum *sum = &sums[book->places[i]];
		if (!counts[i].is_read)
			continue;
		++*(counts[i].count < 0 ? &sum->unknown : &sum->known);
		sum->amount += (long double)MAX(counts[i].count, 0) * book->tree->counters[i].scale;
		sum->is_estimate |= counts[i].estimated;
		sum->is_user_only |= counts[i].user_only;
	}
}

void book_sum_node(const struct counter_book *book, const struct tree_node *node,
		   struct counter_sum *sums)
{
	sum_counts(book, node->counts, node->counter_count, sums);
}

void book_sum_workload(const struct counter_book *book, struct counter_sum *sums)
{
	sum_counts(book, book->tree->workload_counts, book->tree->counter_count, sums);
}

void book_sum_cpus(const struct counter_book *book, struct counter_sum *sums)
{
	size_t at = 0;
	for (const struct tree_count *counts; (counts = slots_next(&book->tree->cpu_counts, &at));)
		sum_counts(book, counts, book->tree->counter_count, sums);
}

struct reckoning {
	const struct counter_book *book;
	const struct counter_sum *sums, *first;
	struct book_figure figure;
};

/* A ratio means nothing where its counts are not of the same processes. */
static long double take_sum(struct reckoning *r, const struct counter_sum *sum)
{
	r->first = r->first ?: sum;
	r->figure.is_read &= sum->known || sum->unknown;
	r->figure.is_estimate |= sum->is_estimate;
	r->figure.is_user_only |= sum->is_user_only;
	r->figure.is_partial |= sum->unknown != 0;
	return sum->known && sum->known == r->first->known ? sum->amount : NAN;
}

static long double reckon(struct reckoning *r, const struct formula *f)
{
	if (f->kind == FORMULA_NUMBER)
		return value_real(&f->number);
	if (f->kind != FORMULA_OPERATION)
		return take_sum(r, &r->sums[r->book->operands[f->measure->index]]);
	long double left = reckon(r, f->left), right = reckon(r, f->right);
	return f->operation == '/' && right == 0 ? NAN : formula_operate(f->operation, left, right);
}

struct book_figure book_figure(const struct counter_book *book, const struct book_entry *entry,
			       const struct counter_sum *sums)
{
	struct reckoning r = { book, sums, .figure.is_read = true };
	long double amount =
		entry->formula ? reckon(&r, entry->formula) : take_sum(&r, &sums[entry->counter]);
	r.figure.amount = amount;
	r.figure.is_estimate |= entry->formula && r.figure.is_partial;
	r.figure.is_partial &= !entry->formula;
	return r.figure;
}
