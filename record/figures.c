#include "record/figures.h"

#include <sys/utsname.h>
#include <unistd.h>

/* Before Linux 5.14 there is no such setting, and delays are counted. */
static bool counts_delays(struct recorder *r)
{
	struct utsname names;
	bool is_old = r->procfs.is_foreign ||
		      (uname(&names) == 0 && strverscmp(names.release, "5.14") < 0);
	return procfs_setting(&r->procfs, "task_delayacct", is_old) > 0;
}

int figures_open(struct recorder *r, struct kerf_err *err)
{
	r->has_delays = counts_delays(r);
	if (r->procfs.has_our_pids && (r->has_delays || r->engine->lacks))
		taskstats_open(&r->taskstats);
	if (!r->has_delays)
		return recorder_lack(r, "I/O and swap delays",
				     "kernel.task_delayacct is 0" ENGINE_REMEDY
				     "that to be 1 before the processes start",
				     err);
	return r->taskstats.fd >= 0 ? 0
				    : recorder_lack(r, "swap delays",
						    "no taskstats" ENGINE_REMEDY
						    "CAP_NET_ADMIN, in the host's namespaces",
						    err);
}

struct cpu_times figures_cpu_times(const struct recorder *r, pid_t pid,
				   const struct process_stat *stat)
{
	if (!r->procfs.is_foreign)
		return usage_cpu_times(pid);
	struct ticks ticks = usage_ticks(stat);
	return usage_split(ticks.both_ns, ticks);
}

static void sample_thread(struct recorder *r, struct task *task)
{
	struct process_stat stat;
	struct thread_usage now = task->usage;
	pid_t pid = task->member->pid;
	if (task->stage == TASK_LIVING &&
	    !usage_renew(&r->procfs, pid, task->tid, &task->sampled, &now))
		return;
	if (task->stage == TASK_LIVING && r->has_delays && r->taskstats.fd < 0 &&
	    procfs_read_stat(&r->procfs, pid, task->tid, &stat))
		now.iowait_ns = usage_of_ticks(stat.iowait_ticks);
	usage_update(&task->sampled, &now);
	task->has_changed = task->stage == TASK_LIVING;
}

static void take_delays(const struct recorder *r, const struct thread_usage *told,
			struct thread_usage *usage)
{
	if (r->has_delays && r->taskstats.fd >= 0) {
		usage->iowait_ns = told->iowait_ns;
		usage->swap_ns = told->swap_ns;
	}
}

static int64_t keep_most(int64_t *most, int64_t told, int64_t summed)
{
	return *most = MAX(*most, MAX(told, summed));
}

struct thread_usage figures_usage(struct recorder *r, struct member *member)
{
	struct thread_usage sum = member->sampled_of_ended;
	for (struct task *task = member->tasks; task; task = task->next) {
		sample_thread(r, task);
		/* One that has gone before its first sample has nothing to add. */
		if (task == member->tasks || usage_has_any(&task->sampled))
			usage_add(&sum, &task->sampled);
	}

	struct thread_usage told = taskstats_ask(&r->taskstats, member->pid, false);
	take_delays(r, &told, &sum);
	told.iowait_ns = told.swap_ns = -1;
	if (!r->engine->lacks) /* the ended threads' are in the sum, and as their exits tell */
		return sum;
	/* Only the newest kernels keep the switches of threads that have ended. */
	told.voluntary_switches =
		keep_most(&member->switches[0], told.voluntary_switches, sum.voluntary_switches);
	told.involuntary_switches = keep_most(&member->switches[1], told.involuntary_switches,
					      sum.involuntary_switches);
	usage_update(&sum, &told);
	return sum;
}

void figures_add_delays(const struct recorder *r, pid_t tid, struct thread_usage *usage)
{
	if (!r->has_delays)
		return;
	struct thread_usage told = taskstats_ask(&r->taskstats, tid, true);
	take_delays(r, &told, usage);
}
