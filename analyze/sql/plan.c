#include "analyze/sql/plan.h"

#include <math.h>

/*
 * The costs are not true ones: they lead the planner. A whole table costs the same whatever its
 * size, and a search costs more in a larger one, so the largest is read once and the others stored.
 */
#define SCAN_COST 1e7
#define FOUND_ROWS 10

enum {
	IS_EQUAL_TO = 1,
	HAS_LOWER = 2,
	HAS_UPPER = 4
};

static unsigned bound_of(int operation)
{
	switch (operation) {
	case SQLITE_INDEX_CONSTRAINT_EQ:
	case SQLITE_INDEX_CONSTRAINT_IS:
		return IS_EQUAL_TO;
	case SQLITE_INDEX_CONSTRAINT_GT:
	case SQLITE_INDEX_CONSTRAINT_GE:
		return HAS_LOWER;
	case SQLITE_INDEX_CONSTRAINT_LT:
	case SQLITE_INDEX_CONSTRAINT_LE:
		return HAS_UPPER;
	default:
		return 0;
	}
}

/* The range may be a little wide, since SQLite tests each row again. */
void plan_narrow(const struct plan *plan, const struct plan_term *term, sqlite3_value *value,
		 int64_t *from_ns, int64_t *to_ns)
{
	struct kerf_value number = sql_value(value, NULL);
	if (!plan->relation->kind->is_in_order || term->column != AT_TIME ||
	    !value_is_number(&number))
		return;
	int64_t time_ns =
		(int64_t)fmaxl(fminl(value_real(&number), KERF_MAX_TIME_NS), -KERF_MAX_TIME_NS);
	if (bound_of(term->operation) != HAS_UPPER)
		*from_ns = MAX(*from_ns, time_ns - 1);
	if (bound_of(term->operation) != HAS_LOWER)
		*to_ns = MIN(*to_ns, time_ns + 2);
}

static bool is_of_use(sqlite3_index_info *info, int i)
{
	const struct sqlite3_index_constraint *c = &info->aConstraint[i];
	return c->usable && c->iColumn >= 0 && bound_of(c->op) && !sqlite3_vtab_in(info, i, -1) &&
	       !strcasecmp(sqlite3_vtab_collation(info, i), "binary");
}

/* Gives the bounds that other tables set: those of the column that has most. */
static int take_terms(struct plan *plan, sqlite3_index_info *info, unsigned *ret_bounds)
{
	unsigned bounds[PLAN_MAX_TERMS] = { 0 };
	for (int i = 0; i < info->nConstraint; i++) {
		struct plan_term term = { info->aConstraint[i].iColumn +
						  tables_first_column(plan->tables),
					  info->aConstraint[i].op };
		bool is_argument = plan_is_argument(plan->relation, term.column) &&
				   bound_of(term.operation) == IS_EQUAL_TO;
		sqlite3_value *literal;
		if (is_argument && !info->aConstraint[i].usable)
			return SQLITE_CONSTRAINT;
		if (plan->term_count >= PLAN_MAX_TERMS - (is_argument ? 0 : MEASURE_ARGUMENTS) ||
		    (!is_argument &&
		     (plan_is_argument(plan->relation, term.column) || !is_of_use(info, i))))
			continue;

		int first = 0;
		plan->terms[plan->term_count++] = term;
		info->aConstraintUsage[i] =
			(struct sqlite3_index_constraint_usage){ plan->term_count, is_argument };
		while (plan->terms[first].column != term.column)
			first++;
		if (sqlite3_vtab_rhs_value(info, i, &literal) == SQLITE_OK)
			plan_narrow(plan, &term, literal, &plan->from_ns, &plan->to_ns);
		else if (!is_argument)
			bounds[first] |= bound_of(term.operation);
		*ret_bounds |= (bounds[first] & IS_EQUAL_TO) |
			       (bounds[first] >= (HAS_LOWER | HAS_UPPER) ? bounds[first] : 0) |
			       (bounds[first] ? HAS_LOWER : 0);
	}
	return SQLITE_OK;
}

static void take_order(struct plan *plan, sqlite3_index_info *info, bool is_search)
{
	if (info->nOrderBy != 1 || !plan->relation->kind->has_origin ||
	    info->aOrderBy->iColumn + tables_first_column(plan->tables) != AT_TIME)
		return;
	int order = info->aOrderBy->desc ? -1 : 1;
	if ((info->orderByConsumed = is_search || (order > 0 && plan_streams_in_order(plan))))
		plan->order = order;
}

int plan_make(struct plan *plan, sqlite3_index_info *info)
{
	const int first = tables_first_column(plan->tables);
	const double rows = (double)MIN(plan->relation->rows, UINT64_C(1) << 40) + 1;
	unsigned bounds = 0;
	plan->from_ns = INT64_MIN;
	plan->to_ns = INT64_MAX;
	for (int i = first; i < (int)plan->relation->column_count; i++)
		plan->used[i] = info->colUsed >> MIN(i - first, 63) & 1;
	int result = take_terms(plan, info, &bounds);
	if (result != SQLITE_OK)
		return result;
	take_order(plan, info, bounds);
	for (int i = 0; i < plan->term_count; i++)
		plan->used[plan->terms[i].column] = true;
	plan->used[AT_TIME] |= plan->order != 0;

	/* Of events within spans, the events are searched: both bounds are then on one column. */
	info->estimatedCost = bounds & HAS_UPPER ? 1 + pow(rows, 0.1) / (1 + (bounds & IS_EQUAL_TO))
			      : bounds & IS_EQUAL_TO ? 32 + sqrt(rows)
			      : bounds		     ? SCAN_COST / 4
						     : SCAN_COST;
	info->estimatedRows =
		bounds & (HAS_UPPER | IS_EQUAL_TO) ? FOUND_ROWS : (int64_t)info->estimatedCost;
	return SQLITE_OK;
}
