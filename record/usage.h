/* What a process or a thread has used, by itself and without its children. -1 is unknown. */
#pragma once

#include "record/procfs.h"

struct cpu_times {
	int64_t cpu_ns, user_ns, system_ns;
	bool coarse; /* the split rests on fewer than ten scheduler ticks */
};

/* These two work for a zombie too, and cover all threads, the ended ones included. */
int64_t usage_cpu_ns(pid_t pid);
struct cpu_times usage_cpu_times(pid_t pid);

/* What the kernel keeps for each thread alone. */
struct thread_usage {
	int64_t cpu_ns, runq_ns, read_bytes, write_bytes;
};

struct thread_usage usage_of_thread(struct procfs *procfs, pid_t pid, pid_t tid);
void usage_add(struct thread_usage *sum, const struct thread_usage *part);
