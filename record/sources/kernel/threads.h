/* Whose a kernel event is, and the kernel's list of the threads whose events are wanted. */
#pragma once

#include "record/recorder.h"
#include "record/sources/kernel/call_rings.h"
#include "record/sources/kernel/host_pids.h"

struct thread {
	pid_t tid, pid;
	int64_t listed_ns; /* since when the kernel follows it; INT64_MAX until then */
	int64_t gone_ns;   /* when it was first missed; INT64_MAX while it lives */

	/* For calls.c. */
	struct tap *call; /* that it is in */
	uint64_t losses;  /* that there had been at its last call, plus 1; 0 before the first */
};

struct threads {
	struct recorder *recorder;
	struct instance *instance;     /* NULL where no list is kept */
	struct call_rings *call_rings; /* they have a list too; may be NULL */
	bool lists_functions;
	bool is_nested; /* the recorder's PID namespace is not the host's */
	struct host_pids host_pids;
	struct slots by_tid, by_host_tid; /* the second only for one drain */
	struct buffer unlisted;		  /* tids */
	int64_t review_ns;
	struct thread *recent;
	int32_t recent_host_tid;
};

/* Close them even if this fails. */
int threads_open(struct threads *threads, struct recorder *recorder, struct kerf_err *err);
void threads_close(struct threads *threads);

/* Whether the kernel gives the events of all threads, and so is told of none. */
static inline bool threads_are_all(const struct threads *t)
{
	return t->recorder->scope.whole_system && !scope_filters(&t->recorder->scope) &&
	       !t->is_nested;
}

/* Lists the command and all that is recorded so far. */
int threads_start(struct threads *threads, struct kerf_err *err);
/* creator is NULL where that is not known. */
int threads_add(struct threads *threads, const struct task *creator, const struct task *task,
		struct kerf_err *err);
/* Before each drain, which starts at reached_ns. */
int threads_review(struct threads *threads, int64_t reached_ns, struct kerf_err *err);

/* A host's tid as the recorder counts; KERF_UNKNOWN for one that it cannot see. */
int32_t threads_own_tid(struct threads *threads, int32_t host_tid);
struct thread *threads_look_up(struct threads *threads, int32_t host_tid);

/* NULL for one that is not recorded. */
static inline struct thread *threads_find(struct threads *t, int32_t host_tid)
{
	return LIKELY(t->recent_host_tid == host_tid) ? t->recent : threads_look_up(t, host_tid);
}
