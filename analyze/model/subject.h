/* The thing that a value, a begin or an end is about. */
#pragma once

#include "analyze/model/replay.h"

struct subject {
	const struct run *event; /* NULL where there is none */
	int64_t time_ns;
	struct kerf_origin origin;
	const struct process *process; /* NULL to go by the pid */
	const struct track *track;     /* whose keys are the subject's; or else: */
	const struct kerf_value *keys;
	size_t key_count;
	struct kerf_value name;

	/* Of a built-in pair's begin or end. The bits are of the fields that it has, and will have.
	 */
	const struct kerf_value *derived;
	uint32_t known, later;
	int64_t early_ns; /* how long before its event it truly began */
};

static inline struct subject subject_of(const struct run *event)
{
	return (struct subject){ .event = event,
				 .time_ns = run_time(event),
				 .origin = *run_origin(event) };
}

/* Whose a variable's new value is: its assignment's, its heir's, or its last assigner's. */
static inline struct subject subject_of_value(const struct replay *replay,
					      const struct variable *variable)
{
	if (replay->assigning)
		return subject_of(&replay->assigner.now);
	return (struct subject){ .time_ns = replay->now_ns,
				 .origin = replay->heir ? *run_origin(replay->heir)
							: (struct kerf_origin){ variable->pid,
										KERF_UNKNOWN,
										KERF_UNKNOWN } };
}
