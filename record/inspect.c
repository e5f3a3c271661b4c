#include "record/inspect.h"

#include <stdio.h>
#include <sys/wait.h>

#include "format/cleanup.h"

const char *inspect_status(struct recorder *r, struct task *task)
{
	const char *status =
		procfs_read_task(&r->procfs, task->member->pid, task->tid, "status", PROCFS_SMALL);
	if (task->tid == task->member->pid)
		return status;

	AUTO(arena_free) struct arena arena = { 0 };
	struct kerf_value comm = image_comm(status, &arena);
	int64_t ns_tid = procfs_last_value(status, "NSpid:");
	snprintf(task->comm, sizeof(task->comm), "%.*s", (int)comm.size, comm.text ?: "");
	task->ns_tid = ns_tid > 0 && ns_tid != task->tid ? (pid_t)ns_tid : 0;
	return status;
}

const char *inspect_memory(struct recorder *r, struct task *task)
{
	/* Not ru_maxrss, which keeps the peak of the parent that the process was forked from. */
	const char *status = inspect_status(r, task);
	int64_t peak_bytes = known_times(procfs_value(status, "VmHWM:"), 1024);
	task->member->max_rss_bytes = MAX(task->member->max_rss_bytes, peak_bytes);
	return status;
}

void inspect_usage(struct recorder *r, struct task *task)
{
	task->usage = usage_of_thread(&r->procfs, task->member->pid, task->tid);
	task->stage = MAX(task->stage, TASK_EXITING);
	if (task->member->thread_total == 1)
		task->member->faults = usage_faults(&r->procfs, task->member->pid, 0);
}

int inspect_ended(struct recorder *r, struct task *task, const siginfo_t *info,
		  struct kerf_err *err)
{
	struct member *member = task->member;
	struct when when = when_now(r);
	if (!usage_has_any(&task->usage))
		inspect_usage(r, task);
	if (task != member->tasks)
		return life_thread_ended(r, when, task, err);

	if (member->is_command) {
		r->workload.ended = true;
		r->workload.ending = *info;
	}
	if (member->thread_total > 1)
		member->faults = usage_faults(&r->procfs, member->pid, 0);
	struct cpu_times times = usage_cpu_times(member->pid);
	member->status = info->si_code == CLD_EXITED ? W_EXITCODE(info->si_status, 0)
						     : W_EXITCODE(0, info->si_status);
	return life_exited(r, when, member, &times, err);
}
