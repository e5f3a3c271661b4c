/* Where the recorder finds a file of a container or a chroot, also once that has ended. */
#pragma once

#include "record/procfs.h"

/* The caller frees it. NULL where the path is the same, or there is no way to the file. */
char *whereabouts_find(struct procfs *procfs, pid_t pid, const char *path);
