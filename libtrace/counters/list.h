/* From a list in perf's syntax to the events that the kernel is asked for. See doc/counters.md. */
#pragma once

#include "libtrace/counters/choices.h"
#include "libtrace/counters/pmus.h"

#define COUNTERS_MAX 64 /* names */
#define COUNTER_MAX_NAME_BYTES 200
#define NO_HARDWARE "no hardware counters here"

/* One event of one PMU. Those of one name are parts of one counter, and are summed. */
struct counter_spec {
	const char *name;
	struct perf_event_attr attr; /* type, config*, exclude_*, precise_ip, pinned, exclusive */
	bool is_named;		     /* by itself, and not only through a set */
	bool has_modes;		     /* :u, :k or :h say where it counts */
	bool is_user_only;	     /* for want of privilege; see counter_specs_try() */
	bool is_weak;		     /* it may leave its group, should that not fit */
	unsigned group;		     /* 0 for none. A group's first leads it */
	const struct pmu *pmu;	     /* NULL for a generic or raw event that the kernel places */
	const char *cpus;	     /* the list after @; NULL for all */
	double scale;		     /* 1, or what a count is worth in the unit */
	const char *unit;	     /* may be NULL */
};

/* What names are looked up in. All that is made of it lies in the arena of its PMUs. */
struct counter_inventory {
	const struct counter_choices *choices;
	struct pmus pmus;
	const char *proc; /* for cpuinfo */

	/* May be NULL. Sets *ret to a list that stands for a name which nothing else knows. */
	int (*resolve)(void *context, const char *name, const char **ret, struct kerf_err *err);
	/* May be NULL. Hears of a set that this machine has nothing for. */
	int (*lack)(void *context, const char *set, const char *why, struct kerf_err *err);
	void *context;
	bool passes_over_unknown; /* names */
};

/* sys and proc may be NULL. Of --counter-info, it reads the folders and leaves the files. */
int counter_inventory_open(struct counter_inventory *ret, const struct counter_choices *choices,
			   const char *sys, const char *proc, struct arena *arena,
			   struct kerf_err *err);

/* "none" gives none. A name that comes twice is taken once, or for other CPUs each time. */
int counter_list_parse(const struct counter_inventory *inventory, const char *list,
		       struct counter_spec **ret, size_t *ret_count, struct kerf_err *err);

static inline bool counter_spec_is_hardware(const struct counter_spec *spec)
{
	return (spec->pmu && (spec->pmu->is_core || spec->pmu->is_machine_wide)) ||
	       spec->attr.type == PERF_TYPE_HARDWARE || spec->attr.type == PERF_TYPE_HW_CACHE ||
	       spec->attr.type == PERF_TYPE_RAW;
}

static inline bool counter_spec_is_machine_wide(const struct counter_spec *spec)
{
	return spec->pmu && spec->pmu->is_machine_wide;
}

/* Whether its PMU is on that CPU, and @ allows it. */
static inline bool counter_spec_runs_on(const struct counter_spec *spec, int cpu)
{
	return cpu_list_has(spec->cpus, cpu) && (!spec->pmu || cpu_list_has(spec->pmu->cpus, cpu));
}

static inline bool counter_spec_is_clock(const struct counter_spec *spec)
{
	return spec->attr.type == PERF_TYPE_SOFTWARE &&
	       spec->attr.config <= PERF_COUNT_SW_TASK_CLOCK;
}

/* Without the kernel's share, it would count 0 for ever. */
static inline bool counter_spec_needs_kernel(const struct counter_spec *spec)
{
	uint64_t id = spec->attr.config;
	return spec->attr.type == PERF_TYPE_SOFTWARE &&
	       (id == PERF_COUNT_SW_CONTEXT_SWITCHES || id == PERF_COUNT_SW_CPU_MIGRATIONS ||
		id == PERF_COUNT_SW_CGROUP_SWITCHES);
}
