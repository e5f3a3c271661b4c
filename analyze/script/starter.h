/* A first script for a trace, to be changed. */
#pragma once

#include "analyze/query/selection.h"

/* The selection's replay has been run. Whatever a name in the trace holds, it stays text. */
int starter_write(struct buffer *out, struct selection *selection, const struct survey *survey,
		  struct kerf_err *err);
