/* What one process, CPU or device has done since the last sweep, from its running totals. */
#pragma once

#include "analyze/model/history.h"
#include "format/batch.h"

struct meter {
	enum series_kind kind;
	int32_t pid;
	uint64_t key;
	struct time_series *series; /* NULL until its first sample */
	struct held labels;	    /* those that the series has yet to get */
	bool is_labelled, is_sampled, is_pending;

	int64_t totals[FIGURES];     /* as last read; negative where unknown */
	struct change change;	     /* so far */
	int64_t read_ns;	     /* when it was last read, or began */
	int64_t before_ns;	     /* the same as of the last sweep */
	int64_t swept;		     /* the sweep of that, counted from 1 */
	double shares[SYSTEM_TIMES]; /* of a CPU: how it spent its latest ticks */
	struct meter *next;	     /* among the pending */
};

/* All of it is unknown. NULL when memory ran out. */
struct meter *meter_new(enum series_kind kind, int32_t pid, uint64_t key);
void meter_free(struct meter *meter);

/*
 * Takes an event, where fields has each figure's field, or -1. A total that falls has changed by 0.
 * An absent figure is unknown from here on, unless the event is partial. False if all are absent.
 */
bool meter_read(struct meter *meter, const struct run *event, const int *fields, bool is_partial);
/* Begins the next sample. */
void meter_reset(struct meter *meter);
