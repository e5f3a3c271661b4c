/* Matching the system calls that begin and end within one batch, straight from its columns. */
#pragma once

#include "analyze/model/kernel/calls.h"

struct call_takers {
	/* Each entry and exit that is left over, in its thread's order. */
	int (*event)(void *context, const struct run *event);
	/* Whole calls of one name and one thread, and the entry of the first. */
	int (*alike)(void *context, const struct syscall *call, const struct run *entry,
		     const int64_t *begins_ns, const int64_t *durations_ns, size_t count);
	void *context;
};

int call_columns_match(const struct calls *calls, const struct kerf_batch *batch,
		       struct arena *scratch, const struct call_takers *takers);
