#include "analyze/edit/pace.h"

#include "libtrace/emit/protocol.h"

#define TICK_NS (50 * NS_PER_MS)

int pace_await(struct pace *p, int64_t time_ns)
{
	struct edition *e = p->edition;
	p->started_ns = p->started_ns ?: monotonic_ns();
	for (double until_ns;
	     (until_ns = (double)((p->ticks + 1) * TICK_NS) * p->speed) < (double)time_ns;) {
		int64_t due_ns = p->started_ns + ++p->ticks * TICK_NS;
		struct timespec due = { due_ns / NS_PER_S, due_ns % NS_PER_S };
		while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL) == EINTR)
			;
		TRY(edition_check(e, kerf_writer_flush(e->writer, (int64_t)until_ns, e->err)));
	}
	return 0;
}
