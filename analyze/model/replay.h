/* One pass over one trace: it keeps the state in step, and hands events to consumers. */
#pragma once

#include "analyze/model/column_digest.h"
#include "analyze/model/input.h"
#include "analyze/model/scopes.h"
#include "libtrace/state/assigner.h"

/* A cut has this fact if it has left out events within its times. */
#define SELECTION_FACT "selection"
#define REPLAY_ENDINGS 1024

/* Each callback may be NULL. One that fails describes that in the replay's err. */
struct consumer {
	/* Once for each type, before its events. Marks the fields to decode; 1 to get the events.
	 */
	int (*bind)(void *context, const struct kerf_type *type, bool *fields);
	/* The state already includes these events. */
	int (*run)(void *context, const struct run *run);
	/*
	 * Offers a batch in which no process changes and nothing is lost. 1 if it has taken all its
	 * events, and so needs no runs.
	 */
	int (*batch)(void *context, const struct kerf_batch *batch);
	int (*process)(void *context, struct process *process, enum process_change change,
		       const struct run *event);
	int (*gap)(void *context, const struct gap *gap);
	/*
	 * An event from before a part's start, whose gauges and totals still held then. Only for a
	 * consumer that needs processes.
	 */
	int (*recall)(void *context, const struct run *run);
	/*
	 * Whether it needs what came before a checkpoint that the replay could start from. The
	 * reader has the types up to there, and the set has the variables, if any are needed.
	 */
	bool (*needs_past)(void *context, const struct kerf_reader *reader,
			   const struct variables *set);
	/* The state has been set from a checkpoint, and all has been recalled. */
	int (*resumed)(void *context, const struct kerf_batch *checkpoint);
	/* The next event is the first at or after mark_ns, or there is none. It may set another. */
	int (*marked)(void *context);
	/* Some times a second, on a stream that takes a while: all before floor_ns has come. */
	int (*waiting)(void *context, int64_t floor_ns);
	/* The trace is over, and the state still stands. */
	int (*end)(void *context);
	int (*batch_end)(void *context);
	void *context;
	struct consumer *next;
	bool has_batch;
};

struct replay {
	struct input *input;
	struct trace *trace;
	struct kerf_reader *reader;
	struct kerf_err *err;

	/* What is asked for, between replay_open() and replay_run(). */
	bool needs_processes, needs_variables;
	bool one_by_one;  /* consumers take turns at each event, and not at each run */
	int64_t start_ns; /* a checkpoint before this may stand in for all that came earlier */
	int64_t until_ns; /* later blocks need not be read */
	int64_t stop_ns;  /* later events change nothing */
	int64_t mark_ns;

	/* May be NULL. Takes all the assignments of a steady batch at once; 0 if it cannot. */
	int (*take_steady)(void *listener, const struct kerf_batch *batch);

	struct processes processes;
	struct scopes scopes;
	struct assigner assigner;
	const struct run
		*heir;	    /* the assignment that makes its process take over what it inherited */
	bool assigning;	    /* what changes is the work of the event assigner.now */
	int64_t now_ns;	    /* the time of what changes otherwise */
	bool resuming;	    /* or a checkpoint's that the events before do not lead to */
	int64_t floor_ns;   /* of the present batch */
	bool batch_is_late; /* it has such rows */
	bool has_leapt;	    /* to a checkpoint, for start_ns */

	struct consumer *consumers, **last_consumer;
	struct process *just_ended; /* held */
	struct ending {
		int32_t pid;
		int64_t time_ns;
	} endings[REPLAY_ENDINGS]; /* the latest, by pid */
	struct route *routes;	   /* by type id */
	size_t route_capacity;
	int result;	 /* of a callback that the reader has called */
	int64_t wake_ns; /* for waiting(), on the monotonic clock */
	unsigned damage_count;
	uint64_t file_bytes; /* 0 for a stream */
	struct arena arena;
	struct runs runs;
	struct digest_orders digest_orders;
};

int replay_open(struct input *input, struct trace *trace, struct replay **ret,
		struct kerf_err *err);
void replay_close(struct replay *replay);

static inline void replay_closep(struct replay **replay)
{
	replay_close(*replay);
}

/* Borrows the consumer. They are called in the order that they were added. */
void replay_add(struct replay *replay, struct consumer *consumer);
int replay_run(struct replay *replay);
/* The same in parts, for a file. A step is a batch, which lasts until the next; 0 after the last.
 */
int replay_start(struct replay *replay);
int replay_step(struct replay *replay);
int replay_finish(struct replay *replay);

/* Tells of assignments that made no sense when they came, such as one whose key had no value. */
void replay_note_skipped(const struct replay *replay);

/* Reads what is known of a trace without decoding its events: its end, losses and wall times. */
int replay_survey(struct input *input, struct trace *trace, struct kerf_err *err);

/* The process that has this pid now; NULL if none is known. */
struct process *replay_process(const struct replay *replay, int32_t pid);

/* Whether a sample is of a process that has just ended, which the recorder did not yet know. */
bool replay_is_posthumous(const struct replay *replay, const struct run *event);

/* These are borrowed from the reader. A user is its name, or the uid where the trace has none. */
struct kerf_value replay_fact(const struct replay *replay, const char *name);
struct kerf_value replay_user(const struct replay *replay, struct kerf_value uid);

/* Whether it starts later than the recording that it is a part of. */
bool replay_is_part(const struct replay *replay);

/* Whether its totals count from 0: it started in this trace, or too shortly before for a sample. */
bool replay_has_birth(const struct replay *replay, const struct process *process);

static inline int64_t replay_now(const struct replay *replay)
{
	return replay->assigning ? run_time(&replay->assigner.now) : replay->now_ns;
}
