/* Setting a replay's processes and variables from a checkpoint. */
#pragma once

#include "analyze/model/replay.h"

/* Tells of what the checkpoint lacks, if the state has nothing else to rest on. */
int resumption_restore(struct replay *replay, const struct kerf_batch *checkpoint);
