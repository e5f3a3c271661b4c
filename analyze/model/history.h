/* The recent samples of a trace, and what changed in each for every process and device. */
#pragma once

#include <math.h>

#include "analyze/model/losses.h"

enum series_kind {
	SERIES_PROCESS,
	SERIES_BRIEF, /* the processes of one name that came and went within one sample */
	SERIES_SYSTEM,
	SERIES_MEM,
	SERIES_PAGING,
	SERIES_DISK,
	SERIES_NET,
	SERIES_PRESSURE,
	SERIES_KINDS
};

/* A device has only a name. */
enum label {
	LABEL_NAME,
	LABEL_COMM,
	LABEL_USER,
	LABEL_CGROUP,
	LABELS
};
extern const char *const label_names[LABELS];

/* A process's figures: times, counts from OWN_COUNTS on, and levels from OWN_LEVELS on. */
enum {
	OWN_CPU,
	OWN_USER,
	OWN_SYSTEM,
	OWN_RUNQ,
	OWN_IOWAIT,
	OWN_SWAP,
	OWN_CHILDREN,
	OWN_VOLUNTARY,
	OWN_COUNTS = OWN_VOLUNTARY,
	OWN_INVOLUNTARY,
	OWN_READ,
	OWN_WRITTEN,
	OWN_NICE,
	OWN_LEVELS = OWN_NICE,
	OWN_RSS,
	OWN_THREADS,
	OWN_PROCESSES,
	FIGURES
};

/* The system's: times, which are summed over the CPUs that are online, a count, and levels. */
enum {
	SYSTEM_USER,
	SYSTEM_NICE,
	SYSTEM_SYSTEM,
	SYSTEM_IRQ,
	SYSTEM_SOFTIRQ,
	SYSTEM_IDLE,
	SYSTEM_IOWAIT,
	SYSTEM_STEAL,
	SYSTEM_TIMES,
	SYSTEM_FORKS = SYSTEM_TIMES,
	SYSTEM_RUNNING,
	SYSTEM_BLOCKED,
	SYSTEM_CPUS,
};

/* For each kind: the field behind each figure, and the first figure that is a level. */
extern const struct series_layout {
	const char *type_name;
	int levels;
	const char *fields[FIGURES];
} series_layouts[SERIES_KINDS];

/* A series without a change in a sample kept its levels, and used nothing. NAN is unknown. */
struct change {
	int64_t number; /* of its sample */
	bool is_first;	/* there was nothing to measure it against */
	bool is_last;	/* the thing was gone by the sample's end */
	bool is_kept;	/* by the selection */
	double figures[FIGURES];
};

struct time_series {
	enum series_kind kind;
	int32_t pid;
	uint64_t id;
	struct held labels; /* an array: the latest of each label */
	struct change *changes;
	size_t count, capacity;
};

struct sample {
	int64_t from_ns, until_ns;
	bool is_short;	       /* too short for its rates to count as a least or a greatest */
	double unexplained_ns; /* busy time less every process's; ticks can put it below 0 */
	struct lost lost;
};

/* Starts as { 0 }. Samples have numbers from 0, and those from first to before end are there. */
struct history {
	int64_t first, end;
	struct sample *samples;
	struct time_series **series;
	size_t sample_capacity, count, capacity;
	uint64_t last_id;
	size_t bytes; /* about what its samples take */
};

void history_free(struct history *history);

/* A series is the history's, which frees it once its last change has been trimmed away. */
struct time_series *history_add_series(struct history *history, enum series_kind kind, int32_t pid);
/* Changes go into the sample that is added next. Each is false when memory ran out. */
bool history_add_change(struct history *history, struct time_series *series, struct change change);
bool history_add_sample(struct history *history, struct sample sample);
/* Forgets the samples before this one. */
void history_trim(struct history *history, int64_t first);

static inline const struct sample *history_sample(const struct history *history, int64_t number)
{
	return &history->samples[number - history->first];
}

static inline double sample_span_ns(const struct sample *sample)
{
	return (double)(sample->until_ns - sample->from_ns);
}

/* Whether a sample counts toward the least and greatest of those from first to before end. */
bool history_is_telling(const struct history *history, int64_t number, int64_t first, int64_t end);

/* The place of the last change at or before this sample, or 0 if all are later. */
size_t series_seek(const struct time_series *series, int64_t number);

static inline struct kerf_value series_label(const struct time_series *series, enum label label)
{
	return label < series->labels.value.size ? series->labels.value.items[label] : VALUE_ABSENT;
}

/* A sum is unknown only while all of its parts are. */
static inline void figure_add(double *sum, double part)
{
	if (!isnan(part))
		*sum = isnan(*sum) ? part : *sum + part;
}

static inline void figures_forget(double *figures, size_t count)
{
	for (size_t i = 0; i < count; i++)
		figures[i] = NAN;
}
