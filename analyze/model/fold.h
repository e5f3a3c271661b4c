/*
 * A tree as rows, few enough to read.
 *
 * Siblings of one program become one row, and their children are pooled and folded in turn. What is
 * large, or leads to a failure that matters, keeps a row of its own. What is slight is not opened.
 * Each process is a member of one row, or lies below one closed row.
 */
#pragma once

#include "analyze/model/sums.h"

/* A tree of up to so many processes is never folded. */
#define FOLD_SMALL_TREE 50
/* A folded tree ends here, unless another depth is asked for. */
#define FOLD_USUAL_DEPTH 24

enum fold_key {
	FOLD_BY_START,
	FOLD_BY_PID,
	FOLD_BY_COMM,
	/* These put the largest first. */
	FOLD_BY_ELAPSED,
	FOLD_BY_PROCESSES,
	FOLD_BY_FAILED,
	FOLD_BY_OWN,
	FOLD_BY_TOTAL,
};

struct fold_order {
	enum fold_key key;
	enum usage_part part; /* of the last two keys */
};

struct fold_row {
	const uint32_t *members; /* places in the tree */
	struct crowd crowd;	 /* the members alone */
	struct sum total;	 /* with their descendants */
	uint32_t below;		 /* how many those are */
	uint32_t depth;		 /* 0 for a root */
	bool is_mixed;		 /* slight siblings of several programs */
	bool is_closed;		 /* its descendants get no rows */
	bool is_last;		 /* among its siblings */
};

struct fold {
	const struct tree *tree;
	bool folds;
	size_t depth; /* how many levels below the roots get rows; SIZE_MAX if none is asked for */
	struct fold_order order;
	/* Gets each row, after its parent's. The row is valid during the call. */
	int (*take)(void *context, const struct fold_row *row);
	void *context;
};

int fold_walk(const struct fold *fold, struct kerf_err *err);

/* Where a row belongs in an order: the smallest first. Not for FOLD_BY_COMM. */
int64_t fold_rank(const struct tree *tree, struct fold_order order, const struct fold_row *row);
