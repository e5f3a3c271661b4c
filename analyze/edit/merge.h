/* Joining traces: the parts of a recording by its own clock, and recordings by the wall's. */
#pragma once

#include "analyze/edit/edition.h"
#include "analyze/model/input.h"

/* The parts of one recording, or of one merged trace. */
struct recording {
	uint64_t id;
	int64_t offset_ns;
	int first_host, host_count;
	int64_t wall_ns;   /* of its time 0, by its latest pairing of the clocks */
	int64_t paired_ns; /* when that was; INT64_MIN where it has no wall time */
};

struct strand {
	struct input *input;
	struct trace *trace;
	const struct kerf_value *host; /* or a list of them; valid until the merge is freed */
	bool has_offset;
	int64_t offset_ns;

	uint64_t id;
	size_t recording;
	int64_t within_ns, start_ns; /* its start in its recording, and in the edition */
	bool is_selection;
	struct catalog facts;
};

/* Starts as { 0 }. */
struct merge {
	struct strand *strands; /* by their starts, once they are placed */
	size_t count, capacity;
	struct recording *recordings;
	size_t recording_count, recording_capacity;
	int host_count;
	int64_t wall_ns; /* of the edition's start; or KERF_UNKNOWN */
};

void merge_close(struct merge *merge);
/* Borrows the input, and surveys its traces. */
int merge_add_trace(struct merge *merge, struct input *input, struct kerf_err *err);
/* After any offsets have been set: gives each its host and its time. */
int merge_place(struct merge *merge, struct kerf_err *err);
/* Those that are about the edition as a whole. */
int merge_write_facts(const struct merge *merge, struct edition *edition);

/* Writes them all, and finishes the edition. */
int merge_weave(const struct merge *merge, struct edition *edition);
