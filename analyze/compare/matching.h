/*
 * The process trees of many runs as one. A process is matched by its parent's match, its program,
 * and those words of its command line that both sides have among its like siblings.
 */
#pragma once

#include "analyze/compare/lexicon.h"

#define MATCHING_MAX_PROCESSES (1u << 23)
/* As a process's program: the command, which is matched whatever it is. */
#define MATCHING_COMMAND 0

/* Starts as { 0 }, but for base_runs. */
struct matching {
	size_t base_runs; /* the later runs are of the new side */

	/* Run after run, each before its descendants. */
	struct matched {
		uint32_t run, size; /* it and its descendants */
		uint32_t program, line;
	} * processes;
	size_t count, capacity;
	struct lexicon words, lines; /* a line is the numbers of its words */

	/* From matching_run(). Node 0 is above the roots, and each comes after its parent. */
	struct node {
		uint32_t parent;
		uint32_t first, count; /* among the members */
		uint32_t first_child, child_count;
	} * nodes;
	size_t node_count, node_capacity;
	uint32_t *members; /* places among the processes; a node's are in the order of their runs */
};

void matching_free(struct matching *matching);
/* The number of a command line, which may be absent; 0 when memory ran out. */
uint32_t matching_line(struct matching *matching, struct kerf_value argv);
int matching_add(struct matching *matching, struct matched process, struct kerf_err *err);
int matching_run(struct matching *matching, struct kerf_err *err);
