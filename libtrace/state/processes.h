/* The living processes, as the events of their forks, execs and exits leave them. */
#pragma once

#include "format/batch.h"

#define TIME_UNKNOWN INT64_MIN

/* The parts of a program's image, named as the fields of proc:exec. */
enum image_part {
	IMAGE_COMM,
	IMAGE_FILENAME,
	IMAGE_ARGV,
	IMAGE_UID,
	IMAGE_CGROUP,
	IMAGE_PARTS
};
extern const char *const image_part_names[IMAGE_PARTS];

/* A fork shares its parent's. */
struct process_image {
	unsigned refs;
	struct kerf_value parts[IMAGE_PARTS];
};

/* It stays in memory while it lives, has a descendant that does, or someone holds it. */
struct process {
	int32_t pid;
	unsigned refs;
	uint64_t id; /* from 1, in the order of first sight; unlike a pid, never used twice */
	struct process *parent;	     /* NULL for the recording's command, and where it is unknown */
	struct process_image *image; /* NULL where it is unknown */
	int64_t start_ns;
	bool alive;
	bool marked;  /* for the listener; a child starts with its parent's */
	void *data;   /* the listener's */
	uint32_t row; /* in the checkpoint being written, from 1 */
};

enum process_change {
	PROCESS_STARTED,
	PROCESS_EXECUTED,
	PROCESS_ENDED
};

/* Starts as { 0 }. */
struct processes {
	struct slots living;
	uint64_t count;
	/* May be NULL. event is NULL where the change is only inferred. */
	int (*changed)(void *context, struct process *process, enum process_change change,
		       const struct run *event);
	void *context;
	struct process_plan *plans; /* by type id */
	size_t plan_capacity;
};

void processes_free(struct processes *processes);
bool processes_wants(const struct kerf_type *type);
/* A run of another type changes nothing. */
int processes_run(struct processes *processes, const struct run *run, struct kerf_err *err);

static inline struct process *processes_find(const struct processes *processes, int32_t pid)
{
	const struct slot *slot = slots_find(&processes->living, hash_word(0, (uint32_t)pid));
	return slot ? slot->item : NULL;
}

/* Adds a living process, and ends any other with its pid. parent and event may be NULL. */
int processes_start(struct processes *processes, int32_t pid, struct process *parent,
		    int64_t start_ns, const struct run *event, struct process **ret,
		    struct kerf_err *err);
int processes_execute(struct processes *processes, struct process *process,
		      const struct kerf_value *parts, const struct run *event,
		      struct kerf_err *err);
int processes_end(struct processes *processes, struct process *process, const struct run *event);

static inline struct process *process_hold(struct process *process)
{
	if (process)
		process->refs++;
	return process;
}

void process_release(struct process *process);

/* process may be NULL. */
static inline struct kerf_value process_part(const struct process *process, enum image_part part)
{
	return process && process->image ? process->image->parts[part] : VALUE_ABSENT;
}
