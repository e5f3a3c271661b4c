/* Finding in /proc the processes that no engine has seen start, or end. */
#pragma once

#include "record/recorder.h"

/* At the start: takes in the processes of the scope that are already running. */
int census_take(struct recorder *recorder, struct kerf_err *err);
/* Now and then: makes up for whatever the engine cannot have seen, or has lost. */
int census_renew(struct recorder *recorder, struct kerf_err *err);
/* The part of that which lets go of processes that have gone unseen. */
int census_drop_gone(struct recorder *recorder, struct kerf_err *err);

/* Takes a process in as of a time, if it is not recorded and the scope now admits it. */
int census_consider(struct recorder *recorder, pid_t pid, int64_t time_ns, struct kerf_err *err);

/* Without an engine, the sampler calls these. The first takes in the processes that are new. */
int census_look(struct recorder *recorder, struct kerf_err *err);
/* This one has ended, and another may have its pid. It frees the member. */
int census_replace(struct recorder *recorder, struct member *member, struct kerf_err *err);
/* Brings its list of threads up to date. */
int census_threads(struct recorder *recorder, struct member *member,
		   const struct process_stat *stat, struct kerf_err *err);
