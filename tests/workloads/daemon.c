/* Services that run for longer than a trace's part: each names a device once, at its start. */
#include <kerf.h>
#include <signal.h>

#include "scenario.h"

#define AD5 ((void *)0x1000)

static void name_device(void)
{
	KERF("#devnames[%s] = %p", "ad5", AD5);
	KERF("#devices[%p].queue = %d", AD5, 0);
}

static void tell(const char *word)
{
	puts(word);
	fflush(stdout);
}

static void await_line(void)
{
	for (int c; (c = getchar()) != EOF && c != '\n';)
		;
}

static void emit_queues(long count)
{
	for (long i = 0; i < count; i++)
		KERF("#devices[%p].queue = %ld", AD5, random() % 1000);
}

/* In ten rounds, after each of which it waits for a line. Its parent has ended by then. */
static void weeks(long events)
{
	int ends[2];
	char byte;
	CHECK(pipe(ends) == 0);
	name_device();
	if (fork()) {
		close(ends[1]);
		wait_for_children();
		CHECK(read(ends[0], &byte, 1) == 0);
		return;
	}
	if (fork())
		_exit(0);
	for (int round = 0; round < 10; round++) {
		for (long done = 0; done < events / 10; done += 1000) {
			emit_queues(1000);
			if (!fork())
				_exit(0);
			wait_for_children();
		}
		tell("round");
		await_line();
	}
}

/* A hundred numbered events a millisecond, which do not compress. */
static void numbered(long ms)
{
	name_device();
	for (long n = 0; n < 100 * ms; n++) {
		KERF("event n=%ld noise=%ld", n, random());
		if (n % 500 == 499)
			sleep_ms(5);
		if (n == 50 * ms)
			KERF("#halfway = %d", 1);
	}
}

static void *serve(void *ms)
{
	for (long long end = clock_ns(CLOCK_MONOTONIC) + *(long *)ms * 1000000;
	     clock_ns(CLOCK_MONOTONIC) < end;) {
		KERF_SCOPE("request");
		KERF("#served += %d", 1);
		emit_queues(3);
		sleep_ms(1 + random() % 8);
	}
	return NULL;
}

/* Threads with spans, and children that come and go. */
static void mixed(long ms)
{
	name_device();
	if (!fork()) {
		for (long i = 0; i < ms / 40; i++) {
			if (!fork())
				_exit(execlp("sleep", "sleep", "0.03", NULL));
			wait_for_children();
		}
		exit(0);
	}
	run_threads(2, serve, ms);
	wait_for_children();
}

static void request(int id, long ms)
{
	KERF_SCOPE("request id=%d", id);
	KERF_SCOPE("%s", "inner");
	sleep_ms(ms);
}

static void one_slow_request(long ms)
{
	for (int id = 0; id < 20; id++)
		request(id, id == 13 ? ms : 0);
	KERF_BEGIN("other");
	sleep_ms(ms);
	KERF_END("other");
}

static void asks(long times)
{
	name_device();
	for (long i = 0; i < times; i++) {
		KERF("#asked = %ld", i + 1);
		kerf_snapshot();
		sleep_ms(20);
	}
	await_line();
}

static void dies(long number)
{
	name_device();
	raise((int)number);
}

/* Is busy, and then idle. */
static void burns(long ms)
{
	name_device();
	while (clock_ns(CLOCK_PROCESS_CPUTIME_ID) < ms * 1000000)
		;
	tell("burnt");
	await_line();
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "weeks", weeks }, { "numbered", numbered },
		{ "mixed", mixed }, { "one-slow-request", one_slow_request },
		{ "asks", asks },   { "dies", dies },
		{ "burns", burns }, { 0 },
	};
	return scenario_main(scenarios, argc, argv);
}
