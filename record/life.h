/* The changes in a process's life. Each of these writes its event, and keeps the workload in step.
 */
#pragma once

#include "record/recorder.h"

struct when {
	int64_t time_ns;
	int32_t cpu;
};

static inline struct when when_now(const struct recorder *recorder)
{
	return (struct when){ recorder_now(recorder), KERF_UNKNOWN };
}

int life_open(struct recorder *recorder, struct kerf_err *err);

/* tid is a new process if it equals pid. creator is NULL where that is not known. */
int life_forked(struct recorder *recorder, struct when when, const struct task *creator, pid_t pid,
		pid_t tid, struct kerf_err *err);
/* Whichever thread has called exec now has the process's id, and the others are gone. */
int life_executed(struct recorder *recorder, struct when when, struct member *member,
		  const struct image *image, struct kerf_err *err);
/* With the usage that it has been given. This frees any thread but a process's first. */
int life_thread_ended(struct recorder *recorder, struct when when, struct task *task,
		      struct kerf_err *err);
/* These two free the member. times may be NULL, for the sum of its threads'. */
int life_exited(struct recorder *recorder, struct when when, struct member *member,
		const struct cpu_times *times, struct kerf_err *err);
int life_vanished(struct recorder *recorder, struct when when, struct member *member,
		  const char *reason, struct kerf_err *err);

/* What is known of a process that was running before it was recorded. */
struct past {
	pid_t parent_pid; /* or KERF_UNKNOWN */
	struct kerf_value started_ns;
	struct image image;
	struct cpu_times times;
	struct thread_usage usage;
};

#define PAST_UNKNOWN                                    \
	((struct past){ .parent_pid = KERF_UNKNOWN,     \
			.times = { -1, -1, -1, false }, \
			.usage = USAGE_UNKNOWN })

/* For a member that has just been added, with each thread's name and sampled usage. */
int life_present(struct recorder *recorder, struct member *member, const struct past *past,
		 struct kerf_err *err);

/* Events of the engine's are missing, from then until now. count may be KERF_UNKNOWN. */
int life_lose(struct recorder *recorder, int64_t count, int64_t from_ns, struct kerf_err *err);
