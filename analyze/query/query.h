/* The engine behind stats, hist and plot: measures, selected and tallied by group and interval. */
#pragma once

#include "analyze/model/survey.h"
#include "analyze/query/pair_window.h"
#include "analyze/query/pairing.h"
#include "analyze/query/summary.h"

#define QUERY_MAX_TALLIES (1u << 20)

/* What one measure has for one group in one interval. */
struct tally {
	struct summary summary;
	double weighted, held_ns; /* of a level: the sum of each value times how long it held */
	uint64_t unmatched[2];
	bool is_estimate;   /* a counter ran for only a part of its time */
	uint32_t uncounted; /* the processes or CPUs for which it has not run at all */
	uint32_t group;
	int64_t interval;
	void *extra; /* an observer's */
	struct tally *next;
};

/* The course of one key's values: a variable's, a device's, a group's depth. Starts as { 0 }. */
struct trail {
	/* While time is before direct_until_ns, a value needs no selection and goes to direct. */
	struct tally *direct;
	int64_t direct_until_ns;
	int64_t direct_from_ns; /* from then up to since_ns, direct is owed this: */
	double weighted;

	double level;
	int64_t since_ns;
	uint64_t met_in; /* stands for the last steady batch that had it */
	uint32_t group;
	bool holding; /* a selected level */

	struct kerf_value previous; /* for a change */
	int64_t previous_ns;
};

struct measure {
	struct measure_spec *spec;
	struct query *query;
	const char *unit;
	bool is_level, is_lower_bound;
	struct sources sources, variable_sources; /* the second count once a variable is met */
	struct slots by_place;
	struct tally *tallies, *recent;
	struct slots pending; /* of a live one: the intervals that have open pairs */
	bool has_answered, is_told_silent;

	/* What was met, before any selection: to say why there is no answer. */
	uint64_t values, non_numbers, absent, changes, selected;
	bool from_variables, from_fields, is_contested;
	/* Of a counter: the value at hand is scaled up; how many end without a count. */
	bool next_is_estimate, is_user_only;
	uint64_t uncounted;
	bool inner_seen[PATH_MAX_STEPS];

	struct consumer consumer;
	struct pairing pairing;
	struct field_feed *field_feed;
	struct depth *depths; /* by group */
	size_t depth_capacity;
};

struct point {
	const struct subject *subject;
	const struct reading *reading;
	struct kerf_value value;
	uint32_t group;
	int64_t since_ns;  /* of a change: when the value before was */
	const void *trail; /* the same for the values of one key; NULL where there are no keys */
};

/* Starts as { 0 }. Its measures are those that were parsed into selection.syntax. */
struct query {
	struct selection selection;
	struct grouping grouping;
	int64_t every_ns;
	const int64_t *origins_ns; /* may be NULL; where interval 0 starts in each trace */
	bool is_lenient; /* a measure without data is no mistake, since the user did not name it */

	/* May be NULL. Sees each selected value within the time range. */
	int (*observe)(void *context, struct measure *measure, struct tally *tally,
		       const struct point *point);
	/* May be NULL. Sees each stretch of it for which a selected level held. */
	void (*observe_level)(void *context, struct measure *measure, const struct trail *trail,
			      int64_t from_ns, int64_t to_ns);
	/* May be NULL. On a stream, takes the answers for the intervals that have ended. */
	int (*answer_live)(void *context);
	void *context;

	struct input *input;
	struct measure *measures;
	bool tallied;			/* a further run only observes */
	struct pair_window pair_window; /* of the present trace */
	bool by_trail;			/* a variable's group and selection never change */
	bool asks_who_assigned;		/* or when; a checkpoint tells neither */
	int64_t origin_ns; /* of interval 0, in the trace that is being read or was last */
	struct window {
		int64_t from_ns, to_ns, origin_ns;
	} * windows;			      /* for each trace */
	int64_t first_interval, end_interval; /* those before the first have been answered live */
	size_t tally_count;
	struct tally *spare;
	struct summary_budget budget;
	struct survey known; /* for suggestions */
	struct consumer consumer;
	struct arena arena;
};

void query_free(struct query *query);
/* Reads all the traces. To run it twice, call input_keep() first. */
int query_run(struct query *query, struct input *input, struct kerf_err *err);
/* The same around a replay that the caller runs: the selection's, of one trace. */
int query_open(struct query *query, struct input *input, size_t which, struct kerf_err *err);
int query_settle(struct query *query, struct kerf_err *err);

/* After the first run: -EINVAL with the reason if a measure has no answer, and any warnings. */
int query_diagnose(struct query *query, struct kerf_err *err);
/* The same for the measures of one formula, and without warnings. */
int formula_diagnose(const struct query *query, const struct formula *formula,
		     struct kerf_err *err);
/* The same for the names and the --during of a selection. */
int selection_diagnose(const struct selection *selection, const struct survey *known,
		       const struct voice *voice, struct kerf_err *err);

/* NULL where there is none. */
struct tally *measure_find(const struct measure *measure, uint32_t group, int64_t interval);

static inline int64_t query_interval(const struct query *query, int64_t time_ns)
{
	int64_t since_ns = time_ns - query->origin_ns;
	if (!query->every_ns)
		return 0;
	return since_ns / query->every_ns - (since_ns % query->every_ns < 0);
}

/* It stops at INT64_MAX, which is also the end of all the time where there are no intervals. */
static inline int64_t query_interval_end(const struct query *query, int64_t interval)
{
	int64_t end_ns = query->origin_ns + interval * query->every_ns;
	return !query->every_ns || __builtin_add_overflow(end_ns, query->every_ns, &end_ns)
		       ? INT64_MAX
		       : end_ns;
}

/* What follows is for the files that feed a measure. */

int measure_tally(struct measure *measure, uint32_t group, int64_t time_ns, struct tally **ret);
/* A value of a variable or a field, of any kind. One that is not fresh only starts to hold. */
int measure_put(struct measure *measure, struct trail *trail, const struct subject *subject,
		struct kerf_value value, bool fresh);
/* The group that a change of 0 of this subject would count in, or -1, and counting one there. */
int measure_place_zero(struct measure *measure, const struct subject *subject, int *ret_group);
int measure_put_zero(struct measure *measure, const struct trail *trail,
		     const struct subject *subject, int group, int64_t since_ns);
/* A number that has been selected. */
int measure_count(struct measure *measure, const struct point *point);
/* The trail's level ends here. */
int measure_release(struct measure *measure, struct trail *trail, int64_t time_ns);

/* It counts up to here, and holds on. */
int measure_settle(struct measure *measure, struct trail *trail, int64_t time_ns);
/* Drops the tallies of earlier intervals. Every trail has been settled. */
void measure_forget(struct measure *measure, int64_t interval);

int field_feed_settle(struct measure *measure, int64_t time_ns);
int pair_feed_settle(struct measure *measure, int64_t time_ns);
int variable_feed_attach(struct measure *measure);
/* After a replay that has started at a checkpoint and met no such name: was there one before? */
int variable_feed_look_back(struct measure *measure);
int field_feed_attach(struct measure *measure);
void field_feed_detach(struct measure *measure);
void pair_feed_prepare(struct measure *measure);
int pair_feed_attach(struct measure *measure);
