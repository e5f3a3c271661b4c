/* Work of a known size, for the sampler to measure. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "scenario.h"

#define MIB (1L << 20)

static void burn_ms(long ms)
{
	for (long long until = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ms * 1000000;
	     clock_ns(CLOCK_THREAD_CPUTIME_ID) < until;)
		;
}

/* So many sleep, and two are busy until "calm" is there. They end with this process. */
static void crowd(long sleepers)
{
	for (long i = 0; i < sleepers + 2; i++) {
		pid_t child = fork();
		CHECK(child >= 0);
		if (child)
			continue;
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		while (i >= sleepers && access("calm", F_OK) < 0)
			burn_ms(100);
		_exit(pause());
	}
	close(creat("ready", 0666));
	pause();
}

static void *work_and_doze(void *ms)
{
	prctl(PR_SET_NAME, "worker");
	burn_ms(*(long *)ms);
	for (int i = 0; i < 200; i++)
		sleep_ms(1);
	return NULL;
}

/* All of its work is in threads that have ended by its last sample. */
static void in_threads(long ms)
{
	stay_on_one_cpu();
	run_threads(4, work_and_doze, ms);
	sleep_ms(200);
}

/* Once "go" is there: CPU time, memory, writes that reach the disk, and switches. Then it rests. */
static void mixed(long mib)
{
	char *memory = mmap(NULL, (size_t)(mib * MIB), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = open("written", O_WRONLY | O_CREAT | O_TRUNC | O_SYNC, 0666);
	CHECK(memory != MAP_FAILED && fd >= 0);
	await_file("go");
	memset(memory, 1, (size_t)(mib * MIB));
	for (long i = 0; i < mib; i++)
		CHECK(write(fd, memory, MIB) == MIB);
	work_and_doze(&(long){ 500 });
	close(creat("done", 0666));
	pause();
}

/* It is still while its memory is taken from it. */
static void robbed(long mib)
{
	int fd = memfd_create("shared", 0);
	CHECK(fd >= 0 && ftruncate(fd, mib * MIB) == 0);
	pid_t child = fork();
	if (!child) {
		char *memory = mmap(NULL, (size_t)(mib * MIB), PROT_WRITE, MAP_SHARED, fd, 0);
		memset(memory, 1, (size_t)(mib * MIB));
		_exit(pause());
	}
	sleep_ms(400);
	CHECK(ftruncate(fd, 0) == 0);
	sleep_ms(300);
	kill(child, SIGKILL);
	wait(NULL);
}

static void oddly_named(long ms)
{
	prctl(PR_SET_NAME, "a) R 1 (b\nc\033\xe2\x82");
	burn_ms(ms);
}

static void spike(long ms)
{
	sleep_ms(600);
	burn_ms(ms);
	sleep_ms(300);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "crowd", crowd },
		{ "in-threads", in_threads },
		{ "mixed", mixed },
		{ "robbed", robbed },
		{ "oddly-named", oddly_named },
		{ "spike", spike },
		{ 0 },
	};
	return scenario_main(scenarios, argc, argv);
}
