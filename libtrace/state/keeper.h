/* The state that a writer keeps for its checkpoints. */
#pragma once

#include "libtrace/state/checkpoint.h"

struct keeper;

/* Levels are needed only where a checkpoint can become the start of a part. */
int keeper_new(bool keeps_levels, struct keeper **ret, struct kerf_err *err);
void keeper_free(struct keeper *keeper);

/* Whether it looks into the values of such events. */
bool keeper_wants(const struct keeper *keeper, const struct kerf_type *type);
int keeper_apply(struct keeper *keeper, const struct kerf_batch *batch, struct kerf_err *err);
int keeper_restore(struct keeper *keeper, const struct kerf_batch *checkpoint,
		   struct kerf_err *err);

/* Fills rows, which is empty, with no more than one block holds. They are not yet in order. */
int keeper_describe(struct keeper *keeper, const struct catalog *catalog, int64_t time_ns,
		    bool with_levels, struct rows *rows, struct kerf_err *err);
/* From the epoch, by the last pairing of the clocks; or KERF_UNKNOWN. */
int64_t keeper_wall_ns(const struct keeper *keeper, const struct catalog *catalog, int64_t time_ns);
