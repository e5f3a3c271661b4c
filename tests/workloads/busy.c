/* Loads that top must show for what they are. Each goes on until it is killed. */
#include <limits.h>

#include "scenario.h"

static void spin_until(long long until_ns)
{
	while (clock_ns(CLOCK_MONOTONIC) < until_ns)
		;
}

/* Busy for a tenth of each period. */
static void bursts(long period_ms)
{
	for (long long start_ns = clock_ns(CLOCK_MONOTONIC);; start_ns += period_ms * 1000000) {
		spin_until(start_ns + period_ms * 100000);
		sleep_ms((start_ns - clock_ns(CLOCK_MONOTONIC)) / 1000000 + period_ms);
	}
}

static void *spin(void *unused)
{
	spin_until(LLONG_MAX);
	return unused;
}

static void crowded(long threads)
{
	stay_on_one_cpu();
	run_threads((int)threads, spin, 0);
}

static void brief(long per_second)
{
	for (;;) {
		pid_t child = fork();
		CHECK(child >= 0);
		if (!child)
			_exit(execlp("true", "true", NULL));
		wait(NULL);
		usleep(1000000 / per_second);
	}
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "bursts", bursts },
		{ "crowded", crowded },
		{ "brief", brief },
		{ 0 },
	};
	return scenario_main(scenarios, argc, argv);
}
