/* A plot's points as JSON, one a line, or as CSV with a column for each series. */
#pragma once

#include "analyze/commands/curves.h"

int plot_print_table(struct curves *curves);
