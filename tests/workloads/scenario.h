/* A workload is a table of scenarios: its first argument names one, and its second is a number. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

struct scenario {
	const char *name;
	void (*run)(long number);
};

#define CHECK(condition)                                                        \
	do {                                                                    \
		if (!(condition)) {                                             \
			fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
			_exit(99);                                              \
		}                                                               \
	} while (0)

static inline void sleep_ms(long ms)
{
	struct timespec left = { ms / 1000, ms % 1000 * 1000000 };
	while (nanosleep(&left, &left) < 0)
		;
}

static inline long long clock_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static inline void await_file(const char *name)
{
	while (access(name, F_OK) < 0)
		sleep_ms(20);
}

static inline void stay_on_one_cpu(void)
{
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	CHECK(sched_setaffinity(0, sizeof(one), &one) == 0);
}

/* Each thread gets a pointer to number. */
static inline void run_threads(int count, void *(*run)(void *), long number)
{
	pthread_t threads[64];
	for (int i = 0; i < count; i++)
		CHECK(pthread_create(&threads[i], NULL, run, &number) == 0);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static inline void wait_for_children(void)
{
	for (int status; wait(&status) > 0;)
		CHECK(status == 0);
}

static inline int scenario_main(const struct scenario *scenario, int argc, char **argv)
{
	CHECK(argc > 1);
	while (scenario->name && strcmp(scenario->name, argv[1]) != 0)
		scenario++;
	CHECK(scenario->name);
	scenario->run(argc > 2 ? strtol(argv[2], NULL, 10) : 0);
	return 0;
}
