/* How the machine's disks and CPUs hang together, as sysfs has it. */
#pragma once

#include "record/recorder.h"

/* Writes it as assignments to the variable devtree: the disks, the CPUs, or both. */
int devtree_write(struct recorder *recorder, struct procfs *sysfs, unsigned sample_parts,
		  struct kerf_err *err);

/* Whether what a disk does is counted for another too. Absent where sysfs does not have it. */
struct kerf_value devtree_is_stacked(void *sysfs, struct kerf_value disk);
/* The same for a device number, as in "8:0", and false where that is unknown. */
bool devtree_stacks(struct procfs *sysfs, const char *number, size_t len);
