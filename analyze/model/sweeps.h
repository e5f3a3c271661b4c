/* Turns the sampler's sweeps into a history: a sample is what happened between two of them. */
#pragma once

#include "analyze/model/meter.h"
#include "analyze/model/subject.h"

/* Starts with its first group set, and the rest zero. */
struct sweeps {
	struct history *history;
	unsigned kinds; /* a bit for each kind of series that is wanted */
	/* Whether the selection keeps an event of a process, or with is_cpu a CPU. */
	bool (*keeps)(void *context, const struct subject *subject, bool is_cpu);
	/* After each sample, the first of which has no length and tells only what was there. */
	int (*sampled)(void *context);
	void *context;

	unsigned kinds_seen;
	bool has_delays;

	struct replay *replay;
	struct consumer consumer;
	struct sweep_plan *plans; /* by type id */
	size_t plan_capacity;
	struct slots meters;
	struct meter *pending, *pending_cpus;
	int64_t count, from_ns, until_ns;      /* the sweeps so far, and the times of the last */
	int64_t blind_from_ns, blind_until_ns; /* samples may be missing between these */
	struct lost lost;
};

void sweeps_attach(struct sweeps *sweeps, struct replay *replay);
void sweeps_free(struct sweeps *sweeps);
