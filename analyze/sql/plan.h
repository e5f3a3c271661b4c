/* How one use of a table in a query is answered. */
#pragma once

#include "analyze/sql/values.h"
#include "analyze/tables/tabulator.h"

#define PLAN_MAX_TERMS 16

struct plan {
	struct tables *tables;
	const struct relation *relation;
	bool *used; /* for each column */

	/* The comparisons whose right sides each search is given, in this order. */
	struct plan_term {
		int column, operation;
	} terms[PLAN_MAX_TERMS];
	int term_count;
	int64_t from_ns, to_ns; /* what the literals among them leave */
	int order;		/* of time, which the rows must have: 1, -1 or 0 */

	/* The first search reads the trace. A second one has its rows stored, with an index. */
	uint64_t searches;
	char *arguments[MEASURE_ARGUMENTS];
	struct store *store;
};

/* Fills in a plan that has its first three fields, and tells SQLite its cost. */
int plan_make(struct plan *plan, sqlite3_index_info *info);
/* Narrows a range by a term on time_ns. */
void plan_narrow(const struct plan *plan, const struct plan_term *term, sqlite3_value *value,
		 int64_t *from_ns, int64_t *to_ns);

static inline bool plan_is_argument(const struct relation *relation, int column)
{
	return relation->kind->takes_arguments &&
	       column >= (int)relation->column_count - MEASURE_ARGUMENTS;
}

/* Whether a table's rows are read in the order of time. */
static inline bool plan_streams_in_order(const struct plan *plan)
{
	return plan->relation->kind->is_in_order && !plan->tables->schema.has_late &&
	       plan->tables->input->count == 1;
}
