/* What Kerf adds to SQLite's functions. The statistics are those of 'kerf stats'. */
#include <math.h>

#include "analyze/query/summary.h"
#include "analyze/sql/values.h"
#include "format/cleanup.h"

struct gathered {
	struct summary summary;
	double share;
	bool has_any;
};

static void gather(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	/* SQLite's own memory is aligned too little for a summary. */
	struct gathered **place = sqlite3_aggregate_context(context, sizeof(struct gathered *));
	struct gathered *g = place ? *place ?: (*place = calloc(1, sizeof(*g))) : NULL;
	struct kerf_value value = sql_value(arguments[0], NULL),
			  percent = count > 1 ? sql_value(arguments[1], NULL) : value_signed(50);
	double share = value_is_number(&percent) ? (double)value_real(&percent) / 100 : -1;
	struct kerf_err err;
	if (!g) {
		sqlite3_result_error_nomem(context);
	} else if (share < 0 || share > 1 || (g->has_any && share != g->share)) {
		sqlite3_result_error(context, "percentile(X, P) takes one P from 0 to 100", -1);
	} else if (value.kind != KERF_ABSENT &&
		   (!value_is_number(&value) || (value.kind == KERF_FLOAT && !isfinite(value.f)))) {
		sqlite3_result_error(context, "median, percentile and stddev take finite numbers",
				     -1);
	} else if (value.kind != KERF_ABSENT) {
		g->summary.budget = sqlite3_user_data(context);
		g->share = share;
		g->has_any = true;
		if (summary_add(&g->summary, &value, &err) < 0)
			sqlite3_result_error(context, err.message, -1);
	}
}

static void conclude(sqlite3_context *context)
{
	struct gathered **place = sqlite3_aggregate_context(context, 0);
	AUTO_FREE struct gathered *g = place ? *place : NULL;
	AUTO(buffer_free) struct buffer scratch = { 0 };
	struct kerf_value figure = VALUE_ABSENT;
	struct kerf_err err;
	if (!g || !g->has_any)
		return;
	int r = summary_settle(&g->summary, &err);
	if (r == 0 && g->summary.budget)
		r = summary_percentiles(&g->summary, &g->share, 1, &figure, &err);
	else if (r == 0)
		figure = summary_stddev(&g->summary);
	if (r < 0)
		sqlite3_result_error(context, err.message, -1);
	else
		sql_result(context, &figure, &scratch);
	summary_release(&g->summary);
}

/* The same 64 bits, as the kind that is the function's own data. */
static void recast(sqlite3_context *context, int count UNUSED, sqlite3_value **arguments)
{
	AUTO(buffer_free) struct buffer scratch = { 0 };
	struct kerf_value value = sql_value(arguments[0], NULL);
	if (value_is_integer(&value)) {
		value.kind = *(const enum kerf_kind *)sqlite3_user_data(context);
		sql_result(context, &value, &scratch);
	} else if (value.kind != KERF_ABSENT) {
		sqlite3_result_error(context, "bits and unsigned take an integer", -1);
	}
}

int sql_add_functions(sqlite3 *db, struct summary_budget *budget)
{
	static enum kerf_kind kinds[] = { KERF_SIGNED, KERF_UNSIGNED };
	const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;
	return sqlite3_create_function(db, "median", 1, flags, budget, NULL, gather, conclude) ?:
	       sqlite3_create_function(db, "percentile", 2, flags, budget, NULL, gather, conclude) ?:
	       sqlite3_create_function(db, "stddev", 1, flags, NULL, NULL, gather, conclude) ?:
	       sqlite3_create_function(db, "bits", 1, flags, &kinds[0], recast, NULL, NULL) ?:
	       sqlite3_create_function(db, "unsigned", 1, flags, &kinds[1], recast, NULL, NULL);
}
