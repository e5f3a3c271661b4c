/* What each process has mapped to run, at the time up to which the rings have been read. */
#pragma once

#include "record/sources/stacks/objects.h"

struct region {
	uint64_t start, end, offset;
	struct object *object; /* NULL for code that the process has made */
};

struct space {
	pid_t pid;
	struct region *regions; /* by address */
	size_t count, capacity;
	uint32_t made_number;
	int64_t read_ns;     /* from /proc, which has overtaken all earlier records */
	int64_t tried_ns;    /* the same, whether /proc had it or not */
	int64_t recorded_ns; /* since when its process is the recording's; INT64_MAX if not */
	int64_t gone_ns;
};

/* Starts as { 0 }, but for the recorder of its objects. */
struct spaces {
	struct objects objects;
	struct slots by_pid;
	int64_t lost_ns; /* records were last lost */
	int64_t review_ns;
};

void spaces_free(struct spaces *spaces);
/* Makes one where there is none. */
int spaces_find(struct spaces *spaces, pid_t pid, struct space **ret, struct kerf_err *err);
/* Frees those of processes that had ended by a time. */
void spaces_review(struct spaces *spaces, int64_t reached_ns);

/* Each is for one of the kernel's records. An exec gives no parent. */
int spaces_restart(struct spaces *spaces, pid_t pid, pid_t parent, int64_t time_ns,
		   struct kerf_err *err);
int spaces_map(struct spaces *spaces, pid_t pid, uint64_t start, const struct sighted_file *file,
	       int64_t time_ns, struct kerf_err *err);
/* Takes what /proc has now, if it has anything. */
int spaces_read(struct spaces *spaces, struct space *space, struct kerf_err *err);

/* Makes an address of the process one of the trace. 1, or 0 where there is no code. */
int spaces_translate(struct spaces *spaces, struct space *space, uint64_t *address,
		     struct kerf_err *err);
