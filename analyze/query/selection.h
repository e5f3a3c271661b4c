/* Which values and events a command is about: the options that all commands share. */
#pragma once

#include "analyze/query/parser.h"

/* Starts as { 0 }. */
struct selection {
	struct syntax syntax;
	struct moment from, to;
	bool fifo, global, wall;
	bool each_process; /* has its own variables */

	struct condition *pids, *comms, *cgroups, *cpus, *types; /* any of each may hold */
	struct condition *where; /* all of the above and more, after selection_complete() */
	const char *type_word;	 /* the last --type */
	const char *comm_word;	 /* the last --comm, or --under with a name */
	struct under *unders;
	struct pairing *during;

	/* Of the trace that it is attached to: [from_ns, to_ns). */
	int64_t from_ns, to_ns;
	struct replay *replay;
	struct watches watches;
	struct consumer consumer;
	struct slots inside; /* the threads that are in a pair of --during */
	uint64_t left_at;    /* the last event that ended one, counted from 1 */
};

void selection_free(struct selection *selection);

/* Takes a long option by its name, without the dashes. value is borrowed. */
int selection_option(struct selection *selection, const char *name, const char *value,
		     struct kerf_err *err);
/* After the last option. */
int selection_complete(struct selection *selection, struct kerf_err *err);

bool selection_is_empty(const struct selection *selection);

/*
 * Opens a replay with the selection attached, after any passes that it needs beforehand. Close it
 * with selection_close(), even if this fails.
 */
int selection_open(struct selection *selection, struct input *input, struct trace *trace,
		   struct kerf_err *err);
/* The same for a pass that only looks ahead: no --during. */
int selection_open_bare(struct selection *selection, struct input *input, struct trace *trace,
			struct kerf_err *err);
void selection_close(struct selection *selection);

/*
 * After a trace's first reading. Tells where the times or the processes that are asked about are
 * not in it; a range that misses a lone trace altogether is an error.
 */
int selection_review(const struct selection *selection, bool about_processes);

/* Lets the replay start at a checkpoint before --from and start_ns, if the selection needs nothing
 * older. */
void selection_allow_seek(struct selection *selection, int64_t start_ns);

static inline bool selection_has_time(const struct selection *selection, int64_t time_ns)
{
	return time_ns >= selection->from_ns && time_ns < selection->to_ns;
}

/* Whether --type could let events of this type through. */
bool selection_has_type(struct selection *selection, const struct kerf_type *type);
/* Whether --during keeps what this subject's thread does now. */
bool selection_is_during(const struct selection *selection, const struct subject *subject);
/* All but the time, for an event or a value. value may be NULL. Fills the reading. */
bool selection_keeps(struct selection *selection, const struct subject *subject,
		     const struct kerf_value *value, struct reading *reading);

/* For an event: its time, and all the rest. */
static inline bool selection_takes(struct selection *s, const struct subject *subject)
{
	struct reading reading;
	return selection_has_time(s, subject->time_ns) &&
	       ((!s->where && !s->during) || selection_keeps(s, subject, NULL, &reading));
}
