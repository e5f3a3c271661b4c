/* Each thread's way between sleeping, waiting for a CPU and running. */
#pragma once

#include "analyze/model/kernel/kinds.h"

#define WAKER_INTERRUPT "(interrupt)"

enum thread_state {
	THREAD_UNKNOWN,
	THREAD_ASLEEP,
	THREAD_WAITING,
	THREAD_RUNNING,
	THREAD_DEAD
};

struct thread_name {
	int32_t tid;   /* or KERF_UNKNOWN */
	char text[20]; /* empty for unknown */
};

struct sched_thread {
	struct thread_name name;
	struct thread_name waker; /* of its last wake-up */
	int32_t pid, cpu;
	struct process *process; /* held; may be NULL */
	enum thread_state state;
	int64_t since_ns;
	char letter;	   /* as ps shows the state in which it last left a CPU */
	const char *cause; /* of its waiting */
	bool may_run;	   /* it was woken before its state was known */
};

/* Starts as { 0 }, but for the first four. */
struct schedule {
	struct replay *replay;
	/* For a recorded thread, whose since_ns is still that of the state before. */
	int (*changed)(void *context, const struct sched_thread *thread, enum thread_state before,
		       const struct run *event);
	void *context;
	/* May be NULL. For a recorded thread on a CPU that has become another program. */
	int (*executed)(void *context, const struct sched_thread *thread, const struct run *event);

	struct sched_plan *plans; /* by type id */
	size_t plan_capacity;
	struct slots threads, cpus;
	bool has_switches, has_wakeups;
};

void schedule_free(struct schedule *schedule);
/* 1 for a type that schedule_take() wants. */
int schedule_bind(struct schedule *schedule, const struct kerf_type *type, bool *fields);
int schedule_take(struct schedule *schedule, const struct run *event);
bool schedule_has(const struct schedule *schedule, const struct kerf_type *type);
bool schedule_is_switch(const struct schedule *schedule, const struct run *event);
/* After a loss, no state is known. */
void schedule_forget(struct schedule *schedule);

/* Who has had a CPU longest between a time and its last switch. NULL if that is unknown. */
const struct thread_name *schedule_holder(const struct schedule *schedule, int32_t cpu,
					  int64_t from_ns);

static inline struct kerf_value thread_name_value(const struct thread_name *name)
{
	return name && *name->text ? value_string(name->text) : VALUE_ABSENT;
}
