/* What the parts of top share: its settings, and the samples that it has read. */
#pragma once

#include <sys/types.h>

#include "analyze/commands/command.h"
#include "analyze/model/digest.h"
#include "analyze/model/sweeps.h"

/* What a callback gives to end the reading early. It is no failure. */
#define TOP_ENOUGH (-ECANCELED)

struct top {
	struct call *call;
	bool is_live, is_prometheus;
	const char *interval, *pids, *users, *engine, *duration, *output; /* as typed, or NULL */
	int64_t interval_ns;
	size_t samples, rows, summaries; /* -s, -n and -c; the last may be 0 for no limit */
	unsigned kinds;			 /* a bit for each kind of series that is shown */

	struct trace *trace;
	struct history history;
	struct sweeps sweeps;
	struct digest digest;
	int64_t origin;	  /* the first sample within the selection's times; 0 until there is one */
	bool is_past_end; /* of those times */
	bool has_noted;	  /* what the trace lacks */
	pid_t recorder;	  /* of the live stream */
	pid_t writer;	  /* of the output file */
	bool writer_failed;
	bool is_stopping; /* the recorder has been told to end */

	/* Each may give TOP_ENOUGH. The second is called before each read, until fd has bytes. */
	int (*sampled)(struct top *top);
	int (*wait)(void *top, int fd);
	void *display;
};

/* Reads a trace from its start into an empty history. 1 if a callback had enough of it. */
int top_read(struct top *top, struct trace *trace);
/* Describes why there is nothing to show. */
int top_fail_empty(struct top *top);
/* Whether no process was asked to be left out: only then is there an unexplained rest. */
bool top_sees_all(const struct top *top);
/* NULL where times are shown from the trace's start. */
const struct wall *top_wall(const struct top *top);

/* From now on SIGINT, SIGTERM and SIGHUP only make top_is_interrupted() true. */
void top_catch_signals(void);
bool top_is_interrupted(void);

/* Starts the recorder, whose stream becomes the call's input. */
int top_start_live(struct top *top);
/* Starts another, which writes a file. */
int top_start_writer(struct top *top, const char *path);
/* Ends that one. False if it failed, which it has said itself. */
bool top_stop_writer(struct top *top);
/* The same, only if it has ended by itself. */
bool top_check_writer(struct top *top);
/* Ends both, and gives the status that top ends with, given the reading's. */
int top_stop_live(struct top *top, int status);

/* The two displays. Each gives an exit status or a negative errno. */
int top_print(struct top *top);
int top_show_dashboard(struct top *top);
/* For the first: the digest as it stands. */
int top_print_prometheus(struct top *top);
