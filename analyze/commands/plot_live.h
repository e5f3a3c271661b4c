/* plot --every on a stream: a line for each value, as its interval ends. */
#pragma once

#include "analyze/commands/curves.h"

/* Starts as { .curves = ... }. */
struct live_plot {
	struct curves *curves;
	bool has_begun;
	double least[QUERY_MAX_MEASURES], most[QUERY_MAX_MEASURES]; /* so far, and 0 */
};

/* As a query's answer_live(). After the query's end it prints the rest. */
int live_plot_print(void *plot);
