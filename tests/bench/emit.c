/*
 * The benchmark's workload, built once with Kerf and once with LTTng-UST (-DWITH_LTTNG).
 *
 *	emit values N	N events of (pointer, int): 64 objects at random, each moving by -8 to 8
 *	emit pairs N	N events that begin and end requests on those objects, four open on each
 *	emit loop N	the first, but with no event in it
 *
 * It prints the thread's CPU time an event, in ns.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef WITH_LTTNG
#define TRACEPOINT_DEFINE
#define TRACEPOINT_CREATE_PROBES
#include "lttng_events.h"
#define VALUE(object, number) tracepoint(bench, value, object, number)
#define START(object, request) tracepoint(bench, start, object, request)
#define DONE(object, request) tracepoint(bench, done, object, request)
#else
#include <kerf.h>
#define VALUE(object, value) KERF("#objects[%p].value = %d", (void *)(object), value)
#define START(object, request) KERF("#objects[%p].io = Start %d", (void *)(object), request)
#define DONE(object, request) KERF("#objects[%p].io = Done %d", (void *)(object), request)
#endif

#define OBJECTS 64
#define OPEN_REQUESTS 4

struct object {
	int value, started, done;
	char padding[52];
};

static struct object objects[OBJECTS];

static double cpu_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline struct object *pick(int *ret_step)
{
	static uint64_t state = 1;
	state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	*ret_step = (int)((state >> 32 & 0xffff) * 17 >> 16) - 8;
	return &objects[state >> 58];
}

static void run_values(long count)
{
	for (int step; count--;) {
		struct object *object = pick(&step);
		object->value += step;
		VALUE(object, object->value);
	}
}

static void run_loop(long count)
{
	for (int step; count--;) {
		struct object *object = pick(&step);
		object->value += step;
		__asm__ volatile("" : : "r"(object) : "memory");
	}
}

static void run_pairs(long count)
{
	for (int step; count--;) {
		struct object *object = pick(&step);
		int open = object->started - object->done;
		if (!open || (open < OPEN_REQUESTS && step < 0)) {
			object->started++;
			START(object, object->started);
		} else {
			object->done++;
			DONE(object, object->done);
		}
	}
}

int main(int argc, char **argv)
{
	long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
	if (count < 1) {
		fputs("usage: emit values|pairs|loop COUNT\n", stderr);
		return 2;
	}
	double before_ns = cpu_ns();
	(!strcmp(argv[1], "pairs")  ? run_pairs
	 : !strcmp(argv[1], "loop") ? run_loop
				    : run_values)(count);
	printf("%.3f\n", (cpu_ns() - before_ns) / (double)count);
	return 0;
}
