/* The control block of an emitter in another process: finding it, and switching it. */
#pragma once

#include "format/slots.h"
#include "libtrace/emit/protocol.h"
#include "record/procfs.h"

/* The mapped files that have no emitter. Starts as { 0 }, and holds only while none is rewritten.
 */
struct bare_files {
	struct slots ids;
};

struct remote {
	int memory; /* of one image: after an exec it fails, and never reaches the next */
	uint64_t address;
	struct control control;
	int32_t active;
};

/*
 * 1 if the process has an emitter that has started, 0 if not, or -EACCES where its memory is out
 * of reach. bare may be NULL. Close ret in any case.
 */
int remote_open(struct procfs *procfs, struct bare_files *bare, pid_t pid, struct remote *ret);
void remote_close(struct remote *remote);

/* Each is false, with errno, where the process cannot be written to. */
bool remote_turn_on(const struct remote *remote, const char *name);
bool remote_turn_off(const struct remote *remote);
