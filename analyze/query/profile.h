/* The selected samples of some traces: each distinct stack, with how often it was seen. */
#pragma once

#include "analyze/model/code/stack_copy.h"
#include "analyze/query/grouping.h"
#include "analyze/query/selection.h"
#include "format/cleanup.h"

#define PROFILE_MAX_EVENTS 64
#define PROFILE_MAX_STEPS (1u << 25)

/* The weight is the sum of the samples' periods. */
struct weighed {
	uint64_t samples, weight;
};

static inline void weighed_add(struct weighed *sum, struct weighed more)
{
	sum->samples += more.samples;
	if (__builtin_add_overflow(sum->weight, more.weight, &sum->weight))
		sum->weight = UINT64_MAX;
}

/* What samples were taken on. Those of two are never added. */
struct sampled_event {
	const char *name, *unit; /* the second may be NULL */
	bool is_user_only, is_off_cpu;
	struct weighed all;
	uint64_t ends[STACK_BROKEN + 1]; /* samples, by how their stacks end */
	uint64_t lone_frames;		 /* those whose frame pointers led to no caller */
};

/* A frame, with those that called it. A root has no spot. */
struct step {
	uint32_t caller, event, group; /* steps are counted from 1 */
	struct spot *spot;
	struct weighed own; /* of the stacks that end here */
};

/* Starts as { .code = ... }. */
struct profile {
	struct code *code; /* borrowed */
	/* May be NULL. Sees each sample, with the step at which its stack ends. */
	int (*sampled)(void *context, const struct subject *subject, uint32_t step,
		       uint64_t weight);
	void *context;
	struct sampled_event events[PROFILE_MAX_EVENTS];
	uint32_t event_count;
	struct step *steps;
	size_t count, capacity; /* with steps[0], which is none */
	struct lost lost;
};

void profile_free(struct profile *profile);
/* Adds a trace. The selection is left open, at its end. */
int profile_read(struct profile *profile, struct selection *selection, struct grouping *grouping,
		 struct input *input, struct trace *trace, struct kerf_err *err);

/* A stack's frames, the innermost first. Starts as { 0 }. */
struct frames {
	struct stacked {
		const struct frame *frame;
		const struct spot *spot;
	} * list;
	size_t count, capacity;
};

static inline void frames_free(struct frames *frames)
{
	free(frames->list);
}

static inline bool stacked_is_inlined(const struct stacked *stacked)
{
	const struct spot *spot = stacked->spot;
	return stacked->frame != &spot->own && stacked->frame != &spot->frames[spot->count - 1];
}

enum frame_depth {
	FRAMES_OF_SYMBOLS,
	FRAMES_WITH_LINES,
	FRAMES_INLINED, /* with lines too */
};

int profile_frames(struct profile *profile, const struct step *step, enum frame_depth depth,
		   struct frames *ret, struct kerf_err *err);
