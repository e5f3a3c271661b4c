/*
 * The benchmark's workload, built once with Kerf and once with LTTng-UST (-DWITH_LTTNG).
 *
 *	emit values N	N events of (pointer, int): 64 objects at random, each moving by -8 to 8
 *	emit pairs N	N events that begin and end requests on those objects, four open on each
 *	emit strings N	N events of two strings and a number: a method, one of 4,096 paths, and a
 *size emit types N	as the first, over 256 types of event
 *	emit threads N	as the first, from 16 threads with objects of their own
 *	emit spans N	N events that begin and end spans, three deep
 *	emit loop N	the first, but with no event in it
 *
 * It prints its CPU time an event, in ns. A third argument holds it to so many events a second.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* clang-format off */
#define FOUR(f, n) f(n##0) f(n##1) f(n##2) f(n##3)
#define SIXTEEN(f, n) FOUR(f, n##0) FOUR(f, n##1) FOUR(f, n##2) FOUR(f, n##3)
#define SIXTY_FOUR(f, n) SIXTEEN(f, n##0) SIXTEEN(f, n##1) SIXTEEN(f, n##2) SIXTEEN(f, n##3)
#define ALL_TYPES(f) SIXTY_FOUR(f, 0) SIXTY_FOUR(f, 1) SIXTY_FOUR(f, 2) SIXTY_FOUR(f, 3)
/* clang-format on */

#ifdef WITH_LTTNG
#define TRACEPOINT_DEFINE
#define TRACEPOINT_CREATE_PROBES
#include "lttng_events.h"
#define VALUE(object, number) tracepoint(bench, value, object, number)
#define START(object, request) tracepoint(bench, start, object, request)
#define DONE(object, request) tracepoint(bench, done, object, request)
#define REQUEST(method, path, bytes) tracepoint(bench, request, method, path, bytes)
#define TYPED(n, object, number) tracepoint(bench, type##n, object, number)
#define BEGIN(name, number) tracepoint(bench, start, name, number)
#define END(name, number) tracepoint(bench, done, name, number)
#else
#include <kerf.h>
#define VALUE(object, value) KERF("#objects[%p].value = %d", (void *)(object), value)
#define START(object, request) KERF("#objects[%p].io = Start %d", (void *)(object), request)
#define DONE(object, request) KERF("#objects[%p].io = Done %d", (void *)(object), request)
#define REQUEST(method, path, bytes) KERF("request method=%s path=%s size=%d", method, path, bytes)
#define TYPED(n, object, number) KERF("#objects[%p].value" #n " = %d", (void *)(object), number)
#define BEGIN(name, number) KERF_BEGIN(name " id=%d", number)
#define END(name, number) KERF_END(name " id=%d", number)
#endif

#define OBJECTS 64
#define OPEN_REQUESTS 4
#define PATHS 4096
#define THREADS 16
/* Events between two looks at the clock, where they are paced. */
#define BURST 1000

struct object {
	int value, started, done;
	char padding[52];
};

static __thread struct object objects[OBJECTS];
static __thread uint64_t state = 1;

static double read_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline struct object *pick(int *ret_step)
{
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

static void run_strings(long count)
{
	static const char *const methods[] = { "GET", "GET", "POST", "DELETE" };
	static char paths[PATHS][48];
	for (int i = 0; i < PATHS && !*paths[i]; i++)
		snprintf(paths[i], sizeof(*paths), "/api/v2/customers/%d/orders/%x",
			 i * 7919 % 1000, i * 40503);
	for (int step; count--;) {
		pick(&step);
		/* The product favours low numbers, as some pages are asked for more than others. */
		size_t path = (state >> 52) * (state >> 40 & (PATHS - 1)) / PATHS;
		REQUEST(methods[state >> 30 & 3], paths[path], 100 + (int)path + step);
	}
}

/* NOLINTBEGIN(bugprone-macro-parentheses): n is pasted */
#define DEFINE_TYPE(n)                              \
	static void emit_##n(struct object *object) \
	{                                           \
		TYPED(n, object, object->value);    \
	}
#define LIST_TYPE(n) emit_##n,
/* NOLINTEND(bugprone-macro-parentheses) */
ALL_TYPES(DEFINE_TYPE)

static void run_types(long count)
{
	static void (*const emitters[])(struct object *) = { ALL_TYPES(LIST_TYPE) };
	for (int step; count--;) {
		struct object *object = pick(&step);
		object->value += step;
		emitters[state >> 50 & 255](object);
	}
}

static void run_spans(long count)
{
	for (int id = 0; count >= 8; count -= 8, id++) {
		BEGIN("request", id);
		BEGIN("parse", id);
		END("parse", id);
		BEGIN("answer", id);
		BEGIN("query", id);
		END("query", id);
		END("answer", id);
		END("request", id);
	}
}

static void *run_share(void *count)
{
	state = (uintptr_t)&state;
	run_values(*(long *)count);
	return NULL;
}

static void run_threads(long count)
{
	pthread_t threads[THREADS];
	count /= THREADS;
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, run_share, &count))
			abort();
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void run_paced(void (*run)(long count), long count, double per_second)
{
	double start_ns = read_ns(CLOCK_MONOTONIC);
	for (long done = 0; done < count; done += BURST) {
		while (read_ns(CLOCK_MONOTONIC) - start_ns < 1e9 * (double)done / per_second)
			continue;
		run(BURST);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(long count);
	} modes[] = { { "values", run_values },	  { "pairs", run_pairs },
		      { "strings", run_strings }, { "types", run_types },
		      { "threads", run_threads }, { "spans", run_spans },
		      { "loop", run_loop } };
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	for (size_t i = 0; count > 0 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) != 0)
			continue;
		clockid_t clock = modes[i].run == run_threads ? CLOCK_PROCESS_CPUTIME_ID
							      : CLOCK_THREAD_CPUTIME_ID;
		double before_ns = read_ns(clock);
		if (argc > 3)
			run_paced(modes[i].run, count, strtod(argv[3], NULL));
		else
			modes[i].run(count);
		printf("%.3f\n", (read_ns(clock) - before_ns) / (double)count);
		return 0;
	}
	fputs("usage: emit values|pairs|strings|types|threads|spans|loop COUNT [RATE]\n", stderr);
	return 2;
}
