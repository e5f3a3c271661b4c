/* The columns of tree: which there are, which are chosen, and their cells. */
#pragma once

#include "analyze/commands/census.h"
#include "analyze/commands/counted.h"
#include "analyze/model/fold.h"

#define TREE_MAX_COLUMNS 224

/* A row: a process, several that are folded, a group of --by, or threads. */
struct tree_line {
	const struct fold_row *row;
	const struct tree_node *node;	  /* NULL unless the row is one process */
	const struct tree_thread *thread; /* for a row of threads, the first of them */
	const char *command;		  /* as text shows it, with its branches */
	const struct counter_sum *sums;	  /* of a group; else they are made from the row */
	size_t sum_count;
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

	const char *list; /* that of --columns, or NULL */
	struct counter_book book;
	struct tree_column *counted;		    /* for each of the first trace's entries */
	struct counter_sum sums[BOOK_MAX_COUNTERS]; /* of the line at hand */
	size_t counted_left_out;		    /* for want of room */
};

void tree_columns_free(struct tree_columns *columns);
/* Before any trace is read. list is that of --columns, or NULL. */
void tree_columns_prepare(struct tree_columns *columns, const char *list);
/* For each trace of the census. The first adds the columns to the call's table. */
int tree_columns_meet(struct tree_columns *columns);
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
/* The put of a column for an entry of the book, whose place is the part. */
void tree_put_counted(struct tree_columns *columns, const struct tree_line *line, int part);
