/* Process trees that print what a trace must say of them: a JSON object for each process. */
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "scenario.h"

#define REFUSED 77

struct expected {
	pid_t pid, parent;
	const char *argv; /* as JSON; NULL for a process that does not exec */
	const char *comm;
	int execs, threads, code, signal;
};

/* As the recorder sees it, also from within a PID namespace. */
static pid_t outer_pid(void)
{
	char text[16] = "";
	CHECK(readlink("/proc/self", text, sizeof(text) - 1) > 0);
	return (pid_t)strtol(text, NULL, 10);
}

static void expect(struct expected e)
{
	char status[32];
	snprintf(status, sizeof(status), e.signal ? "null,\"signal\":%d" : "%d,\"signal\":null",
		 e.signal ?: e.code);
	dprintf(STDOUT_FILENO,
		"{\"pid\":%d,\"parent\":%d,\"comm\":\"%s\",\"argv\":%s,\"execs\":%d,\"threads\":%d,"
		"\"exit_code\":%s}\n",
		e.pid, e.parent ?: outer_pid(), e.comm ?: "family", e.argv ?: "null", e.execs,
		e.threads, status);
}

static void reap(pid_t child)
{
	CHECK(waitpid(child, NULL, 0) == child);
}

static void *rest(void *ms)
{
	sleep_ms(*(long *)ms);
	return NULL;
}

static void *fork_from_thread(void *unused)
{
	pid_t child = fork();
	if (!child)
		_exit(3);
	expect((struct expected){ .pid = child, .code = 3 });
	reap(child);
	return unused;
}

static void *exit_later(void *code)
{
	sleep_ms(30);
	_exit((int)(intptr_t)code);
}

static void threads(long unused __attribute__((unused)))
{
	pthread_t thread;
	pid_t child = fork();
	if (!child) {
		run_threads(5, rest, 1);
		run_threads(3, fork_from_thread, 0);
		_exit(0);
	}
	expect((struct expected){ .pid = child, .threads = 8 });
	reap(child);

	/* The first thread ends first, and a later one gives the status. */
	if (!(child = fork())) {
		pthread_create(&thread, NULL, exit_later, (void *)9);
		pthread_exit(NULL);
	}
	expect((struct expected){ .pid = child, .threads = 1, .code = 9 });
	reap(child);

	/* It exits under the feet of threads that are busy. */
	if (!(child = fork())) {
		static long forever = 100000;
		for (int i = 0; i < 4; i++)
			pthread_create(&thread, NULL, rest, &forever);
		_exit(5);
	}
	expect((struct expected){ .pid = child, .threads = 4, .code = 5 });
	reap(child);
}

static void *exec_sleep(void *unused)
{
	execl("/bin/sleep", "sleep", "0.01", NULL);
	return unused;
}

static void exec_from_thread(long unused __attribute__((unused)))
{
	static long forever = 100000;
	pthread_t thread;
	pid_t child = fork();
	if (!child) {
		pthread_create(&thread, NULL, rest, &forever);
		run_threads(1, exec_sleep, 0);
	}
	expect((struct expected){ child, 0, "[\"sleep\",\"0.01\"]", "sleep", .execs = 1,
				  .threads = 2 });
	reap(child);
}

static void vforks(long unused __attribute__((unused)))
{
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork): it is what is tested */
	pid_t child = vfork();
	if (!child) {
		execl("/usr/bin/env", "env", "false", "a b", "", NULL);
		_exit(99);
	}
	expect((struct expected){ child, 0, "[\"false\",\"a b\",\"\"]", "false", .execs = 2,
				  .code = 1 });
	reap(child);

	child = vfork();
	if (!child)
		_exit(4);
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork) */
	expect((struct expected){ .pid = child, .code = 4 });
	reap(child);
}

static void spawn(long unused __attribute__((unused)))
{
	pid_t child;
	CHECK(posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){ "other name", "x", NULL },
			  environ) == 0);
	expect((struct expected){ child, 0, "[\"other name\",\"x\"]", "true", .execs = 1 });
	reap(child);
}

/* A daemon, which outlives its parent, and this process too. */
static void orphans(long unused __attribute__((unused)))
{
	pid_t child = fork();
	if (child) {
		expect((struct expected){ .pid = child });
		reap(child);
		return;
	}
	setsid();
	if ((child = fork())) {
		expect((struct expected){ child, 0, "[\"sleep\",\"0.01\"]", "sleep", .execs = 1 });
		_exit(0);
	}
	sleep_ms(200);
	exec_sleep(NULL);
}

static void exit_seven(int unused __attribute__((unused)))
{
	_exit(7);
}

static void signals(long unused __attribute__((unused)))
{
	static const int numbers[] = { SIGKILL, SIGTERM, SIGUSR1, SIGALRM };
	signal(SIGALRM, exit_seven);
	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++) {
		bool is_caught = numbers[i] == SIGALRM;
		pid_t child = fork();
		if (!child)
			_exit(pause());
		kill(child, numbers[i]);
		expect((struct expected){
			.pid = child, .code = 7, .signal = is_caught ? 0 : numbers[i] });
		reap(child);
	}
}

static void job_control(long unused __attribute__((unused)))
{
	static const int numbers[] = { SIGSTOP, SIGTSTP };
	for (size_t i = 0; i < 2; i++) {
		int status;
		pid_t child = fork();
		if (!child) {
			setpgid(0, 0);
			signal(SIGTSTP, SIG_DFL);
			raise(numbers[i]);
			sleep_ms(50);
			_exit(6);
		}
		CHECK(waitpid(child, &status, WUNTRACED) == child &&
		      WSTOPSIG(status) == numbers[i]);
		sleep_ms(100);
		CHECK(waitpid(child, &status, WNOHANG) == 0);
		kill(child, SIGCONT);
		expect((struct expected){ .pid = child, .code = 6 });
		reap(child);
	}
}

/* Three processes with one pid, so many ms apart. */
static void pid_reuse(long ms)
{
	pid_t pid = 0;
	for (int code = 1; code <= 3; code++) {
		struct clone_args args = { .exit_signal = SIGCHLD,
					   .set_tid = pid ? (uintptr_t)&pid : 0,
					   .set_tid_size = pid != 0 };
		pid_t child = (pid_t)syscall(SYS_clone3, &args, sizeof(args));
		if (child <= 0)
			_exit(child ? REFUSED : code);
		expect((struct expected){ .pid = pid = child, .code = code });
		reap(child);
		sleep_ms(ms);
	}
}

static void pid_namespace(long unused __attribute__((unused)))
{
	pid_t parent = outer_pid();
	if (unshare(CLONE_NEWPID) < 0 && unshare(CLONE_NEWUSER | CLONE_NEWPID) < 0)
		_exit(REFUSED);
	pid_t first = fork();
	if (first) {
		reap(first);
		return;
	}

	CHECK(getpid() == 1);
	expect((struct expected){ outer_pid(), parent, .threads = 2, .code = 8 });
	run_threads(2, rest, 1);
	parent = outer_pid();
	pid_t second = fork();
	if (!second) {
		expect((struct expected){ outer_pid(), parent, "[\"sleep\",\"0.01\"]", "sleep",
					  .execs = 1 });
		exec_sleep(NULL);
	}
	reap(second);
	_exit(8);
}

static void *fork_many(void *count)
{
	for (long i = 0; i < *(long *)count; i++)
		fork_from_thread(NULL);
	return NULL;
}

static void crowd(long count)
{
	pid_t child = fork();
	if (!child) {
		run_threads(4, fork_many, count);
		_exit(0);
	}
	expect((struct expected){ .pid = child, .threads = 4 });
	reap(child);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "threads", threads },
		{ "exec-from-thread", exec_from_thread },
		{ "vfork", vforks },
		{ "spawn", spawn },
		{ "orphans", orphans },
		{ "signals", signals },
		{ "job-control", job_control },
		{ "pid-reuse", pid_reuse },
		{ "pid-namespace", pid_namespace },
		{ "crowd", crowd },
		{ 0 },
	};
	return scenario_main(scenarios, argc, argv);
}
