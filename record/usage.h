/* What a process or a thread has used, by itself and without its children. -1 is unknown. */
#pragma once

#include "record/procfs.h"

struct cpu_times {
	int64_t cpu_ns, user_ns, system_ns;
	bool coarse; /* the split rests on fewer than ten scheduler ticks */
};

/* CPU time as the scheduler's ticks have sampled it. */
struct ticks {
	int64_t user_ns, both_ns;
};

/* From the clock ticks that /proc counts in. */
int64_t usage_of_ticks(int64_t ticks);
struct ticks usage_ticks(const struct process_stat *stat);

/* Splits an exact time as the ticks fell, as the kernel does for getrusage(). */
struct cpu_times usage_split(int64_t cpu_ns, struct ticks ticks);

/* These two work for a zombie too, and cover all threads, the ended ones included. */
int64_t usage_cpu_ns(pid_t pid);
struct cpu_times usage_cpu_times(pid_t pid);

/* Minor and major ones together: of a thread, or with a tid of 0 of the whole process. */
int64_t usage_faults(struct procfs *procfs, pid_t pid, pid_t tid);

/* What the kernel keeps for each thread alone. */
struct thread_usage {
	int64_t cpu_ns, runq_ns, read_bytes, write_bytes;
	int64_t voluntary_switches, involuntary_switches, migrations, iowait_ns, swap_ns;
};

#define USAGE_UNKNOWN ((struct thread_usage){ -1, -1, -1, -1, -1, -1, -1, -1, -1 })

static inline bool usage_has_any(const struct thread_usage *usage)
{
	return MAX(MAX(usage->cpu_ns, usage->runq_ns),
		   MAX(usage->read_bytes, usage->write_bytes)) >= 0;
}

struct thread_usage usage_of_thread(struct procfs *procfs, pid_t pid, pid_t tid);
/* The same, but false, and quick, where the thread has not been on a CPU since before. */
bool usage_renew(struct procfs *procfs, pid_t pid, pid_t tid, const struct thread_usage *before,
		 struct thread_usage *ret);
/* Takes over the figures that are known. */
void usage_update(struct thread_usage *usage, const struct thread_usage *newer);
void usage_add(struct thread_usage *sum, const struct thread_usage *part);

/* A process's, over all its threads. */
struct totals {
	struct thread_usage usage; /* with the process's own CPU clock */
	int64_t faults;
};
