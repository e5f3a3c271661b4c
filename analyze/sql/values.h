/*
 * Kerf's values in SQLite, and back.
 *
 * Its integers have a sign. So an unsigned value from 2^63 on is a *large* one: text of 20 digits,
 * which compares and sorts rightly with its like and with integers. A pointer is its bits.
 */
#pragma once

#include <sqlite3.h>

#include "analyze/tables/schema.h"

#define LARGE_DIGITS 20

static inline bool sql_is_large(const struct kerf_value *value)
{
	return value->kind == KERF_UNSIGNED && value->i < 0;
}

/* scratch is for the text of a list, or of a large number. */
int sql_bind(sqlite3_stmt *statement, int place, const struct kerf_value *value,
	     struct buffer *scratch);
void sql_result(sqlite3_context *context, const struct kerf_value *value, struct buffer *scratch);
/* type is the column's as it was declared, or NULL. The value borrows from SQLite's. */
struct kerf_value sql_value(sqlite3_value *value, const char *type);

/* As it is declared; empty for a column of any kind. */
const char *sql_type(const struct column *column);
void sql_put_name(struct buffer *out, const char *name);
/* "name" TYPE */
void sql_put_column(struct buffer *out, const struct column *column);

/* Describes the last failure of a connection. */
int sql_fail(sqlite3 *db, const char *what, struct kerf_err *err);

static inline void sql_finalizep(sqlite3_stmt **statement)
{
	sqlite3_finalize(*statement);
}

/* median, percentile and stddev, which share the budget; and bits and unsigned. */
struct summary_budget;
int sql_add_functions(sqlite3 *db, struct summary_budget *budget);
