/* Samples of the whole system, each kind from a file of /proc. */
#pragma once

#include "record/sources/sampler/series.h"

enum {
	SYSTEM_CPU,
	SYSTEM_LOAD,
	SYSTEM_MEM,
	SYSTEM_PAGING,
	SYSTEM_DISK,
	SYSTEM_NET,
	SYSTEM_PRESSURE,
	SYSTEM_KINDS
};

#define CPU_TIMES 8

/* One kind's, from one sweep to the next. Starts with its first three fields set, and the others
 * zero. */
struct sampling {
	struct series_table series;
	struct procfs *procfs, *sysfs;
	int64_t time_ns;
	int64_t (*cpus)[CPU_TIMES]; /* by number: the ticks that were last written */
	size_t cpu_capacity;
	struct kerf_err *err;
};

void sampling_free(struct sampling *sampling);

struct system_kind {
	const char *type_name, *file;
	enum sample_part part;
	const struct kerf_field *fields;
	size_t field_count;
	const int64_t *scales; /* NULL where every row is written, changed or not */
	/* What the text lacks is absent. It may read further files, which ends the text. */
	int (*parse)(struct sampling *sampling, const char *text);
};

extern const struct system_kind system_kinds[SYSTEM_KINDS];
