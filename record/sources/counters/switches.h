/*
 * The counts of every process of a system. Each CPU has one set of events, which the kernel reads
 * at each context switch, and what has been added since the last goes to the thread that leaves.
 */
#pragma once

#include "record/sources/counters/counters.h"

/* Sets counters->switches and its estates. Close them even if this fails. */
int switches_open(struct counters *counters, struct kerf_err *err);
void switches_close(struct switches *switches);

void switches_start(struct switches *switches);
/* The engine has reported all that happened before now_ns. */
int switches_drain(struct switches *switches, int64_t now_ns, struct settled *settled,
		   struct kerf_err *err);
/* After the last drain. */
int switches_finish(struct switches *switches, struct kerf_err *err);
