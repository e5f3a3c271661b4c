/*
 * What a selection keeps of a trace, as one that stands alone. Beside the selected events it has
 * the state at its start, the lives of their processes and ancestors, and all losses.
 */
#pragma once

#include "analyze/edit/copy.h"
#include "analyze/query/query.h"

struct excerpt_request {
	struct edition *edition;
	struct copy_step *steps;
	const char *selection_text; /* for the fact that tells of it */
	double speed; /* events are written at so many times their pace; 0 for at once */

	bool any_type, any_event; /* set: whether the selection has kept one */
};

/* Reads the input's one trace under the query's selection, and finishes the edition. */
int excerpt_write(struct excerpt_request *request, struct query *query, struct input *input);
