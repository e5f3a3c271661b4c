/*
 * The sets of variables of a trace: one for all, for each host, or for each process.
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
	bool recalls; /* it has run since before a part's start */
};

struct scopes {
	bool each_process, each_host;
	bool keep_ended; /* a process's variables outlast it */
	struct variables_listener listener;

	struct variables shared;
	struct variables recalled; /* for each process: the one set that a part starts with */
	struct slots by_process;
	const struct processes *processes;
	struct variables *current; /* the set that the listener is being told of */
};

/* Set the first four fields before this. */
void scopes_init(struct scopes *scopes);
void scopes_free(struct scopes *scopes);

int scopes_started(struct scopes *scopes, struct process *process, struct kerf_err *err);
int scopes_ended(struct scopes *scopes, const struct process *process, struct kerf_err *err);

/* Makes the set that a process assigns to the current one. process may be NULL. */
int scopes_enter(struct scopes *scopes, const struct process *process, struct kerf_err *err);
/* The same for a host. Its scope has a process that only stands for it, with its first pid. */
int scopes_enter_host(struct scopes *scopes, int host, struct kerf_err *err);
/*
 * Shares out what is in recalled. A process gets the variables that were last assigned by itself,
 * by an ancestor, or by one that has ended.
 */
int scopes_recall(struct scopes *scopes, const struct processes *processes, struct kerf_err *err);

static inline bool scopes_are_apart(const struct scopes *scopes)
{
	return scopes->each_process || scopes->each_host;
}

/* Removes every variable, and tells the listener. */
int scopes_clear(struct scopes *scopes);
