/* Where a writer's blocks go: a file, a ring, a row of files, a connection. */
#pragma once

#include "format/batch.h"

/* A block before it has its place in a file. All that it points to is borrowed for one call. */
struct piece {
	/* Its kind, times and counts. A catalog's has only a primer, if its record is that one. */
	struct block_header header;
	const void *bytes; /* the body; of a catalog its plain records, and of an index nothing */
	size_t len;
	const struct catalog *catalog; /* so far */

	bool starts_part; /* a checkpoint with all that a file needs to start with */
	int64_t wall_ns;  /* of such a one; or KERF_UNKNOWN */
};

enum sink_need {
	SINK_TAKES_EVENTS,
	SINK_WANTS_CHECKPOINT,
	SINK_WANTS_PART,
	SINK_IS_FULL, /* events become a loss */
};

/* It is called from the writer's thread. A failure is final. */
struct block_sink {
	/* Before each block of events, with the time that those before it have reached. */
	enum sink_need (*need)(struct block_sink *sink, int64_t floor_ns);
	int (*put)(struct block_sink *sink, const struct piece *piece, struct kerf_err *err);
	/* May be NULL. Sees the events of a block that has been put. Lists are not decoded. */
	int (*watch)(struct block_sink *sink, const struct kerf_batch *batch, struct kerf_err *err);
	bool makes_parts;
	uint64_t bytes; /* written so far */
};
