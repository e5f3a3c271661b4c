/* The table of a comparison: its columns, and a row's cells. */
#pragma once

#include "analyze/commands/compare/contest.h"

int cells_start(struct contest *contest);
/* Under --tree, indent stands before a process. */
int cells_put(struct contest *contest, const struct row *row, const char *indent);
/* A line of text in a tree that stands for rows. */
void cells_put_remark(struct contest *contest, const char *indent, const char *remark);

/* branches.c: the two trees as one. Gives how many nodes are folded away. */
int branches_put(struct contest *contest);
const char *cells_kind_name(enum row_kind kind);
