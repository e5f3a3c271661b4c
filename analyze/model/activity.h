/* When the processes of a tree were at work, as far as their totals and samples tell. */
#pragma once

#include "analyze/model/sums.h"

/* How a stretch of time passed. The first four add up to its length. */
struct spent {
	int64_t running_ns, waiting_ns, asleep_ns, unknown_ns; /* waiting is for a CPU */
	int64_t cpu_ns;	  /* above running_ns where threads ran at once */
	int64_t blind_ns; /* of unknown_ns: not even known to have been off the CPU */
};

/* Starts as { 0 }. Processes are given by their places in the tree. */
struct activity {
	const struct tree *tree;
	int64_t from_ns, to_ns; /* the time that is asked about, within that of the processes */
	int64_t horizon_ns;	/* where those end that outlive the recording */
	bool is_open_ended; /* there is no command, and the recording did not wait for its roots */

	int64_t *woke_ns; /* its start, or the end of a sibling that it seems to have waited for */
	int64_t *own_ns;  /* of that time: when it lived without a child at work */
	uint8_t *traits;
	uint32_t *by_end; /* all places, in the order of their ends */
};

enum trait {
	TRAIT_BUSY = 1,	     /* at work for most of its life, so also beside its children */
	TRAIT_PARALLEL = 2,  /* it used several CPUs itself */
	TRAIT_SLEEPER = 4,   /* asleep for most of its own time */
	TRAIT_BYSTANDER = 8, /* it outlives the recording, and it and its children idle */
	TRAIT_IDLE = 16,     /* it outlives the recording and idles, or is the recorder */
	TRAIT_ORPHAN =
		32, /* it outlives its parent and its root, and the recording waited for it */
};

int activity_open(struct activity *activity, const struct tree *tree, struct kerf_err *err);
void activity_close(struct activity *activity);

static inline int64_t activity_end_ns(const struct activity *activity, uint32_t place)
{
	const struct tree_node *node = activity->tree->nodes[place];
	return node->fate == FATE_RUNNING
		       ? MAX(MIN(node->last_ns, activity->horizon_ns), node->first_ns)
		       : node->last_ns;
}

/* The length of what lies within the time that is asked about. */
static inline int64_t activity_within(const struct activity *activity, int64_t from_ns,
				      int64_t to_ns)
{
	int64_t length_ns = MIN(to_ns, activity->to_ns) - MAX(from_ns, activity->from_ns);
	return MAX(length_ns, 0);
}

/* A basic part of what it used in all. CPU time may be that of its task clock. -1 for unknown. */
int64_t activity_total(const struct activity *activity, uint32_t place, enum usage_part part);
/* The same between two times. It is taken to be used evenly between samples. */
int64_t activity_used(const struct activity *activity, uint32_t place, enum usage_part part,
		      int64_t from_ns, int64_t to_ns);
/* The same in the time that is asked about. */
int64_t activity_share(const struct activity *activity, uint32_t place, enum usage_part part);

/* Whether it was running or waiting for a CPU for most of a stretch. */
bool activity_is_busy(const struct activity *activity, uint32_t place, int64_t from_ns,
		      int64_t to_ns);
/* For a stretch in which it did not wait for a child. */
struct spent activity_spent(const struct activity *activity, uint32_t place, int64_t from_ns,
			    int64_t to_ns);
/* Makes unknown what seems to be sleep, but may lie in a stretch that no figure of it covers. */
struct spent activity_doubt(const struct activity *activity, uint32_t place, int64_t from_ns,
			    int64_t to_ns, struct spent spent);
/* For a stretch in which it used so much; either may be -1. */
struct spent spent_of(int64_t length_ns, int64_t cpu_ns, int64_t runq_ns);
void spent_add(struct spent *sum, struct spent more);

static inline int64_t spent_length_ns(const struct spent *spent)
{
	return amount_add(amount_add(spent->running_ns, spent->waiting_ns),
			  amount_add(spent->asleep_ns, spent->unknown_ns));
}

/* When it is known not to have run, and not known to have waited for a CPU. */
static inline int64_t spent_off_cpu_ns(const struct spent *spent)
{
	return amount_add(spent->asleep_ns, spent->unknown_ns - spent->blind_ns);
}

/* amount * part / whole. */
static inline int64_t prorate(int64_t amount, int64_t part, int64_t whole)
{
	return part >= whole ? amount : part <= 0 ? 0 : (int64_t)((__int128)amount * part / whole);
}

/* Fills places with those from 0 to count, in the order of their times. */
void places_sort(uint32_t *places, size_t count, const int64_t *times_ns);
