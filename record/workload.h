/* The living processes and threads that are being recorded. */
#pragma once

#include <signal.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "format/slots.h"
#include "record/image.h"
#include "record/procfs.h"
#include "record/source.h"
#include "record/usage.h"

struct task {
	pid_t tid;
	pid_t ns_tid; /* in its own PID namespace, where that is known and differs; else 0 */
	struct member *member;
	struct task *next, *prev; /* among its process's; the first is there to the end */
	int64_t since_ns;
	enum {
		TASK_LIVING,
		TASK_EXITING, /* usage is all that will be known, or soon */
		TASK_ENDED
	} stage;
	struct thread_usage usage; /* at its end */
	struct thread_usage sampled;
	struct cpu_times times; /* of its last sample */
	bool has_changed;	/* since then */
	char comm[COMM_BYTES];	/* at its end; empty where unknown */
	UT_hash_handle hh;
};

/* A process. Figures are -1 where unknown. */
struct member {
	pid_t pid;
	struct task *tasks;
	unsigned unended;	     /* how many of them */
	uint64_t thread_total;	     /* ever */
	int64_t last_ns;	     /* of its latest event */
	int64_t listed_ns;	     /* when /proc was asked for its threads; 0 for never */
	bool is_command, of_command; /* the second for its descendants too */
	bool is_awaited;	     /* the recording lasts while it lives */
	bool has_executed;
	bool is_unmapped; /* for the perf engine: nothing has been mapped since its exec */
	ino_t network;	  /* its namespace at its last exec; 0 where the engine does not tell */

	int64_t start_ticks;		      /* as /proc has it; 0 until that is read */
	struct process_stat found;	      /* just before its proc:present; else with no state */
	struct thread_usage sampled_of_ended; /* its threads', as far as it is known */
	int64_t switches[2];		      /* the most that have been seen: voluntary, and not */

	/* What its exit will tell. */
	struct thread_usage of_ended_threads; /* of all, once it has ended */
	struct ticks ticks;
	int64_t max_rss_bytes;
	int64_t inherited_pages; /* for the BPF engine: the peak of its earlier images */
	int64_t faults;
	int status; /* as wait() gives it */

	void *data[SOURCE_COUNT]; /* each source's own: one allocation, freed with the member */
	UT_hash_handle hh;
};

enum life_type {
	LIFE_FORK,
	LIFE_EXEC,
	LIFE_EXIT,
	LIFE_PRESENT,
	LIFE_VANISHED,
	LIFE_THREAD_ENDED,
	LIFE_THREAD_PRESENT,
	LIFE_TYPES
};

struct workload {
	struct task *tasks;
	struct member *members;
	uint64_t process_count, awaited_count;
	int64_t lost_ns;		   /* when events were last lost; -1 for never */
	int64_t looked_ns, newest_pids[2]; /* at the last look through /proc, and the one before */
	const struct kerf_type *types[LIFE_TYPES];
	/* The tids of threads that have lately ended in other PID namespaces: newer, and older. */
	struct slots departed[2];

	/* Of the command itself. */
	bool stopped, ended;
	siginfo_t ending;
};

void workload_close(struct workload *workload);

/* NULL where there is none. */
struct task *workload_task(const struct workload *workload, pid_t tid);
struct member *workload_member(const struct workload *workload, pid_t pid);

/* These two write no event, and give NULL when memory ran out. parent may be NULL. */
struct member *workload_add_member(struct recorder *recorder, const struct member *parent,
				   pid_t pid, int64_t time_ns);
struct task *workload_add_task(struct workload *workload, struct member *member, pid_t tid);
void workload_remove_member(struct workload *workload, struct member *member);
void workload_remove_task(struct workload *workload, struct task *task);
void workload_await(struct workload *workload, struct member *member);

/* A thread's id from the one in its own PID namespace, also a while after its end. 0 if unknown. */
pid_t workload_tid_of(struct recorder *recorder, pid_t pid, pid_t ns_tid);
/* Forgets the threads that had ended before the last call. */
void workload_forget_departed(struct workload *workload);

/* Counts what a thread has used among its process's ended threads. */
void workload_retire(struct task *task);
