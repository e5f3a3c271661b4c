/* The files that processes run code from. A trace has only those that a stack goes through. */
#pragma once

#include "format/code.h"
#include "record/recorder.h"

#define BUILD_ID_BYTES 20

/* What the kernel tells of a mapping. */
struct sighted_file {
	const char *path;
	uint64_t device, inode; /* 0 where it has given the build id instead */
	uint8_t build_id[BUILD_ID_BYTES], build_id_bytes;
	uint64_t offset, bytes;
};

struct object {
	struct sighted_file file;
	uint32_t number; /* NO_OBJECT until a stack has needed it */
	bool is_told;
	unsigned refs;
	uint64_t hash;
	char path[];
};

/* Starts as { 0 }, but for the recorder. */
struct objects {
	struct recorder *recorder;
	struct slots by_file;
	struct slots numbers; /* by description */
};

void objects_free(struct objects *objects);
/* Holds it. NULL when memory ran out. */
struct object *objects_find(struct objects *objects, const struct sighted_file *file);
/* object may be NULL. */
void objects_release(struct objects *objects, struct object *object);

/* Gives it its number, and the trace its description. pid has it mapped, or had. */
int objects_tell(struct objects *objects, struct object *object, pid_t pid, struct kerf_err *err);
/* The same for all the code that a process has made for itself. */
int objects_tell_made(struct objects *objects, pid_t pid, uint32_t *ret, struct kerf_err *err);
