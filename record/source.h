/* A source writes events of its own, and hears of each change to the recorded processes. */
#pragma once

#include "format/error.h"

struct recorder;
struct member;
struct task;
struct totals;

/* What a source knows after it has been drained. It only ever lowers these. */
struct settled {
	int64_t floor_ns; /* it has no more events before this */
	int64_t again_ns; /* it wants to be drained again by then */
};

/* Only under an engine that stops processes is it still as the change has left it. */
enum member_change {
	MEMBER_STARTED,
	MEMBER_PRESENT,	 /* it was running before it was recorded */
	MEMBER_EXECUTED, /* its earlier image is gone */
	MEMBER_EXITING,	 /* its first thread still has its memory; only where the engine stops it */
	MEMBER_ENDED,
	MEMBER_LEFT, /* it is out of sight, or the recording ends while it lives */
};

/* Only open and close are required. */
struct source_ops {
	/* Before the command starts. It may leave *ret NULL, to stay off. */
	int (*open)(struct recorder *recorder, void **ret, struct kerf_err *err);
	/* The trace's clock has been set, and the command is about to be released. */
	int (*start)(void *source, struct kerf_err *err);
	int (*changed)(void *source, struct member *member, enum member_change change,
		       struct kerf_err *err);
	/* A process or a thread has been started. creator is NULL where that is not known. */
	int (*forked)(void *source, const struct task *creator, const struct task *task,
		      struct kerf_err *err);
	/* At each sweep of the sampler, for the command and each process that has run since the
	 * last. */
	int (*sample)(void *source, struct member *member, const struct totals *totals,
		      struct kerf_err *err);
	/* Moves whatever is ready into the writer. Never blocks. */
	int (*drain)(void *source, int64_t now_ns, struct settled *settled, struct kerf_err *err);
	/* The recording ends: writes all that is left. */
	int (*finish)(void *source, struct kerf_err *err);
	void (*close)(void *source);
};

enum source_id {
	SOURCE_HOST,
	SOURCE_SAMPLER,
	SOURCE_KERNEL, /* before the next, which has to know how far this has come */
	SOURCE_APP,
	SOURCE_STACKS,
	SOURCE_COUNTERS, /* last, as the others can bring more exits to light */
	SOURCE_COUNT
};

extern const struct source_ops host_source, counters_source, sampler_source, kernel_source,
	app_source, stacks_source;

/* Each of these calls every source that is on. */
int sources_open(struct recorder *recorder, struct kerf_err *err);
int sources_start(struct recorder *recorder, struct kerf_err *err);
int sources_changed(struct recorder *recorder, struct member *member, enum member_change change,
		    struct kerf_err *err);
int sources_forked(struct recorder *recorder, const struct task *creator, const struct task *task,
		   struct kerf_err *err);
int sources_sample(struct recorder *recorder, struct member *member, const struct totals *totals,
		   struct kerf_err *err);
int sources_drain(struct recorder *recorder, int64_t now_ns, struct settled *settled,
		  struct kerf_err *err);
int sources_finish(struct recorder *recorder, struct kerf_err *err);
void sources_close(struct recorder *recorder);
