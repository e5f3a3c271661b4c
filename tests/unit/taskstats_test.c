/* The context switches that taskstats tells, against those of getrusage(). */
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>

#include "record/figures.h"
#include "tests/unit/support.h"

#define NAPS 200

static struct rusage used(int who)
{
	struct rusage usage;
	getrusage(who, &usage);
	return usage;
}

static void nap(void)
{
	while (used(RUSAGE_THREAD).ru_nvcsw < NAPS)
		usleep(50);
}

static void a_thread_has_the_switches_of_getrusage(void **state UNUSED)
{
	AUTO(taskstats_close) struct taskstats_link link;
	taskstats_open(&link);
	nap();
	struct rusage before = used(RUSAGE_THREAD);
	struct thread_usage told = taskstats_ask(&link, gettid(), true);
	struct rusage after = used(RUSAGE_THREAD);
	assert_in_range(told.voluntary_switches, before.ru_nvcsw, after.ru_nvcsw);
	assert_in_range(told.involuntary_switches, before.ru_nivcsw, after.ru_nivcsw);
	assert_int_equal(taskstats_ask(&link, INT32_MAX, true).voluntary_switches, -1);
}

static pid_t napper;

static void *nap_and_stay(void *barrier)
{
	napper = gettid();
	nap();
	pthread_barrier_wait(barrier);
	pthread_barrier_wait(barrier);
	return NULL;
}

static void a_thread_that_no_engine_saw_counts_also_after_its_end(void **state UNUSED)
{
	struct recorder r = { .options = &(struct options){ 0 },
			      .engine = &perf_engine,
			      RECORDER_CLOSED };
	pthread_barrier_t barrier;
	pthread_t thread;
	taskstats_open(&r.taskstats);
	procfs_open(&r.procfs, "/proc");
	struct member *member = workload_add_member(&r, NULL, getpid(), 0);
	pthread_barrier_init(&barrier, NULL, 2);
	assert_int_equal(pthread_create(&thread, NULL, nap_and_stay, &barrier), 0);

	pthread_barrier_wait(&barrier);
	int64_t least = used(RUSAGE_THREAD).ru_nvcsw + NAPS;
	int64_t with_it = figures_usage(&r, member).voluntary_switches;
	pthread_barrier_wait(&barrier);
	pthread_join(thread, NULL);
	/* On its way out, the kernel may count it among the living and among the ended. */
	while (tgkill(getpid(), napper, 0) == 0)
		usleep(100);
	int64_t after_it = figures_usage(&r, member).voluntary_switches;
	recorder_close(&r);
	assert_in_range(with_it, least, after_it);
	assert_in_range(after_it, with_it, used(RUSAGE_SELF).ru_nvcsw);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_thread_has_the_switches_of_getrusage),
		cmocka_unit_test(a_thread_that_no_engine_saw_counts_also_after_its_end),
	};
	AUTO(taskstats_close) struct taskstats_link link;
	taskstats_open(&link);
	/* cmocka's own skip() is a failure to the test driver. */
	if (link.fd < 0) {
		puts("1..0 # SKIP taskstats takes CAP_NET_ADMIN, in the host's network namespace");
		return 0;
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
