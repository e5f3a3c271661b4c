/* A new trace, made of the types, facts and events of another, which a step may change on the way.
 */
#pragma once

#include "analyze/model/replay.h"

/* Each callback that fails describes that in the copy's err. */
struct copy_step {
	/*
	 * Once for each type. It may change the description, whose fields have room for
	 * KERF_MAX_FIELDS. 1 to get its events.
	 */
	int (*type)(void *context, struct kerf_type *type, struct kerf_field *fields);
	/* Makes the event's values fit that description. They must last until the next call. */
	int (*event)(void *context, const struct run *event, struct kerf_value *values);
	bool (*keeps_fact)(void *context, const char *name);
	void *context;
};

/* Starts as { 0 }. */
struct copy {
	struct kerf_writer *writer;
	const char *name;	      /* of the output, for messages */
	const struct copy_step *step; /* borrowed; may be NULL */
	uint64_t events;

	struct replay *replay;
	struct copied_type *types; /* by the source's ids */
	size_t type_capacity;
	uint32_t fact_count;
	struct kerf_value values[KERF_MAX_FIELDS];
	struct kerf_err *err;
};

/* Borrows fd. */
int copy_open(struct copy *copy, int fd, const char *name, struct kerf_err *err);
void copy_close(struct copy *copy);

/* Runs a replay that has been opened, and finishes the copy. What damage took becomes a loss. */
int copy_replay(struct copy *copy, struct replay *replay);
