/* One connection to a listener. All that comes through it is untrusted. */
#pragma once

#include "analyze/collect/depot.h"

/* Starts as { .fd = ..., .file = -1 }. */
struct caller {
	int fd, file;
	char peer[NI_MAXHOST];
	int64_t heard_ns;
	struct buffer input;

	bool is_greeted, is_finished;
	struct hello hello; /* its offset is that of the input */
	char *path;
	uint64_t file_bytes;
};

void caller_close(struct caller *caller);

/* Reads what has come. After a failure, of this or the next two, the caller is to be closed. */
int caller_read(struct caller *caller, struct kerf_err *err);
/* 1 once its hello is whole, which then must be accepted or refused. */
int caller_take_hello(struct caller *caller, struct kerf_err *err);
int caller_accept(struct caller *caller, struct depot *depot, struct kerf_err *err);
/* Writes the whole blocks that it has, and acknowledges them. */
int caller_store(struct caller *caller, struct depot *depot, struct kerf_err *err);
