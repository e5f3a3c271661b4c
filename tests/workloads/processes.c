/* Process trees whose right figures are known. */
#include <fcntl.h>
#include <sched.h>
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

/* It becomes another user without an exec, and a thread of it has come and gone at once. */
static void change_user(long uid)
{
	CHECK(setuid((uid_t)uid) == 0);
	run_threads(1, burn_ms, 40);
	sleep_ms(600);
	printf("%lld\n", clock_ns(CLOCK_PROCESS_CPUTIME_ID));
}

/*
 * Prints the pid of a process that has begun to exit, and cannot finish until "stop" is there:
 * the first of a namespace kills the others, and waits until they are reaped.
 */
static void slow_exit(long unused __attribute__((unused)))
{
	siginfo_t info;
	pid_t children[2];
	CHECK(unshare(CLONE_NEWPID) == 0);
	for (int i = 0; i < 2; i++)
		if (!(children[i] = fork()))
			_exit(pause());
	CHECK(children[0] > 0 && children[1] > 0 && kill(children[0], SIGKILL) == 0);
	CHECK(waitid(P_PID, (id_t)children[1], &info, WEXITED | WNOWAIT) == 0);
	dprintf(STDOUT_FILENO, "%d\n", children[0]);
	alarm(60);
	await_file("stop");
}

static void *run_true_at_last(void *unused)
{
	while (access("go", F_OK) < 0)
		sleep_ms(50);
	pid_t child = fork();
	if (!child)
		execl("/bin/true", "true", NULL);
	waitpid(child, NULL, 0);
	return unused;
}

/* It starts threads all the time while a recorder attaches. Each then runs one program. */
static void growing(long count)
{
	pthread_t threads[500];
	CHECK(count <= 500);
	for (long i = 0; i < count; i++) {
		CHECK(pthread_create(&threads[i], NULL, run_true_at_last, NULL) == 0);
		if (i > count / 2)
			sleep_ms(1);
	}
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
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
		{ "change-user", change_user },
		{ "slow-exit", slow_exit },
		{ "growing", growing },
		{ "kill-forkers", kill_forkers },
		{ 0 },
	};
	return scenario_main(scenarios, argc, argv);
}
