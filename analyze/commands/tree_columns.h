/* The columns of tree: which there are, which are chosen, and their cells. */
#pragma once

#include "analyze/commands/census.h"
#include "analyze/model/fold.h"

#define TREE_MAX_COLUMNS 64

/* A row: a process, several that are folded, a group of --by, or threads. */
struct tree_line {
	const struct fold_row *row;
	const struct tree_node *node;	  /* NULL unless the row is one process */
	const struct tree_thread *thread; /* for a row of threads, the first of them */
	const char *command;		  /* as text shows it, with its branches */
};

/* Starts as { .census = ... }. */
struct tree_columns {
	struct census *census;
	const struct tree_column *chosen[TREE_MAX_COLUMNS];
	size_t count;
	bool is_grouped;
	size_t timeline_width;
	struct buffer text;
	struct arena scratch;
};

void tree_columns_free(struct tree_columns *columns);
/* Adds them to the call's table. list is that of --columns, or NULL. */
int tree_columns_choose(struct tree_columns *columns, const char *list);
int tree_columns_put(struct tree_columns *columns, const struct tree_line *line);
/* Takes the value of --sort. */
int tree_columns_order(const char *name, struct fold_order *ret, struct kerf_err *err);

/* What follows is for the files that define the columns. */

struct tree_column {
	const char *key, *title;
	void (*put)(struct tree_columns *columns, const struct tree_line *line, int part);
	int part;
	enum {
		IN_DATA = 1,	   /* JSON and CSV have it unless --columns is given */
		IN_GROUPS = 2,	   /* it has a meaning under --by */
		IN_GROUP_TEXT = 4, /* and text has it then */
		IS_LEFT = 8,
		IS_SORTED = 16, /* by order */
	} flags;
	unsigned least_width; /* of a terminal on which text has it; 0 for none */
	enum fold_key order;
};

/* It ends with a row without a key. */
extern const struct tree_column tree_column_list[];
