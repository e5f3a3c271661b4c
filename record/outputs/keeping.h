/* The options that say how a recording is kept, where that is not as one file. */
#pragma once

#include <stdbool.h>

#include "format/arena.h"
#include "format/error.h"

#define USUAL_SNAPSHOTS 10

/* One --snapshot-on. */
struct span_limit {
	const char *name;
	int64_t ns;
	struct span_limit *next;
};

/* Starts as USUAL_KEEPING. A number is 0 where its option is not given. */
struct keeping {
	int64_t ring_bytes;
	const char *socket;
	struct span_limit *limits;
	int64_t gap_ns;
	bool gap_named;
	int64_t rotate_bytes, rotate_ns;
	size_t keep;
	const char *address;
	int64_t send_bytes;
	bool send_bytes_named;
	int64_t last_ns; /* of --snapshot */
};

#define USUAL_KEEPING ((struct keeping){ .gap_ns = 10 * NS_PER_S, .send_bytes = 8 << 20 })

/* Passes over an option that is none of these. value is borrowed. */
int keeping_take(struct keeping *keeping, int option, const char *value, struct arena *arena,
		 struct kerf_err *err);
/* For a recording. output is NULL where -o is not given. */
int keeping_check(const struct keeping *keeping, const char *output, struct kerf_err *err);

static inline bool keeping_rotates(const struct keeping *keeping)
{
	return keeping->rotate_bytes || keeping->rotate_ns;
}
