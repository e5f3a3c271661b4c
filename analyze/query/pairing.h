/*
 * Pairs as a query sees them: each with a reading, and selected or not.
 *
 * A depth and --during must know at a pair's begin whether it is selected. Where that depends on
 * its end, as in "where duration > 50ms", an earlier pass finds out for each begin.
 */
#pragma once

#include "analyze/query/grouping.h"
#include "analyze/query/selection.h"
#include "analyze/query/whole_pair.h"

#define PAIRING_MAX_FORESEEN (64u << 20)

/* What is kept of a begin. */
struct begun {
	bool is_outside; /* of --during */
	bool is_counted; /* changed() has been told of it, with this group: */
	int group;
	uint32_t pending;
	struct kept_begin kept; /* for whole() */
	unsigned count;
	struct held values[];
};

struct pairing {
	/* Set by the owner. */
	struct pair_spec *spec;
	struct selection *selection;
	struct grouping *grouping; /* NULL for --during, to which --where does not apply either */
	void *context;
	bool reads_all;	   /* of a built-in pair's fields, and not only those that are named */
	bool reads_events; /* whole() gets the fields of their events */
	bool needs_order;  /* of the pairs, across threads and names */
	/* Each may be NULL. A selected pair begins (1) or is over (-1); now is NULL if no event
	 * says so. */
	int (*changed)(void *context, const struct open *open, const struct subject *now, int step);
	/* A selected pair is whole. The subject is its begin, without the event. */
	int (*matched)(void *context, int group, const struct subject *subject,
		       const struct reading *reading, int64_t duration_ns);
	/* In place of matched(), for many at once, where nothing but their group matters. */
	int (*lasted)(void *context, int group, const int64_t *begins_ns,
		      const int64_t *durations_ns, size_t count);
	int (*unmatched)(void *context, enum pair_side side, int group, int64_t time_ns);
	/* A selected pair within the selected time is over, or will never be. */
	int (*whole)(void *context, const struct whole_pair *pair);

	struct sources sources;
	uint64_t begins, ends, matches; /* before any selection */
	struct pairs pairs;
	bool foreseeing;
	int *foreseen; /* each begin's group */
	size_t foreseen_capacity;
	bool has_foreseen;
};

/* Before the selection is opened for the trace. It does nothing where nothing need be foreseen. */
int pairing_foresee(struct pairing *pairing, struct input *input, struct trace *trace,
		    struct kerf_err *err);
/* A bit for each derived field that is read. */
uint32_t pairing_wanted(const struct pairing *pairing);
/* To the selection's replay. */
int pairing_attach(struct pairing *pairing);
void pairing_detach(struct pairing *pairing);
void pairing_free(struct pairing *pairing);

/* A begin's reading, valid while it is open. */
void begun_reading(const struct begun *begun, struct reading *ret);
