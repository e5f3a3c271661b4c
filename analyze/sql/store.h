/* The rows of a plan in a temporary database, with an index for its terms. */
#pragma once

#include "analyze/sql/plan.h"

struct store {
	sqlite3 *db;
	/* Bits for terms: those that the index cannot answer for an integer, and for a float. */
	unsigned unfit_for_integer, unfit_for_float;
	unsigned left_out; /* of the terms, in the latest search */
	sqlite3_stmt *spare, *latest;
	size_t *places; /* of each column in a search's rows, which start with the id */
	bool has_large;
};

/* Reads the traces. Free *ret even if this fails. */
int store_fill(const struct plan *plan, struct store **ret, struct kerf_err *err);
void store_close(struct store *store);

/* values has one for each term. Give the statement back when it is done with. */
int store_search(struct store *store, const struct plan *plan, sqlite3_value **values,
		 sqlite3_stmt **ret, struct kerf_err *err);
void store_take_back(struct store *store, sqlite3_stmt *statement);
