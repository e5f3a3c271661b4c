/* Samples of the whole system, each kind from one file of /proc. */
#pragma once

#include "record/recorder.h"

#define SAMPLER_SOURCE "sampler"

enum {
	SYSTEM_CPU,
	SYSTEM_LOAD,
	SYSTEM_MEM,
	SYSTEM_DISK,
	SYSTEM_NET,
	SYSTEM_KINDS
};

/* Where a parser puts the events of one file. */
struct sampling {
	struct kerf_writer *writer;
	const struct kerf_type *type;
	int64_t time_ns;
	int64_t tick_ns;
	struct kerf_err *err;
};

struct system_kind {
	const char *type_name, *file;
	enum sample_part part;
	const struct kerf_field *fields;
	size_t field_count;
	/* What the text lacks is absent. */
	int (*parse)(const struct sampling *sampling, const char *text);
};

/* Kinds that share a file are neighbours. */
extern const struct system_kind system_kinds[SYSTEM_KINDS];
