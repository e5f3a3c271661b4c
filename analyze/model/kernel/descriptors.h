/* Which file a call is about, from each process's opens, duplicates, closes, forks and execs. */
#pragma once

#include "analyze/model/kernel/calls.h"

/* Starts as { 0 }, but for the calls. */
struct descriptors {
	struct calls *calls;
	struct descriptor_plan *plans; /* by type id */
	size_t plan_capacity;
	struct slots tables;  /* by pid */
	struct slots pending; /* the calls whose exit will change a table, by thread */
	bool sees_closes;     /* else no descriptor can be trusted */
	int64_t blind_until_ns;
	struct buffer path;
};

void descriptors_free(struct descriptors *descriptors);
/* After calls_bind(), for every type. 1 for one that only this wants, for descriptors_take(). */
int descriptors_bind(struct descriptors *descriptors, const struct kerf_type *type, bool *fields);
int descriptors_take(struct descriptors *descriptors, const struct run *event);

/* *ret_path is absent where it is unknown, and else valid until the next call. */
int descriptors_enter(struct descriptors *descriptors, const struct syscall *call,
		      const struct run *event, struct kerf_value *ret_path);
int descriptors_exit(struct descriptors *descriptors, const struct syscall *call,
		     const struct run *event);

int descriptors_follow(struct descriptors *descriptors, const struct process *process,
		       enum process_change change);
/* After a loss, nothing that was known holds, and nothing is learnt until it is over. */
void descriptors_forget(struct descriptors *descriptors, const struct gap *gap);
