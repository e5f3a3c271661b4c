/* The step of a copy that takes out command lines, paths, and the names of hosts and users. */
#pragma once

#include "analyze/edit/copy.h"
#include "analyze/edit/scrub.h"

/* Starts as { 0 }. */
struct redaction {
	struct copy_step step;
	struct scrubber scrubber;
	struct arena scratch;
	uint8_t **treatments; /* by the edition's type ids: one for each field */
	size_t treatment_capacity;
	struct kerf_err *err;
};

void redaction_prepare(struct redaction *redaction);
void redaction_free(struct redaction *redaction);
