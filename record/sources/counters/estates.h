/* The counts of processes that have no events of their own, gathered from what the kernel tells. */
#pragma once

#include "record/sources/counters/counters.h"

struct estate {
	pid_t pid;
	int64_t start_ns, exec_ns, end_ns; /* the last is INT64_MAX while it lives */
	int64_t told_ns;		   /* of the latest addition */
	uint64_t threads;		   /* ever; set at its end */
	bool has_news;
	struct estate *next, *prev;
	struct portion {
		struct count sum;
		uint64_t last_words;   /* how many of its threads' events have ended */
		struct count of_ended; /* what those have said */
	} portions[];		       /* for each spec */
};

/* What depends on the way of counting. */
struct estate_ops {
	/* Whether all has been told of one that has ended. NULL where only waiting tells. */
	bool (*is_complete)(const struct counters *counters, const struct estate *estate);
	/* Its count of one spec so far, which may be COUNT_UNKNOWN. */
	struct count (*count)(const struct counters *counters, const struct estate *estate,
			      size_t spec);
};

/* Sets counters->estates. */
int estates_open(struct counters *counters, const struct estate_ops *ops, struct kerf_err *err);
void estates_close(struct estates *estates);

/* NULL when memory ran out. */
struct estate *estates_add(struct estates *estates, pid_t pid, int64_t time_ns);
/* Of the processes with this pid, the latest to have started by then. NULL if there is none. */
struct estate *estates_find(const struct estates *estates, pid_t pid, int64_t time_ns);
/* Writes its counts, if they have changed. */
int estates_write(struct estates *estates, struct estate *estate, int64_t time_ns,
		  struct kerf_err *err);
/* Its counts are written, and it is freed, once all has been told. */
void estates_end(struct estates *estates, struct estate *estate, const struct member *member);
void estates_remove(struct estates *estates, struct estate *estate);
/* Gives 1 if some are still waited for. */
int estates_settle(struct estates *estates, int64_t now_ns, struct settled *settled,
		   struct kerf_err *err);
