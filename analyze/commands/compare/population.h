/* The processes of all the runs, and the rows that come of them. */
#pragma once

#include "analyze/commands/compare/contest.h"
#include "analyze/query/counter_book.h"

/* What one run's processes of one program, or of one group, come to. */
struct share {
	enum row_kind kind;
	uint32_t run, name; /* among the population's names */
	struct kerf_value *keys;
	double *figures; /* by metric, and then by the book's entry; NAN for unknown */
	size_t count;
};

/* For each of the matching's processes. */
struct individual {
	double figures[METRICS]; /* its wall is its whole life */
	double own_wall;
	float start;	      /* in ns since the run's */
	uint32_t name, label; /* among the names: its program, and its command line */
};

struct population {
	struct lexicon names;	  /* of programs, groups and commands; safe for a terminal */
	struct counter_book book; /* its entries follow the metrics */
	bool has_estimates;	  /* some count is scaled up */
	struct share *shares;
	size_t share_count, share_capacity;
	struct lost lost, counters_lost;
	bool cpu_is_counted; /* some of it comes from a counter */

	struct matching matching;
	struct individual *individuals;
	size_t individual_capacity;
	struct slots labels;   /* by program and line */
	struct place_in_tree { /* for each node */
		uint32_t present[2];
		float start;
		struct row *branch; /* under --tree */
	} * places;
	struct arena arena;
};

void population_free(struct population *population);
int population_read(struct contest *contest, size_t run);
/* After the last run: makes the rows. */
int population_finish(struct contest *contest);
/* Whether that is a figure of processes, or a counter of the runs so far. */
bool population_has_metric(const struct contest *contest, const char *name);

/* What the rows of a metric, or of a counter after them, have in common. It lacks its scope. */
struct row population_row(const struct population *population, enum row_kind kind, size_t figure);

/* Combines two figures, or two sums of them. */
static inline double figure_join(size_t metric, double a, double b)
{
	return metric != METRIC_MAX_RSS || isnan(a) || isnan(b) ? a + b : MAX(a, b);
}

/* nodes.c: the rows of matched processes. */
int nodes_make_rows(struct contest *contest);
/* The program that a node's processes run. */
const char *node_program(const struct population *population, uint32_t node);

/* Each run is one process, which thus has nothing of its own to tell. */
static inline bool population_is_one(const struct population *p)
{
	return p->matching.node_count == 2;
}
