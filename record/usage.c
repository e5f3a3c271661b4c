#include "record/usage.h"

#include <time.h>
#include <unistd.h>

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

int64_t usage_of_ticks(int64_t ticks)
{
	return known_times(ticks, NS_PER_S / sysconf(_SC_CLK_TCK));
}

struct ticks usage_ticks(const struct process_stat *stat)
{
	return (struct ticks){ usage_of_ticks(stat->user_ticks),
			       usage_of_ticks(known_plus(stat->user_ticks, stat->system_ticks)) };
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

int64_t usage_faults(struct procfs *procfs, pid_t pid, pid_t tid)
{
	struct process_stat stat;
	return procfs_read_stat(procfs, pid, tid, &stat)
		       ? known_plus(stat.minor_faults, stat.major_faults)
		       : -1;
}

/* Of a line such as "se.nr_migrations     :    3", which the thread's name above could imitate. */
static int64_t sched_value(const char *text, const char *key)
{
	const char *rest = procfs_line(text ? strstr(text, "\n----------------") : NULL, key);
	int64_t number;
	procfs_numbers(rest ? rest + strspn(rest, " :") : NULL, &number, 1);
	return number;
}

/* Not every kernel has the sched file, and the status file lacks migrations. */
static void read_switches(struct procfs *procfs, pid_t pid, pid_t tid, struct thread_usage *usage)
{
	const char *text = procfs_read_task(procfs, pid, tid, "sched", PROCFS_SMALL);
	usage->voluntary_switches = sched_value(text, "nr_voluntary_switches");
	usage->involuntary_switches = sched_value(text, "nr_involuntary_switches");
	usage->migrations = sched_value(text, "se.nr_migrations");
	if (text)
		return;
	text = procfs_read_task(procfs, pid, tid, "status", PROCFS_SMALL);
	usage->voluntary_switches = procfs_value(text, "voluntary_ctxt_switches:");
	usage->involuntary_switches = procfs_value(text, "nonvoluntary_ctxt_switches:");
}

bool usage_renew(struct procfs *procfs, pid_t pid, pid_t tid, const struct thread_usage *before,
		 struct thread_usage *ret)
{
	int64_t sched[3];
	procfs_numbers(procfs_read_task(procfs, pid, tid, "schedstat", PROCFS_SMALL), sched, 3);
	*ret = USAGE_UNKNOWN;
	/* A kernel that keeps no such figures says that the thread has never been scheduled. */
	if (sched[2] > 0) {
		if (sched[0] == before->cpu_ns && sched[1] == before->runq_ns)
			return false;
		ret->cpu_ns = sched[0];
		ret->runq_ns = sched[1];
	}

	/* Not /proc/PID/io, which takes in the children that the process has reaped. */
	const char *text = procfs_read_task(procfs, pid, tid, "io", PROCFS_SMALL);
	ret->read_bytes = procfs_value(text, "rchar:");
	ret->write_bytes = procfs_value(text, "wchar:");
	read_switches(procfs, pid, tid, ret);
	return true;
}

struct thread_usage usage_of_thread(struct procfs *procfs, pid_t pid, pid_t tid)
{
	struct thread_usage usage;
	usage_renew(procfs, pid, tid, &USAGE_UNKNOWN, &usage);
	return usage;
}

#define EACH_FIGURE(DO)                                                                   \
	DO(cpu_ns), DO(runq_ns), DO(read_bytes), DO(write_bytes), DO(voluntary_switches), \
		DO(involuntary_switches), DO(migrations), DO(iowait_ns), DO(swap_ns)

void usage_update(struct thread_usage *usage, const struct thread_usage *newer)
{
#define NEWEST(figure) .figure = newer->figure < 0 ? usage->figure : newer->figure
	*usage = (struct thread_usage){ EACH_FIGURE(NEWEST) };
}

void usage_add(struct thread_usage *sum, const struct thread_usage *part)
{
#define SUM(figure) .figure = known_plus(sum->figure, part->figure)
	*sum = (struct thread_usage){ EACH_FIGURE(SUM) };
}
