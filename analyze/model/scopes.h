/*
 * The sets of variables of a trace: one for all, or one for each process.
 *
 * A process starts with a copy of its parent's. The copy is made only when one of them assigns.
 */
#pragma once

#include "libtrace/state/processes.h"
#include "libtrace/state/variables.h"

#define SCOPES_MAX_VARIABLES (4u << 20)

struct scope {
	struct process *process; /* held */
	struct variables *own;	 /* NULL until the process assigns */
	struct heritage *inherited, *bequeathed;
};

struct scopes {
	bool each_process;
	bool keep_ended; /* a process's variables outlast it */
	struct variables_listener listener;

	struct variables shared;
	struct slots by_process;
	struct variables *current; /* the set that the listener is being told of */
};

/* Set the first three fields before this. */
void scopes_init(struct scopes *scopes);
void scopes_free(struct scopes *scopes);

int scopes_started(struct scopes *scopes, struct process *process, struct kerf_err *err);
int scopes_ended(struct scopes *scopes, const struct process *process, struct kerf_err *err);

/* Makes the set that a process assigns to the current one. process may be NULL. */
int scopes_enter(struct scopes *scopes, const struct process *process, struct kerf_err *err);

/* Removes every variable, and tells the listener. */
int scopes_clear(struct scopes *scopes);
