/* kerf-record's options: those of its configuration files, and over them the command line's. */
#pragma once

#include <stdbool.h>

#include "format/arena.h"
#include "format/flags.h"
#include "libtrace/counters/choices.h"
#include "record/outputs/keeping.h"

enum sample_part {
	SAMPLE_CPU = 1,
	SAMPLE_MEM = 2,
	SAMPLE_DISK = 4,
	SAMPLE_NET = 8,
	SAMPLE_PRESSURE = 16,
	SAMPLE_CGROUP = 32,
	SAMPLE_PROC = 64,
	SAMPLE_THREAD = 128,
};

/* Whom to record, beside the command. The lists have commas, and are NULL where not given. */
struct targets {
	const char *pids, *users, *cgroup;
	bool all;
};

static inline bool targets_any(const struct targets *targets)
{
	return targets->pids || targets->users || targets->cgroup || targets->all;
}

struct tag {
	const char *key, *value;
	struct tag *next;
};

/* One -e. */
struct wish {
	const char *list, *filter; /* the second may be NULL */
	struct wish *next;
};

/* -g, and the options that imply it. */
struct profiling {
	bool is_on, off_cpu;
	const char *events;	   /* NULL where they follow from the other options */
	int64_t frequency, period; /* at most one is not 0 */
	int64_t copied_bytes;	   /* of each stack, for --stacks dwarf; else 0 */
};

/* Strings are borrowed from argv, or lie in the arena. */
struct options {
	enum {
		TO_RECORD,
		TO_EXAMINE, /* --doctor */
		TO_LIST_EVENTS,
		TO_TAKE_SNAPSHOT,
		TO_DO_NOTHING
	} purpose;
	char **command; /* NULL where there is none */
	char **given;	/* the options as they were typed */
	int given_count;
	const char *configs[2]; /* the files that were read; either may be NULL */

	const char *output;
	bool output_named;
	struct keeping keeping;
	struct targets targets;
	int64_t duration_ns; /* 0 for no limit */
	bool wait_all, no_argv;
	const char *run_as, *cpus;
	struct tag *tags; /* a later one replaces an earlier one with its key */

	const char *engine; /* NULL for auto */
	bool no_stop;
	int64_t interval_ns;
	unsigned sample; /* sample_part bits */
	bool sample_named;
	const char *proc, *sys; /* NULL for the usual places */
	const char *counters;	/* all of -c; NULL for the default */
	struct counter_choices counter_choices;
	bool counter_model_is_core, counter_model_named;
	struct wish *wishes, *last_wish;
	struct profiling profiling;
	int64_t ring_bytes;
	bool ring_named;
	bool wait_when_full, no_app;
	int64_t flush_ns;

	enum {
		QUIET = -1,
		USUAL,
		VERBOSE
	} verbosity;
	const char *log;
	struct arena arena;
};

/* Free the options even if this fails. */
int options_parse(int argc, char **argv, struct options *ret, struct kerf_err *err);
void options_free(struct options *options);

extern const char options_help[];
