/* The tables that stats prints. */
#pragma once

#include "analyze/commands/questions.h"

/* A row of statistics or a single figure for each answer. */
int stats_print_table(struct call *call, const struct questions *questions);
int stats_print_slowest(struct call *call, const struct questions *questions);
