/* Carrying out the assignments among a batch's events. */
#pragma once

#include "format/batch.h"
#include "libtrace/state/statement.h"
#include "libtrace/state/variables.h"

/* Starts as { 0 }. */
struct assigner {
	struct run now; /* the one event being carried out, for listeners */

	uint64_t refused; /* assignments that would have passed the limit on variables */
	uint64_t skipped; /* assignments that made no sense when they came */
	struct kerf_err first_skipped;

	struct plan *plans; /* by type id */
	size_t plan_capacity;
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
