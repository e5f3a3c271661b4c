/*
 * A process's user and cgroup. Since Linux 6.13 a pidfd tells them by number, in a twentieth of
 * the time that /proc takes to spell them out, and most programs have those of the one before.
 */
#pragma once

#include "record/image.h"

/* Starts as { 0 }. */
struct badge {
	pid_t pid; /* that fd is for; 0 for none */
	int fd;
	uint64_t cgroup_id; /* 0 for unknown */
	struct buffer cgroup;
};

void badge_close(struct badge *badge);
/* Gets ready for this process's exec, in place of the one before. */
void badge_expect(struct badge *badge, pid_t pid);
/*
 * Sets the uid and the cgroup of a stopped process; the text lasts until the next call. False if
 * the kernel does not tell them this way.
 */
bool badge_read(struct badge *badge, struct procfs *procfs, pid_t pid, struct image *image);
