/* What a living process has used so far, over all its threads. */
#pragma once

#include "record/recorder.h"

/* Finds out how delays can be had, and notes those that cannot. */
int figures_open(struct recorder *recorder, struct kerf_err *err);

/* By its CPU clock, or where its pid is not one of the recorder's, by the ticks in its stat file.
 */
struct cpu_times figures_cpu_times(const struct recorder *recorder, pid_t pid,
				   const struct process_stat *stat);

/*
 * Brings each thread's sampled usage up to date, and marks those that have changed. Gives the sum.
 * A thread whose end no engine measured counts with what it had at its last sample.
 */
struct thread_usage figures_usage(struct recorder *recorder, struct member *member);

/* Puts what only taskstats tells into one thread's usage. */
void figures_add_delays(const struct recorder *recorder, pid_t tid, struct thread_usage *usage);
