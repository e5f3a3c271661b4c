/* The counters of one tree or several, and the metrics of any sum of their processes. */
#pragma once

#include "analyze/model/tree.h"
#include "analyze/query/parser.h"

#define BOOK_MAX_COUNTERS (2 * TREE_MAX_COUNTERS)
#define BOOK_MAX_METRICS 32
#define BOOK_MAX_ENTRIES (BOOK_MAX_COUNTERS + BOOK_MAX_METRICS)

/* Starts as { 0 }. Its entries keep their places as trees are added. */
struct counter_book {
	struct book_entry {
		const char *name, *unit;       /* safe for a terminal; the second may be NULL */
		const struct formula *formula; /* NULL for a counter */
		size_t counter;		       /* its place in a row of sums */
	} entries[BOOK_MAX_ENTRIES];
	size_t count;
	const char *counters[BOOK_MAX_COUNTERS];
	size_t counter_count;

	const struct tree *tree; /* the last to be added, whose counts can be summed */
	size_t places[TREE_MAX_COUNTERS];
	size_t operands[QUERY_MAX_MEASURES]; /* for each measure of the syntax, its counter */
	struct syntax syntax;
};

/* A row of these, one for each of the book's counters, starts as { 0 }. */
struct counter_sum {
	long double amount;
	uint32_t known, unknown; /* of how many processes or CPUs */
	bool is_estimate, is_user_only;
};

/* NAN where the amount is unknown. */
struct book_figure {
	long double amount;
	bool is_read; /* there are reads of all its counters, though maybe without a count */
	bool is_estimate, is_user_only;
	bool is_partial; /* some reads have no count */
};

void book_free(struct counter_book *book);
int book_add_tree(struct counter_book *book, const struct tree *tree, struct kerf_err *err);
/* In any case, and by any alias. NULL if there is none. */
const struct book_entry *book_find(const struct counter_book *book, const char *name);

void book_sum_node(const struct counter_book *book, const struct tree_node *node,
		   struct counter_sum *sums);
/* The counts that belong to no one process. */
void book_sum_workload(const struct counter_book *book, struct counter_sum *sums);
void book_sum_cpus(const struct counter_book *book, struct counter_sum *sums);

struct book_figure book_figure(const struct counter_book *book, const struct book_entry *entry,
			       const struct counter_sum *sums);
