/* The text of a query: what is changed in it before SQLite sees it, and where it is wrong. */
#pragma once

#include "analyze/sql/values.h"

/* Copies it, with each literal from 2^63 on as a large number: SQLite would round it. */
void sql_source_prepare(struct buffer *out, const char *text);

/* Describes the connection's last failure, in the statement that starts there. name may be NULL. */
int sql_source_fail(sqlite3 *db, const struct schema *schema, const char *name, const char *text,
		    const char *statement, struct kerf_err *err);
