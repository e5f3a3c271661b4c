/* For replay.c: taking each event to the state, and then to the consumers that want it. */
#pragma once

#include "analyze/model/replay.h"

#define TELL_ALL(replay, callback, ...)                                \
	for (struct consumer *c = (replay)->consumers; c; c = c->next) \
		if (c->callback)                                       \
	TRY(c->callback(c->context, ##__VA_ARGS__))

/* These two are callbacks, of the reader and of the processes. */
bool delivery_wants(void *replay, const struct kerf_type *type, int field);
int delivery_process(void *replay, struct process *process, enum process_change change,
		     const struct run *event);

int delivery_batch(struct replay *replay, const struct kerf_batch *batch);
int delivery_gap(struct replay *replay, const struct gap *gap);
/* Tells of the marks up to this time. */
int delivery_pass_marks(struct replay *replay, int64_t time_ns);
