/* Counters that follow CPUs: each is read at the start, at each interval and at the end. */
#pragma once

#include "record/sources/counters/counters.h"

/* Sets counters->cores. Close it even if this fails. */
int cores_open(struct counters *counters, struct kerf_err *err);
void cores_close(struct cores *cores);

int cores_start(struct cores *cores, struct kerf_err *err);
int cores_drain(struct cores *cores, int64_t now_ns, struct settled *settled, struct kerf_err *err);
int cores_read(struct cores *cores, struct kerf_err *err);
