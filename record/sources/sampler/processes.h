/* Samples of each process and each thread. */
#pragma once

#include "record/sources/sampler/series.h"

/* Starts as { 0 }. */
struct process_sampler {
	struct recorder *recorder;
	const struct kerf_type *process, *thread; /* NULL where off */
};

int processes_open(struct process_sampler *sampler, struct recorder *recorder,
		   struct kerf_err *err);

/*
 * Asks a process's CPU clock, and reads its files if it has run, is waiting to, or has its turn. 1
 * if it read them. Where no engine would tell of its end, this can free the member.
 */
int processes_visit(struct process_sampler *sampler, struct member *member, bool its_turn,
		    struct kerf_err *err);
/* Its exec has been told. */
void processes_executed(struct member *member);
