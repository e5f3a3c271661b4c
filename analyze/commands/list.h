/* The lists that are about this machine, and not about a trace. */
#pragma once

#include "analyze/commands/command.h"

/* word may be NULL. It returns as a command's run does. */
int list_events(struct call *call, const char *word);
int list_counters(struct call *call, const char *word);
