/*
 * How little of a trace gives the pairs that begin within --from and --to. A checkpoint has no open
 * begins, so a trial pass shows whether one can be started from, and how far the ends lie.
 */
#pragma once

#include "analyze/query/pairing.h"

struct pair_window {
	int64_t start_ns; /* for a replay; INT64_MIN for all */
	int64_t until_ns; /* INT64_MAX for all */
};

/* Before the selection is opened for the trace. It widens *window to what this pairing needs. */
int pair_window_widen(struct pair_window *window, const struct pairing *pairing,
		      struct input *input, struct trace *trace, struct kerf_err *err);
