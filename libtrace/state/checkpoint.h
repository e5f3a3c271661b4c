/* The state so far as the rows of a checkpoint block: keeping it, writing it, and taking it back.
 */
#pragma once

#include "libtrace/rows.h"
#include "libtrace/state/assigner.h"
#include "libtrace/state/processes.h"

/* A checkpoint's cap. Hashes count as variables, and dead ancestors as processes. */
#define CHECKPOINT_MAX_VARIABLES 32768
#define CHECKPOINT_MAX_PROCESSES 16384
#define CHECKPOINT_MAX_BYTES (3u << 20)

/* A writer declares these first, so each one's place is its id. */
enum {
	CHECKPOINT_VARIABLE,
	CHECKPOINT_PROCESS,
	CHECKPOINT_OMITTED,
	CHECKPOINT_TYPES
};
extern const struct kerf_type checkpoint_types[CHECKPOINT_TYPES];

bool checkpoint_owns(const struct kerf_type *type);

static inline bool state_wants(const struct kerf_type *type)
{
	return assigner_wants(type) || processes_wants(type);
}

/* The state that a writer keeps. */
struct keeper;

int keeper_new(struct keeper **ret, struct kerf_err *err);
void keeper_free(struct keeper *keeper);
int keeper_apply(struct keeper *keeper, const struct kerf_batch *batch, struct kerf_err *err);
/* Fills rows, which is empty, with no more than one block holds. */
int keeper_describe(struct keeper *keeper, const struct catalog *catalog, int64_t time_ns,
		    struct rows *rows, struct kerf_err *err);

/* What a checkpoint left out. */
struct omitted {
	uint64_t variables, processes;
	int64_t loss_until_ns; /* how far the losses before it reach; INT64_MIN for none */
};

struct omitted checkpoint_omitted(const struct kerf_batch *checkpoint);

/* These bring state up to a checkpoint. What one that omits nothing lacks is removed. */
int checkpoint_restore_variables(const struct kerf_batch *checkpoint, struct variables *variables,
				 struct kerf_err *err);
int checkpoint_restore_processes(const struct kerf_batch *checkpoint, struct processes *processes,
				 struct kerf_err *err);
