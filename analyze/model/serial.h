/*
 * The stretches in which only one process was at work, gathered into steps.
 *
 * A process counts as at work, also when asleep, while it has no child that is. But one that
 * sleeps off the critical path is no company for one that runs.
 *
 * A step is the process that best names some such time: a script of a thousand short commands is
 * one step, and so is the one long command under a shell.
 */
#pragma once

#include "analyze/model/critical_path.h"

struct serial_step {
	uint32_t place;
	uint32_t processes;	/* it and its descendants, as far as they ran alone in this step */
	int64_t from_ns, to_ns; /* its first and last such moment */
	struct spent spent;
	uint32_t main;	 /* a process of the program that has most of that time, if any has */
	int64_t main_ns; /* what that program has */
};

/* Starts as { 0 }. */
struct serial {
	struct serial_step *steps; /* the longest first */
	size_t count, capacity;
	int64_t alone_ns; /* in all, which may be more than the steps have */
};

int serial_find(struct serial *serial, const struct activity *activity,
		const struct critical_path *path, struct kerf_err *err);
void serial_free(struct serial *serial);

/* What names a step. Where descendants have its time, that is the image that started them. */
const struct tree_exec *serial_step_exec(const struct tree *tree, const struct serial_step *step);
