/* The two kinds of thing that write events: engines, which follow processes, and sources. */
#pragma once

#include <stdbool.h>

#include "format/error.h"

struct recorder;
struct member;

struct engine_ops {
	const char *name; /* as typed after --engine */
	/* It sees each process before that runs, and again before it is reaped. */
	bool sees_all;
	/* Takes hold of the launcher's waiting child. A failure leaves it as it was. */
	int (*open)(struct recorder *recorder, void **ret, struct kerf_err *err);
	/* The command's exec has succeeded. May be NULL. */
	int (*launched)(void *engine, struct kerf_err *err);
	/* Deals with children that have changed, after SIGCHLD and now and then. 1 if more wait. */
	int (*collect)(void *engine, struct kerf_err *err);
	void (*close)(void *engine);
};

extern const struct engine_ops ptrace_engine, none_engine;

/* What a source knows after it has been drained. It only ever lowers these. */
struct settled {
	int64_t floor_ns; /* it has no more events before this */
	int64_t again_ns; /* it wants to be drained again by then */
};

enum member_change {
	MEMBER_STARTED,	 /* it has not run yet */
	MEMBER_EXECUTED, /* its earlier image is gone, and the new one has not run yet */
	MEMBER_EXITING,	 /* its first thread, or one with an ns_tid, is exiting but still has its
			    memory */
	MEMBER_ENDED,	 /* it is a zombie, or the recording ends while it lives */
};

/* Only open and close are required. */
struct source_ops {
	/* Before the command starts. It may leave *ret NULL, to stay off. */
	int (*open)(struct recorder *recorder, void **ret, struct kerf_err *err);
	/* The trace's clock has been set, and the command is about to be released. */
	int (*start)(void *source, struct kerf_err *err);
	int (*changed)(void *source, struct member *member, enum member_change change,
		       struct kerf_err *err);
	/* At each sweep of the sampler, for each process that has run since the last. */
	int (*sample)(void *source, struct member *member, struct kerf_err *err);
	/* Moves whatever is ready into the writer. Never blocks. */
	int (*drain)(void *source, int64_t now_ns, struct settled *settled, struct kerf_err *err);
	/* The recording ends: writes all that is left. */
	int (*finish)(void *source, struct kerf_err *err);
	void (*close)(void *source);
};

enum source_id {
	SOURCE_HOST,
	SOURCE_COUNTERS,
	SOURCE_SAMPLER,
	SOURCE_APP,
	SOURCE_COUNT
};

extern const struct source_ops host_source, counters_source, sampler_source, app_source;

/* Each of these calls every source that is on. */
int sources_open(struct recorder *recorder, struct kerf_err *err);
int sources_start(struct recorder *recorder, struct kerf_err *err);
int sources_changed(struct recorder *recorder, struct member *member, enum member_change change,
		    struct kerf_err *err);
int sources_sample(struct recorder *recorder, struct member *member, struct kerf_err *err);
int sources_drain(struct recorder *recorder, int64_t now_ns, struct settled *settled,
		  struct kerf_err *err);
int sources_finish(struct recorder *recorder, struct kerf_err *err);
void sources_close(struct recorder *recorder);

/* Opens the engine that the options name, or else the first that works. */
int engine_open(struct recorder *recorder, struct kerf_err *err);
