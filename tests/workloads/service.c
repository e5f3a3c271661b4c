/*
 * A program that is running before it is recorded. It goes by the files in its folder: "work" makes
 * it start a thread and a child, and "stop" ends it. The file "state" says whether KERF() is on.
 */
#include <fcntl.h>
#include <kerf.h>
#include <stdbool.h>
#include <sys/prctl.h>

#include "scenario.h"

static bool is_running(void)
{
	sleep_ms(5);
	return access("stop", F_OK) < 0;
}

static void *beat(void *unused)
{
	prctl(PR_SET_NAME, "beater");
	for (long n = 0; is_running(); n++)
		KERF("beat n=%ld", n);
	return unused;
}

static void *run_true(void *unused)
{
	pid_t child = fork();
	if (!child) {
		KERF("forked");
		execl("/bin/true", "true", "at work", NULL);
	}
	waitpid(child, NULL, 0);
	return unused;
}

static void tell_state(bool is_on)
{
	int fd = open("state.new", O_WRONLY | O_CREAT | O_TRUNC, 0666);
	dprintf(fd, "%s %d\n", is_on ? "on" : "off", getpid());
	close(fd);
	rename("state.new", "state");
}

int main(void)
{
	pthread_t beater;
	alarm(100);
	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < 200000000)
		;
	if (!fork()) {
		alarm(100);
		while (is_running())
			;
		return 2;
	}

	CHECK(pthread_create(&beater, NULL, beat, NULL) == 0);
	for (int was_on = -1; is_running();) {
		int is_on = 0;
		KERF("#service.on = %d", is_on = 1);
		if (is_on != was_on)
			tell_state(is_on);
		was_on = is_on;
		if (access("work", F_OK) == 0) {
			run_threads(1, run_true, 0);
			unlink("work");
		}
	}
	pthread_join(beater, NULL);
	wait(NULL);
	return 3;
}
