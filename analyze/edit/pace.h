/* Writing an edition no faster than its events happened, or so many times as fast. */
#pragma once

#include "analyze/edit/edition.h"

/* Starts with the first two set, and the rest zero. */
struct pace {
	struct edition *edition;
	double speed;
	int64_t started_ns; /* on the monotonic clock */
	int64_t ticks;	    /* that have passed, each with a block */
};

/* Before an event of this time is added: writes the earlier ones out, each when it is due. */
int pace_await(struct pace *pace, int64_t time_ns);
