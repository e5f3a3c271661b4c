/* A cheaper way than tracefs for all exits of system calls, and for the commonest entries. */
#pragma once

#include "record/sources/tracefs/instance.h"

struct call_rings;

/* They are about as large as the instance's. -ENOTSUP, and why, where they cannot be had. */
int call_rings_open(const struct instance *instance, const struct tep_event *exit, bool takes_all,
		    struct call_rings **ret, struct kerf_err *err);

/* All of these allow NULL for the rings. */

void call_rings_close(struct call_rings *rings);
/* Whether they take this tracepoint's place. */
bool call_rings_adopt(struct call_rings *rings, const struct tep_event *event);
/* They follow what it starts, too. */
void call_rings_list(struct call_rings *rings, pid_t host_tid);
void call_rings_switch(struct call_rings *rings, bool is_on);
int call_rings_join(struct call_rings *rings, struct merge *merge, struct kerf_err *err);
/* The calls, of any thread, for which the kernel has not run them since the last time. */
uint64_t call_rings_missed(struct call_rings *rings);
