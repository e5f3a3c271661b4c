/* Converting the emitters' time stamps to the trace's clock. */
#pragma once

#include "record/recorder.h"

struct timebase_pair {
	uint64_t ticks;
	int64_t time_ns;
};

struct timebase {
	bool use_counter; /* stamps are the CPU's counter, not CLOCK_MONOTONIC */
	struct timebase_pair now, old, older;
	double ns_per_tick;
};

void timebase_init(struct timebase *timebase);
void timebase_start(struct timebase *timebase, const struct recorder *recorder);
/* Pairs the clocks anew. Call it after the stamps were made, and before they are converted. */
void timebase_update(struct timebase *timebase, const struct recorder *recorder);

/* A stamp is untrusted: the result is never later than the last update. */
static inline int64_t timebase_convert(const struct timebase *timebase, uint64_t stamp)
{
	int64_t age = (int64_t)(timebase->now.ticks - stamp);
	if (UNLIKELY(age < 0))
		return timebase->now.time_ns;
	return timebase->now.time_ns - (int64_t)MIN((double)age * timebase->ns_per_tick, 0x1p60);
}
