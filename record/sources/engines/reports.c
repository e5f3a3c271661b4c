#include "record/sources/engines/reports.h"

#include "record/census.h"

/* Takes in a process of which nothing is known but its pid, and perhaps its parent's. */
static int add_stray(struct recorder *r, const struct reporter *from, pid_t parent_pid,
		     struct kerf_err *err)
{
	struct past past = PAST_UNKNOWN;
	past.parent_pid = parent_pid;
	struct member *member = workload_add_member(r, workload_member(&r->workload, parent_pid),
						    from->pid, from->when.time_ns);
	if (!member)
		return kerf_no_memory(err);
	member->of_ended_threads =
		parent_pid == KERF_UNKNOWN ? USAGE_UNKNOWN : member->of_ended_threads;
	member->has_executed = true;
	return life_present(r, member, &past, err);
}

/* Frees an id that the workload still has for another thread, whose end has not been told. */
static int evict(struct recorder *r, struct when when, pid_t tid, struct kerf_err *err)
{
	struct task *task = workload_task(&r->workload, tid);
	if (!task || task != task->member->tasks)
		return task ? report_end(r, when, task, err) : 0;
	return task->stage == TASK_LIVING
		       ? life_vanished(r, when, task->member, "its exit was lost", err)
		       : life_exited(r, when, task->member, NULL, err);
}

/* The reporting thread. After a loss, one that is not known may be of the workload all the same. */
static int find_task(struct recorder *r, const struct reporter *from, struct task **ret,
		     struct kerf_err *err)
{
	struct workload *w = &r->workload;
	*ret = workload_task(w, from->tid);
	if ((*ret && (*ret)->member->pid == from->pid) || w->lost_ns < 0 || from->pid <= 0)
		return 0;

	*ret = NULL;
	if (!workload_member(w, from->pid)) {
		if (scope_filters(&r->scope))
			return 0;
		TRY(evict(r, from->when, from->pid, err));
		TRY(add_stray(r, from, KERF_UNKNOWN, err));
	}
	struct member *member = workload_member(w, from->pid);
	if (from->tid == from->pid) {
		*ret = member->tasks;
		return 0;
	}
	TRY(evict(r, from->when, from->tid, err));
	return (*ret = workload_add_task(w, member, from->tid)) ? 0 : kerf_no_memory(err);
}

/* Whether /proc has shown the thread already, or another report has. */
static bool is_repeated(const struct workload *w, const struct reporter *from, pid_t tid)
{
	const struct task *task = workload_task(w, tid);
	return task && (from->when.time_ns <= task->since_ns || task->member->is_command ||
			(task->stage == TASK_LIVING && w->lost_ns < task->since_ns));
}

int report_fork(struct recorder *r, const struct reporter *from, pid_t pid, pid_t tid,
		struct task **ret, struct kerf_err *err)
{
	struct workload *w = &r->workload;
	struct task *creator;
	*ret = NULL;
	if (from->when.time_ns < 0 || tid <= 0 || is_repeated(w, from, tid))
		return 0;
	TRY(evict(r, from->when, tid, err));

	/* A process can enter the scope by other means than an exec. */
	bool is_admitted = from->standing ? scope_admits(&r->scope, from->standing)
					  : r->scope.whole_system && !scope_filters(&r->scope);
	if (scope_filters(&r->scope) && (is_admitted || !from->standing))
		TRY(census_consider(r, from->pid, from->when.time_ns, err));
	if (workload_task(w, tid))
		return 0;
	TRY(find_task(r, from, &creator, err));

	/* A thread that /proc did not show had ended by then, and is in its process's past. */
	const struct member *member = workload_member(w, from->pid);
	bool is_past = member && from->when.time_ns < member->listed_ns;
	if (!creator && member)
		creator = member->tasks;
	if (pid == tid ? !creator && !is_admitted : !member || is_past)
		return 0;
	TRY(life_forked(r, from->when, creator, pid, tid, err));
	*ret = workload_task(w, tid);
	return 0;
}

int report_exec(struct recorder *r, const struct reporter *from, struct member **ret,
		struct kerf_err *err)
{
	struct task *task;
	*ret = NULL;
	if (from->when.time_ns < 0)
		return 0;
	TRY(find_task(r, from, &task, err));
	if (!task && from->standing && scope_admits(&r->scope, from->standing)) {
		TRY(evict(r, from->when, from->pid, err));
		TRY(add_stray(r, from, from->parent_pid, err));
	} else if (!task && !from->standing) {
		TRY(census_consider(r, from->pid, from->when.time_ns, err));
	}
	*ret = workload_member(&r->workload, from->pid);
	return 0;
}

int report_exit(struct recorder *r, const struct reporter *from, struct task **ret,
		struct kerf_err *err)
{
	*ret = NULL;
	if (from->when.time_ns >= 0)
		TRY(find_task(r, from, ret, err));
	if (*ret && (*ret)->stage != TASK_LIVING)
		*ret = NULL;
	if (*ret)
		(*ret)->stage = TASK_EXITING;
	return 0;
}

int report_end(struct recorder *r, struct when when, struct task *task, struct kerf_err *err)
{
	struct member *member = task->member;
	TRY(life_thread_ended(r, when, task, err));
	return member->unended || member->is_command ? 0 : life_exited(r, when, member, NULL, err);
}
