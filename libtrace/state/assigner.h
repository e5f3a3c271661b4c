/* Carrying out the assignments among a batch's events. */
#pragma once

#include "format/batch.h"
#include "libtrace/state/statement.h"
#include "libtrace/state/variables.h"

/* The variable that a series of events assigns, so that its path is resolved once a batch. */
struct shortcut {
	struct variable *variable;
	uint64_t epoch;
};

/* Starts as { 0 }. */
struct assigner {
	struct run now; /* the one event being carried out, for listeners */
	/* May be NULL. Sees what assigner_run() is about to assign; an absent value removes. */
	int (*witness)(void *context, const struct kerf_value *keys, size_t count,
		       struct kerf_value value);
	void *context;

	uint64_t refused; /* assignments that would have passed the limit on variables */
	uint64_t skipped; /* assignments that made no sense when they came */
	struct kerf_err first_skipped;

	struct plan *plans; /* by type id */
	size_t plan_capacity;
	struct run *lasts; /* of a steady batch: each series' last event, the latest first */
	size_t last_count;
	struct arena statements, shortcuts, scratch;
};

void assigner_free(struct assigner *assigner);

/* Whether a type looks like an assignment. If it is malformed, its events change nothing. */
bool assigner_wants(const struct kerf_type *type);

/* Call it for each batch, before any of its runs. */
int assigner_start(struct assigner *assigner, const struct kerf_batch *batch, struct kerf_err *err);
/* A run of a type that is no assignment, or was not decoded, changes nothing. */
int assigner_run(struct assigner *assigner, struct variables *variables, const struct run *run,
		 struct kerf_err *err);

/*
 * A batch is steady if all its assignments only set variables that have a value already, and many
 * times each. Its state can then be had from each series' last event, in place of all its runs.
 */

/* 1 if the batch is steady. Call it after assigner_start(); it changes no variable. */
int assigner_resolve(struct assigner *assigner, struct variables *variables,
		     const struct kerf_batch *batch, struct kerf_err *err);
/* For a group of a steady batch; NULL if it is no assignment. *ret_shortcuts goes by series. */
const struct statement *assigner_statement(const struct assigner *assigner,
					   const struct group *group,
					   const struct shortcut **ret_shortcuts);
/* Brings the variables to the end of a steady batch, and tells no listener. */
int assigner_conclude(struct assigner *assigner, const struct kerf_batch *batch,
		      struct kerf_err *err);
