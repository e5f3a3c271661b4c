/* The gates of --fail-on. */
#pragma once

#include "analyze/commands/questions.h"

/* After the query has run. Says what failed, and gives 0, EXIT_FAILED or EXIT_UNJUDGED. */
int gates_judge(struct call *call, const struct gate *gates, size_t count);
