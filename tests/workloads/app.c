/* Programs as people instrument them. Where times matter, each prints what its trace must show. */
#include <errno.h>
#include <kerf.h>
#include <stdint.h>
#include <wchar.h>

#include "scenario.h"

static char devices[2];
#define AD5 ((void *)&devices[0])
#define AD6 ((void *)&devices[1])

static void queues(long unused __attribute__((unused)))
{
	KERF("#devnames[%s] = %p", "ad5", AD5);
	KERF("#devices[%p].queue = %d", AD5, 0);
	KERF("#devices[%p].queue = %d", AD6, 999);
	KERF("#devices[%p].queue = %d", AD5, 10);
}

/* Prints each request's id, and the least and the most that its duration can be. */
static void requests(long unused __attribute__((unused)))
{
	long long before[5], after[5];
	for (int id = 1; id <= 4; id++) {
		before[id] = clock_ns(CLOCK_MONOTONIC);
		KERF("#devices[%p].io = Start %d", AD5, id);
		after[id] = clock_ns(CLOCK_MONOTONIC);
		sleep_ms(10);
	}
	for (const char *id = "\2\3\1"; *id; id++) {
		long long least = clock_ns(CLOCK_MONOTONIC) - after[(int)*id];
		KERF("#devices[%p].io = Done %d", AD5, *id);
		printf("%d %lld %lld\n", *id, least, clock_ns(CLOCK_MONOTONIC) - before[(int)*id]);
		sleep_ms(25);
	}
}

static void interrupts(long unused __attribute__((unused)))
{
	KERF("#threads[%p].name = %s", AD5, "idle");
	KERF("#threads[%p].name = %s", AD6, "worker");
	KERF("#cpu[0].td = %p", AD5);
	KERF("begin intr dev=%p", AD5);
	KERF("begin intr dev=%p", AD6);
	KERF("end intr dev=%p", AD6);
	KERF("#cpu[0].td = %p", AD6);
	sleep_ms(20);
	KERF("end intr dev=%p", AD5);
}

/* All begin one request at one address, and worker N ends it after N times 50 ms. */
static void workers(long unused __attribute__((unused)))
{
	KERF("#devnames.ad5 = %p", AD5);
	for (int n = 1; n <= 4; n++) {
		if (fork())
			continue;
		long long before_ns = clock_ns(CLOCK_MONOTONIC);
		KERF("#devices[%p].io = Start %d", AD5, 7);
		long long start_ns = clock_ns(CLOCK_MONOTONIC);
		KERF("#devices[%p].queue = %d", AD5, n);
		sleep_ms(50L * n);
		long long least_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
		KERF("#devices[%p].io = Done %d", AD5, 7);
		printf("%d %d %lld %lld\n", getpid(), n, least_ns,
		       clock_ns(CLOCK_MONOTONIC) - before_ns);
		exit(0);
	}
	wait_for_children();
}

static void conversions(long unused __attribute__((unused)))
{
	const char unterminated[3] = { 'a', 'b', 'c' }, *volatile null = NULL;
	KERF("integers a=%hhd b=%hu c=%d d=%u e=%ld f=%llu g=%zx h=%jd", (signed char)-1,
	     (unsigned short)65535, INT32_MIN, UINT32_MAX, -5L, 18446744073709551615ULL,
	     (size_t)255, (intmax_t)-9);
	KERF("reals a=%f b=%Lg c=%p", 0.1, 2.5L, (void *)0x1000);
	errno = ENOENT;
	KERF("texts a=%.*s b=%.2s c=%s d=%c e=%*d f=%m 100%% %s", 3, unterminated, unterminated,
	     null, 'x', 8, 42, "last");
	CHECK(errno == ENOENT);

	static char long_text[5000];
	memset(long_text, 'x', sizeof(long_text) - 1);
	KERF("long text=%s", long_text);
	kerf_emit("#made.at = \"run time\"");
	kerf_emit("any text");
}

static void malformed(long unused __attribute__((unused)))
{
	for (int i = 0; i < 3; i++)
		KERF("#devices[%d.queue = %d", i, i);
	printf("%d\n", __LINE__ - 1);
	KERF("wide %ls", L"text");
}

static void handle(int id)
{
	KERF_SCOPE("request id=%d", id);
	KERF_BEGIN("parse bytes=%d", 100 * id);
	KERF_END("parse ok=%d", id % 2);
	if (id == 2) {
		KERF_SCOPE("%s", "slow path");
		KERF("retry");
		sleep_ms(100);
		return;
	}
	KERF("answer");
}

static void spans(long unused __attribute__((unused)))
{
	for (int id = 1; id <= 3; id++)
		handle(id);
}

static void named_at_run_time(long unused __attribute__((unused)))
{
	KERF_SCOPE("%s", "outer");
	KERF_BEGIN("%s", "inner");
	KERF_END("inner");
	KERF_BEGIN("%s", "leaked");
	sleep_ms(50);
}

static void impostors(long unused __attribute__((unused)))
{
	KERF("proc:exit cpu_ns=%d", 1);
	KERF("proc:exit");
	KERF("kerf:loss");
}

/* Emits the time of day in ms every 10 ms, and says so when it is done. */
static void ticks(long count)
{
	for (long i = 0; i < count; i++) {
		KERF("tick ms=%lld", clock_ns(CLOCK_REALTIME) / 1000000);
		sleep_ms(10);
	}
	puts("done");
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "queues", queues },
		{ "named-at-run-time", named_at_run_time },
		{ "impostors", impostors },
		{ "requests", requests },
		{ "interrupts", interrupts },
		{ "workers", workers },
		{ "conversions", conversions },
		{ "malformed", malformed },
		{ "spans", spans },
		{ "ticks", ticks },
		{ 0 },
	};
	return scenario_main(scenarios, argc, argv);
}
