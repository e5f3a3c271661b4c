/* The tables of some traces as SQLite's virtual tables. */
#pragma once

#include "analyze/sql/values.h"
#include "analyze/tables/tabulator.h"

/* Starts as { .tables = ... }, and outlasts the connection. */
struct virtual_tables {
	struct tables *tables;
	struct sources read; /* those of the tables that have been read */
	bool has_told_large;
};

/* Gives a result code of SQLite's. */
int virtual_tables_add(struct virtual_tables *all, sqlite3 *db);
