/*
 * System calls as strace prints them, and functions within each other. A line stays open after an
 * entry, so that its exit can end it.
 */
#pragma once

#include "analyze/model/kernel/calls.h"
#include "analyze/model/kernel/nests.h"

/* Starts as { 0 }, but for the replays of the first two. */
struct call_lines {
	struct calls calls;
	struct nests nests;
	struct slots entries; /* each thread's call */
	bool has_exits;

	/* Of the last step. */
	const struct syscall *call; /* NULL for a function */
	struct nest_step step;
	int64_t duration_ns; /* -1 for unknown */

	bool is_open;
	struct kerf_origin open_origin;
	const struct syscall *open_call;
	uint64_t open_frame;
};

enum call_step {
	STEP_PLAIN, /* it is printed as any other event */
	STEP_OWN,   /* call_lines_put() prints it */
	STEP_DONE,  /* it has ended the open line */
};

void call_lines_free(struct call_lines *lines);
/* 1 for the type of an entry or an exit. */
int call_lines_bind(struct call_lines *lines, const struct kerf_type *type, bool *fields);
/* For each event of such a type, printed or not. Gives a call_step. */
int call_lines_step(struct call_lines *lines, const struct run *event, struct buffer *out);
/* Appends the event of the last step, with the end of its line or without. */
void call_lines_put(struct call_lines *lines, const struct run *event, struct buffer *out);
/* Ends the open line, if there is one. */
void call_lines_break(struct call_lines *lines, struct buffer *out);
/* After a loss, no exit belongs to a known entry. */
void call_lines_forget(struct call_lines *lines, struct buffer *out);
