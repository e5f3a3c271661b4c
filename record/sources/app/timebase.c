#include "record/sources/app/timebase.h"

#include <fcntl.h>
#include <math.h>

#include "format/cleanup.h"
#include "libtrace/emit/protocol.h"

/* The rate is measured over one or two of these, so it follows what NTP does to the clock. */
#define BASELINE_NS (NS_PER_S / 2)
/* Once it rests on this long, a rate that jumps means a suspend, and not a better measurement. */
#define TRUSTED_NS (10 * NS_PER_MS)

#ifdef COUNTER_CLOCK_SOURCE
/* The kernel uses the counter only while it finds it steady and equal on all CPUs. */
static bool kernel_uses_counter(void)
{
	static const char wanted[] = COUNTER_CLOCK_SOURCE "\n";
	char name[32] = "";
	AUTO_CLOSE int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
				 O_RDONLY | O_CLOEXEC);
	return fd >= 0 && read(fd, name, sizeof(name) - 1) > 0 && !strcmp(name, wanted);
}
#else
#define kernel_uses_counter() false
#define counter_read() 0
#endif

static struct timebase_pair take_pair(const struct timebase *timebase, const struct recorder *r)
{
	struct timebase_pair best = { .time_ns = recorder_now(r) };
	best.ticks = (uint64_t)(best.time_ns + r->origin_ns);

	/* The narrowest of a few tries was not interrupted. */
	int64_t least_ns = INT64_MAX;
	for (int attempt = 0; timebase->use_counter && attempt < 4; attempt++) {
		int64_t before_ns = recorder_now(r);
		uint64_t ticks = counter_read();
		int64_t took_ns = recorder_now(r) - before_ns;
		if (took_ns < least_ns) {
			least_ns = took_ns;
			best = (struct timebase_pair){ ticks, before_ns + took_ns / 2 };
		}
	}
	return best;
}

void timebase_init(struct timebase *timebase)
{
	*timebase = (struct timebase){ .use_counter = kernel_uses_counter(), .ns_per_tick = 1 };
}

void timebase_start(struct timebase *timebase, const struct recorder *recorder)
{
	timebase->now = timebase->old = timebase->older = take_pair(timebase, recorder);
}

void timebase_update(struct timebase *t, const struct recorder *recorder)
{
	bool trusted = t->now.time_ns - t->older.time_ns >= TRUSTED_NS;
	t->now = take_pair(t, recorder);
	if (t->now.ticks == t->older.ticks)
		return;

	double rate = (double)(t->now.time_ns - t->older.time_ns) /
		      (double)(t->now.ticks - t->older.ticks);
	if (trusted && fabs(rate / t->ns_per_tick - 1) > 0.01) {
		t->old = t->older = t->now;
		return;
	}
	t->ns_per_tick = rate;
	if (t->now.time_ns - t->old.time_ns >= BASELINE_NS) {
		t->older = t->old;
		t->old = t->now;
	}
}
