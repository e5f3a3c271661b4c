/* The rows of tree for one trace: processes under their parents, and threads under those. */
#pragma once

#include "analyze/commands/tree_columns.h"

/* Starts as { 0 }, but for its columns and what is asked for in fold. */
struct tree_rows {
	struct tree_columns columns;
	struct fold fold;
	bool shows_threads;
	bool has_folded; /* some process has had no row of its own, unasked */

	size_t room;		/* for the command */
	struct buffer branches; /* for each depth: whether more siblings follow */
	struct buffer command;
};

void tree_rows_free(struct tree_rows *rows);
int tree_rows_put(struct tree_rows *rows);
