/* The state so far as the rows of a checkpoint block: writing it, and taking it back. */
#pragma once

#include "libtrace/rows.h"
#include "libtrace/state/assigner.h"
#include "libtrace/state/levels.h"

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

/* The pids from first on and before end. One that is unknown counts as 0. */
struct pid_range {
	int64_t first, end;
};

#define ALL_PIDS ((struct pid_range){ 0, INT32_MAX + INT64_C(1) })

static inline bool pid_range_has(struct pid_range range, int32_t pid)
{
	return MAX(pid, 0) >= range.first && pid < range.end;
}

/* What a checkpoint left out. */
struct omitted {
	uint64_t variables, processes;
	int64_t loss_until_ns;	/* how far the losses before it reach; INT64_MIN for none */
	bool is_stale;		/* assignments were among them */
	struct pid_range about; /* it says nothing of other pids */
};

#define NOTHING_OMITTED ((struct omitted){ .loss_until_ns = INT64_MIN, .about = ALL_PIDS })

struct omitted checkpoint_omitted(const struct kerf_batch *checkpoint);
void omitted_join(struct omitted *omitted, struct omitted more);
/* Takes the Nth event of a group of kerf:loss. */
void omitted_add_loss(struct omitted *omitted, const struct group *group, uint32_t event);

/* A state to describe. Its parts are borrowed, and variables and levels may be NULL. */
struct state_view {
	struct processes *processes;
	const struct variables *variables;
	struct levels *levels;
	struct omitted omitted; /* already */
	int64_t time_ns;

	/* Takes a row, of checkpoint_types[] or of a level's own type: as checkpoint_add_row(). */
	int (*put)(void *context, const struct kerf_type *type, int64_t time_ns,
		   const struct kerf_origin *origin, struct kerf_value *values,
		   struct kerf_err *err);
	/* May be NULL. Whether a living process is wanted, with its ancestors. */
	bool (*keeps)(void *context, const struct process *process);
	void *context;
};

int checkpoint_describe(const struct state_view *description, struct kerf_err *err);
/* 1 if the row was added, 0 if there is no room for it. All the rows then fit into one block. */
int checkpoint_add_row(struct rows *rows, const struct kerf_type *type, int64_t time_ns,
		       const struct kerf_origin *origin, const struct kerf_value *values,
		       struct kerf_err *err);

/*
 * These bring the state of those pids in the range that it is about up to a checkpoint. What one
 * that omits nothing lacks is removed.
 */
int checkpoint_restore_variables(const struct kerf_batch *checkpoint, struct pid_range range,
				 struct variables *variables, struct kerf_err *err);
int checkpoint_restore_processes(const struct kerf_batch *checkpoint, struct pid_range range,
				 struct processes *processes, struct kerf_err *err);
