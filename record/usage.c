#include "record/usage.h"

#include <time.h>

#define COARSE_TICKS 10

/* The kernel's numbering of a process's CPU clocks; clock_getcpuclockid() gives only the last. */
enum cpu_clock {
	TICKS_OF_BOTH,
	TICKS_OF_USER,
	EXACT
};

static int64_t read_clock(pid_t pid, enum cpu_clock which, int (*get)(clockid_t, struct timespec *))
{
	struct timespec time;
	if (get((clockid_t)(~(unsigned)pid << 3 | which), &time) < 0)
		return -1;
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

int64_t usage_cpu_ns(pid_t pid)
{
	return read_clock(pid, EXACT, clock_gettime);
}

/* Splits the exact time as the ticks fell, as the kernel does for getrusage(). */
struct cpu_times usage_cpu_times(pid_t pid)
{
	static int64_t tick_ns;
	if (tick_ns <= 0)
		tick_ns = read_clock(0, TICKS_OF_BOTH, clock_getres);

	struct cpu_times times = { .cpu_ns = usage_cpu_ns(pid), .user_ns = -1, .system_ns = -1 };
	int64_t user_ns = read_clock(pid, TICKS_OF_USER, clock_gettime);
	int64_t both_ns = read_clock(pid, TICKS_OF_BOTH, clock_gettime);
	if (times.cpu_ns < 0 || user_ns < 0 || both_ns < user_ns)
		return times;

	double system_share = both_ns ? (double)(both_ns - user_ns) / (double)both_ns : 0;
	times.system_ns = MIN((int64_t)((double)times.cpu_ns * system_share), times.cpu_ns);
	times.user_ns = times.cpu_ns - times.system_ns;
	times.coarse = both_ns < COARSE_TICKS * tick_ns;
	return times;
}

struct thread_usage usage_of_thread(struct procfs *procfs, pid_t pid, pid_t tid)
{
	int64_t sched[3];
	procfs_numbers(procfs_read_task(procfs, pid, tid, "schedstat", PROCFS_SMALL), sched, 3);
	if (sched[2] == 0) /* never scheduled: a kernel that keeps no such figures says so too */
		sched[0] = sched[1] = -1;

	/* Not /proc/PID/io, which takes in the children that the process has reaped. */
	const char *io = procfs_read_task(procfs, pid, tid, "io", PROCFS_SMALL);
	return (struct thread_usage){ sched[0], sched[1], procfs_value(io, "rchar:"),
				      procfs_value(io, "wchar:") };
}

void usage_add(struct thread_usage *sum, const struct thread_usage *part)
{
	sum->cpu_ns = known_plus(sum->cpu_ns, part->cpu_ns);
	sum->runq_ns = known_plus(sum->runq_ns, part->runq_ns);
	sum->read_bytes = known_plus(sum->read_bytes, part->read_bytes);
	sum->write_bytes = known_plus(sum->write_bytes, part->write_bytes);
}
