/* The living processes and threads of the workload, and the events that tell of their lives. */
#pragma once

#include <signal.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "record/source.h"
#include "record/usage.h"

struct task {
	pid_t tid;
	pid_t ns_tid; /* in its own PID namespace, where that is known and differs; else 0 */
	struct member *member;
	struct task *next, *prev; /* among its process's */
	bool measured;		  /* it has passed its last stop, and usage is final */
	struct thread_usage usage;
	UT_hash_handle hh;
};

/* A process. */
struct member {
	pid_t pid;
	struct task *tasks;
	struct thread_usage of_ended_threads;
	int64_t max_rss_bytes;
	void *data[SOURCE_COUNT]; /* each source's own: one allocation, freed with the member */
	UT_hash_handle hh;
};

struct workload {
	struct task *tasks;
	struct member *members;
	uint64_t process_count;
	const struct kerf_type *fork, *exec, *exit, *thread_exit;

	/* Of the command itself. */
	bool stopped, ended;
	siginfo_t ending;
};

int workload_open(struct recorder *recorder, struct kerf_err *err);
void workload_close(struct workload *workload);

/* NULL where there is none. */
struct task *workload_task(const struct workload *workload, pid_t tid);
struct member *workload_member(const struct workload *workload, pid_t pid);

/* An engine reports each change with one of these. */

/* tid is a new process if it equals pid. creator is NULL where that is not known. */
int workload_forked(struct recorder *recorder, const struct task *creator, pid_t pid, pid_t tid,
		    struct kerf_err *err);
/* The thread has taken over its process's id. argv is NULL to ask /proc. */
int workload_executed(struct recorder *recorder, struct task *task, char *const *argv,
		      struct kerf_err *err);
/* The thread is about to give up its memory. */
int workload_exiting(struct recorder *recorder, struct task *task, struct kerf_err *err);
/* The thread is a zombie; a process's first is the last to be reported. This frees it. */
int workload_ended(struct recorder *recorder, struct task *task, const siginfo_t *info,
		   struct kerf_err *err);

/* Over a process's threads, living and ended. */
struct thread_usage workload_usage(struct procfs *procfs, const struct member *member);
