/* The kernel's performance monitoring units, as sysfs or a folder in its layout describes them. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>

#include "format/arena.h"
#include "format/error.h"

struct pmu {
	const char *name;
	uint32_t type;
	bool is_core;	      /* it counts cycles and instructions */
	bool is_machine_wide; /* it counts for a socket or a device, and knows no process */
	bool is_present;      /* the kernel has it, and not only a folder of the user's */
	const char *cpus;     /* a list of those that it is opened on; NULL for all */
	struct pmu_folder {
		const char *path;
		struct pmu_folder *next;
	} * folders;
	struct pmu *next;
};

/* Starts with only its arena set, in which all that these functions give lies. */
struct pmus {
	struct arena *arena;
	struct pmu *first;
	unsigned core_count;
};

/* A machine without PMUs is no failure. */
int pmus_read_machine(struct pmus *pmus, const char *sys, struct kerf_err *err);
/* Adds a copy of /sys, a folder of PMUs, or one PMU. It adds to a PMU of the same name. */
int pmus_read_folder(struct pmus *pmus, const char *path, struct kerf_err *err);

/* Whether a name means this PMU: "uncore_imc" and "imc" mean uncore_imc_0, and "cpu" any core. */
bool pmu_answers_to(const struct pmu *pmu, const char *name);
/* The first line of PART/NAME and a suffix, as of events/cas_count_read.scale; NULL for none. */
const char *pmu_read(const struct pmus *pmus, const struct pmu *pmu, const char *part,
		     const char *name, const char *suffix);
/* The names in events or format, in order, without .scale and such. They end with NULL. */
const char **pmu_list(const struct pmus *pmus, const struct pmu *pmu, const char *part);

/* Puts a value into the bits that a format such as "config:0-7,32-35" names. -ERANGE, -EINVAL. */
int pmu_format_put(const char *format, uint64_t value, struct perf_event_attr *attr);

/* The length of the list, such as "0-3,8", that text starts with; 0 if there is none. */
size_t cpu_list_span(const char *text);
/* NULL stands for all. */
bool cpu_list_has(const char *list, int cpu);
/* Whether some CPU is in both. */
bool cpu_lists_meet(const char *one, const char *other);
/* -1 for an empty one. */
int cpu_list_last(const char *list);
