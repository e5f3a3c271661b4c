/* What tree, explain and compare share: each trace's selected processes, and what is unknown of
 * them. */
#pragma once

#include "analyze/commands/command.h"
#include "analyze/model/tree.h"
#include "format/text.h"
#include "format/units.h"

/* Starts as { 0 }, but for the first five. */
struct census {
	struct call *call;
	bool keeps_threads, keeps_samples;
	bool takes_empty; /* take gets every trace, and tells of its losses itself */
	/* Gets each trace that has a selected process. Under --by, the nodes have their groups. */
	int (*take)(struct census *census);

	struct tree tree;
	struct trace *trace;
	unsigned sleeps_told_by;
	uint64_t first_id;	  /* ids go on from one trace of a folder to the next */
	struct short_text status; /* of the process that is being selected */
	struct nearest programs;  /* to the name that the selection gives */
	bool has_program;	  /* some program has that name */
};

/* Fails if no trace has a selected process. */
int census_run(struct census *census);

/* Why a process that exited can lack its figures, as the end of a sentence. */
void census_put_why_unknown(const struct tree *tree, struct buffer *out);
/* Adds a sentence if the trace may lack processes for want of an engine. */
void census_put_missed(const struct tree *tree, struct buffer *out);
