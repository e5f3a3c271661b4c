/* Each selected process, at its end or the trace's. */
#pragma once

#include "analyze/query/selection.h"

struct lives {
	struct selection *selection; /* is open */
	/* exit is NULL where that was not seen. */
	int (*take)(void *context, const struct process *process, int64_t end_ns,
		    const struct run *exit);
	void *context;
	struct consumer consumer;
};

void lives_attach(struct lives *lives);
/* Absent where there is no exit, or no such field. */
struct kerf_value lives_exit_field(const struct run *exit, const char *name);
