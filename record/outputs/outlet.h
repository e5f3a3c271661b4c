/* An output that is more than one file: a ring, a row of parts, a connection. */
#pragma once

#include "libtrace/block_sink.h"

struct recorder;

struct outlet {
	struct block_sink sink;
	/* May be NULL. Once the trace's clock has been set; no thread is started before. */
	int (*start)(struct outlet *outlet, struct kerf_err *err);
	/* After the writer's end. Without has_run it leaves nothing behind. It frees the outlet.
	 * -ECANCELED comes with a whole message, and any other failure with a cause. */
	int (*close)(struct outlet *outlet, bool has_run, uint64_t *ret_bytes,
		     struct kerf_err *err);
};

/* At its end, what the ring holds is written to fd, which is borrowed and may be -1. */
int flight_open(struct recorder *recorder, int fd, struct outlet **ret, struct kerf_err *err);
int rotation_open(struct recorder *recorder, struct outlet **ret, struct kerf_err *err);
int sender_open(struct recorder *recorder, struct outlet **ret, struct kerf_err *err);

/* From the event loop: asks a flight recorder, if this is one, for a snapshot up to now. */
PRINTF(2, 3) void flight_ask(struct recorder *recorder, const char *reason, ...);
