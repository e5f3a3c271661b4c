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

struct cpu_times usage_split(int64_t cpu_ns, struct ticks ticks)
{
	static int64_t tick_ns;
	if (tick_ns <= 0)
		tick_ns = read_clock(0, TICKS_OF_BOTH, clock_getres);

	struct cpu_times times = { .cpu_ns = cpu_ns, .user_ns = -1, .system_ns = -1 };
	if (cpu_ns < 0 || ticks.user_ns < 0 || ticks.both_ns < ticks.user_ns)
		return times;

	double system_share =
		ticks.both_ns ? (double)(ticks.both_ns - ticks.user_ns) / (double)ticks.both_ns : 0;
	times.system_ns = MIN((int64_t)((double)cpu_ns * system_share), cpu_ns);
	times.user_ns = cpu_ns - times.system_ns;
	times.coarse = ticks.both_ns < COARSE_TICKS * tick_ns;
	return times;
}

struct cpu_times usage_cpu_times(pid_t pid)
{
	int64_t cpu_ns = usage_cpu_ns(pid), user_ns = read_clock(pid, TICKS_OF_USER, clock_gettime);
	return usage_split(
		cpu_ns, (struct ticks){ user_ns, read_clock(pid, TICKS_OF_BOTH, clock_gettime) });
}

/* Of a line such as "se.nr_migrations     :    3", which the thread's name above could imitate. */
static int64_t sched_value(const char *text, const char *key)
{
	const char *rest = procfs_line(text ? strstr(text, "\n----------------") : NULL, key);
	int64_t number;
	procfs_numbers(rest ? rest + strspn(rest, " :") : NULL, &number, 1);
	return number;
}

struct thread_usage usage_of_thread(struct procfs *procfs, pid_t pid, pid_t tid)
{
	int64_t sched[3];
	procfs_numbers(procfs_read_task(procfs, pid, tid, "schedstat", PROCFS_SMALL), sched, 3);
	if (sched[2] == 0) /* never scheduled: a kernel that keeps no such figures says so too */
		sched[0] = sched[1] = -1;
	struct thread_usage usage = { .cpu_ns = sched[0], .runq_ns = sched[1] };

	/* Not /proc/PID/io, which takes in the children that the process has reaped. */
	const char *text = procfs_read_task(procfs, pid, tid, "io", PROCFS_SMALL);
	usage.read_bytes = procfs_value(text, "rchar:");
	usage.write_bytes = procfs_value(text, "wchar:");

	text = procfs_read_task(procfs, pid, tid, "sched", PROCFS_SMALL);
	usage.voluntary_switches = sched_value(text, "nr_voluntary_switches");
	usage.involuntary_switches = sched_value(text, "nr_involuntary_switches");
	usage.migrations = sched_value(text, "se.nr_migrations");
	return usage;
}

void usage_add(struct thread_usage *sum, const struct thread_usage *part)
{
	sum->cpu_ns = known_plus(sum->cpu_ns, part->cpu_ns);
	sum->runq_ns = known_plus(sum->runq_ns, part->runq_ns);
	sum->read_bytes = known_plus(sum->read_bytes, part->read_bytes);
	sum->write_bytes = known_plus(sum->write_bytes, part->write_bytes);
	sum->voluntary_switches = known_plus(sum->voluntary_switches, part->voluntary_switches);
	sum->involuntary_switches =
		known_plus(sum->involuntary_switches, part->involuntary_switches);
	sum->migrations = known_plus(sum->migrations, part->migrations);
}
