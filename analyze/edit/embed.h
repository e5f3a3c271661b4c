/* The step of a copy after which its stacks need no binaries. */
#pragma once

#include "analyze/edit/copy.h"
#include "analyze/model/code/stack_copy.h"

/* Starts as { 0 }. */
struct embedding {
	struct copy_step step;
	struct code *code;
	struct copy *copy;
	struct embedding_plan {
		struct sample_plan sample;
		bool unwinds;
	} * plans; /* by the source's type ids */
	size_t plan_capacity;
	struct unwound unwound;
	struct kerf_err *err;
};

/* The code has just found every address of the trace. */
void embedding_prepare(struct embedding *embedding, struct code *code);
void embedding_free(struct embedding *embedding);
