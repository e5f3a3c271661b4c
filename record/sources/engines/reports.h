/*
 * What an engine learns only after the fact, brought into line with the workload: a report may be
 * about a process outside the scope, come twice, or follow others that were lost.
 */
#pragma once

#include "record/life.h"

/* The thread that a report is from. */
struct reporter {
	struct when when;
	pid_t pid, tid;
	/* NULL and 0 where the engine does not tell. For a fork, the first is the child's. */
	const struct standing *standing;
	pid_t parent_pid;
};

/* Each gives NULL in *ret where the report is of no concern. */

/* The new thread, which is a process if its ids are equal. */
int report_fork(struct recorder *recorder, const struct reporter *from, pid_t pid, pid_t tid,
		struct task **ret, struct kerf_err *err);
/* The process, to be passed on to life_executed(). */
int report_exec(struct recorder *recorder, const struct reporter *from, struct member **ret,
		struct kerf_err *err);
/* The thread that has begun to exit, to be passed on to report_end(). */
int report_exit(struct recorder *recorder, const struct reporter *from, struct task **ret,
		struct kerf_err *err);

/* The thread has ended, and with the last one its process, unless that is the command. */
int report_end(struct recorder *recorder, struct when when, struct task *task,
	       struct kerf_err *err);
