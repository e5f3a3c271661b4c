/* Asks the kernel for things in known numbers. */
#include <fcntl.h>
#include <kerf.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/sdt.h>
#include <sys/syscall.h>

#include "scenario.h"

static void *call_parent(void *count)
{
	for (long i = 0; i < *(long *)count; i++)
		syscall(SYS_getppid);
	return NULL;
}

static void loop(long count)
{
	call_parent(&count);
}

static void ignore(int number)
{
	(void)number;
}

/* Failures, signals, children and an exec, with no count that depends on timing. */
static void mixture(long count)
{
	signal(SIGUSR1, ignore);
	for (long i = 0; i < count; i++) {
		CHECK(open("/no/such/file", O_RDONLY) < 0);
		CHECK(close(open("/etc/passwd", O_RDONLY)) == 0);
		raise(SIGUSR1);
	}
	for (int i = 0; i < 3; i++) {
		if (!fork()) {
			loop(count);
			_exit(i ? 0 : execl("/bin/true", "true", NULL));
		}
		wait(NULL);
	}
}

static void threads(long count)
{
	run_threads(4, call_parent, count);
}

static void write_bytes(int fd, size_t count)
{
	static const char zeros[1024];
	CHECK(write(fd, zeros, count) == (ssize_t)count);
}

/* a gets 1+2+4+8 bytes, b 16, dir/c 32 and dir/d 64. 128 go to a pipe that has a's number. */
static void files(long unused)
{
	(void)unused;
	int a = creat("a", 0644), copy = dup(a), ends[2];
	write_bytes(a, 1);
	write_bytes(copy, 2);
	write_bytes(fcntl(a, F_DUPFD, 50), 4);
	if (!fork()) {
		write_bytes(a, 8);
		CHECK(dup2(creat("b", 0644), a) == a);
		write_bytes(a, 16);
		_exit(0);
	}
	wait_for_children();
	write_bytes(openat(open("dir", O_PATH), "c", O_WRONLY | O_CREAT, 0644), 32);
	CHECK(chdir("dir") == 0);
	write_bytes(creat("./d", 0644), 64);
	CHECK(close(a) == 0 && close(copy) == 0 && pipe(ends) == 0 && ends[1] == copy);
	write_bytes(ends[1], 128);
}

static void scopes(long count)
{
	for (long i = 0; i < count; i++) {
		KERF_SCOPE("around");
		syscall(SYS_getppid);
	}
}

/* Prints the pid and what the kernel says that it has waited for a CPU. */
static void spin(long ms)
{
	char text[80] = "";
	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < ms * 1000000)
		;
	CHECK(read(open("/proc/self/schedstat", O_RDONLY), text, sizeof(text) - 1) > 0);
	dprintf(STDOUT_FILENO, "%d %lld\n", getpid(), strtoll(strchr(text, ' '), NULL, 10));
	_exit(0);
}

static void rivals(long ms)
{
	stay_on_one_cpu();
	for (int i = 0; i < 2; i++)
		if (!fork())
			spin(ms);
	wait_for_children();
}

/* The compiler may neither drop their calls nor make them jumps. */
#define PROBED __attribute__((noinline, optimize("O0")))
#ifdef __clang__
#undef PROBED
#define PROBED __attribute__((noinline, optnone))
#endif

static jmp_buf way_out;

PROBED long inner(long ms)
{
	if (ms < 0)
		longjmp(way_out, 1);
	if (ms)
		sleep_ms(ms);
	return 42;
}

long alias(long ms) __attribute__((alias("inner")));

PROBED long outer(long depth, long ms)
{
	return 1 + (depth ? outer(depth - 1, ms) : inner(ms));
}

static void functions(long count)
{
	for (long i = 0; i < count; i++)
		outer(0, 0);
}

static void nested(long ms)
{
	if (!setjmp(way_out))
		outer(0, -1);
	outer(1, ms);
}

static void marks(long count)
{
	volatile short stored = -7;
	for (long i = 0; i < count; i++)
		DTRACE_PROBE4(asker, step, i, "some text", stored, 9);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "loop", loop },     { "mixture", mixture },	  { "threads", threads },
		{ "files", files },   { "scopes", scopes },	  { "rivals", rivals },
		{ "nested", nested }, { "functions", functions }, { "marks", marks },
		{ NULL, NULL },
	};
	return scenario_main(scenarios, argc, argv);
}
