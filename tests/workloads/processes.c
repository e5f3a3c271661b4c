/* Process trees whose right figures are known. */
#include <fcntl.h>
#include <signal.h>

#include "scenario.h"

#define MIB (1 << 20)

static void large_parent(long mib)
{
	CHECK(mib > 0);
	char *memory = malloc((size_t)mib * MIB);
	for (size_t at = 0; at < (size_t)mib * MIB; at += 512)
		((volatile char *)memory)[at] = 1;
	if (!fork())
		execl("/bin/true", "true", NULL);
	wait_for_children();
	free(memory);
}

static void *write_mib(void *mib)
{
	static const char bytes[MIB];
	int fd = open("/dev/null", O_WRONLY);
	for (long i = 0; i < *(long *)mib; i++)
		CHECK(write(fd, bytes, MIB) == MIB);
	close(fd);
	return NULL;
}

/* The child writes 8 MiB, and then the parent 1 MiB in each of three threads. */
static void writers(long unused __attribute__((unused)))
{
	if (!fork())
		_exit(write_mib(&(long){ 8 }) != NULL);
	wait_for_children();
	run_threads(3, write_mib, 1);
	sleep_ms(100);
}

static void *burn_ms(void *ms)
{
	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < *(long *)ms * 1000000)
		;
	return NULL;
}

static void burners(long ms)
{
	run_threads(3, burn_ms, ms);
}

static void *fork_many(void *count)
{
	for (long i = 0; i < *(long *)count; i++) {
		pid_t child = fork();
		if (!child)
			_exit(0);
		waitpid(child, NULL, 0);
	}
	return NULL;
}

static void fork_storm(long count)
{
	run_threads(4, fork_many, count);
}

static void *do_nothing(void *unused)
{
	return unused;
}

static void short_threads(long count)
{
	while (count--)
		run_threads(1, do_nothing, 0);
}

/* Children that are killed in the middle of forking. */
static void kill_forkers(long count)
{
	while (count--) {
		pid_t child = fork();
		if (!child)
			run_threads(3, fork_many, 100000);
		sleep_ms(3);
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
	}
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "large-parent", large_parent },
		{ "writers", writers },
		{ "burners", burners },
		{ "fork-storm", fork_storm },
		{ "short-threads", short_threads },
		{ "kill-forkers", kill_forkers },
		{ 0 },
	};
	return scenario_main(scenarios, argc, argv);
}
