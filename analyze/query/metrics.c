#include "analyze/query/metrics.h"

#include <string.h>
#include <strings.h>

#include "format/compiler.h"

#define CALL "counter("
#define C(name) CALL name ")"
#define PERCENT(part, whole) "100 * " part " / " whole

/* Intel from Ice Lake on, and its E-cores: the CPU sorts the slots itself. */
#define SORTED(part)                                                                    \
	PERCENT(C(part), "(" C("topdown-retiring") " + " C("topdown-bad-spec") " + " C( \
				 "topdown-fe-bound") " + " C("topdown-be-bound") ")")
/* Earlier Intel. */
#define SLOTS C("topdown-total-slots")
#define ISSUED C("topdown-slots-issued")
#define RETIRED C("topdown-slots-retired")
#define STARVED C("topdown-fetch-bubbles")
#define RECOVERING C("topdown-recovery-bubbles")
/* AMD from Zen 4 on. */
#define DISPATCH C("total_dispatch_slots")
#define UNDISPATCHED(why) PERCENT(C("de_no_dispatch_per_slot." why), DISPATCH)
/* Arm's architectural events. */
#define ARM_SLOTS C("total_slots")
#define ARM_BUSY "(1 - " C("stall_slot") " / " ARM_SLOTS ")"
#define ARM_KEPT C("op_retired") " / " C("op_spec")

#define RETIRING "retiring", "%", "topdown", true, "the pipeline's slots that did useful work"
#define FRONT                                    \
	"frontend_bound", "%", "topdown", false, \
		"slots for which no instruction had been fetched and decoded"
#define BACK                                    \
	"backend_bound", "%", "topdown", false, \
		"slots that waited for memory or for an execution unit"
#define WASTED                                    \
	"bad_speculation", "%", "topdown", false, \
		"slots whose work was thrown away, as after a mispredicted branch"
#define READ                                     \
	"memory_read", "bytes", "memory", false, \
		"what the memory controllers read, for the whole machine"
#define WRITTEN                                     \
	"memory_written", "bytes", "memory", false, \
		"what the memory controllers wrote, for the whole machine"

const struct counter_metric counter_metrics[] = {
	{ "ipc", NULL, "ipc", true, "instructions a cycle", C("instructions") " / " C("cycles") },
	{ "cache_miss_rate", "%", "cache", false, "cache-misses among cache-references",
	  PERCENT(C("cache-misses"), C("cache-references")) },
	{ "l1_miss_rate", "%", "cache", false, "loads that missed the first-level data cache",
	  PERCENT(C("L1-dcache-load-misses"), C("L1-dcache-loads")) },
	{ "llc_miss_rate", "%", "cache", false, "loads from the last-level cache that missed it",
	  PERCENT(C("LLC-load-misses"), C("LLC-loads")) },
	{ "branch_miss_rate", "%", "branch", false, "branches that were mispredicted",
	  PERCENT(C("branch-misses"), C("branches")) },

	{ RETIRING, SORTED("topdown-retiring") },
	{ RETIRING, PERCENT(RETIRED, SLOTS) },
	{ RETIRING, PERCENT(C("ex_ret_ops"), DISPATCH) },
	{ RETIRING, "100 * " ARM_KEPT " * " ARM_BUSY },
	{ FRONT, SORTED("topdown-fe-bound") },
	{ FRONT, PERCENT(STARVED, SLOTS) },
	{ FRONT, UNDISPATCHED("no_ops_from_frontend") },
	{ FRONT, PERCENT(C("stall_slot_frontend"), ARM_SLOTS) },
	{ BACK, SORTED("topdown-be-bound") },
	{ BACK, "100 - " PERCENT("(" STARVED " + " ISSUED " + " RECOVERING ")", SLOTS) },
	{ BACK, UNDISPATCHED("backend_stalls") },
	{ BACK, PERCENT(C("stall_slot_backend"), ARM_SLOTS) },
	{ WASTED, SORTED("topdown-bad-spec") },
	{ WASTED, PERCENT("(" ISSUED " - " RETIRED " + " RECOVERING ")", SLOTS) },
	{ WASTED, PERCENT("(" C("de_src_op_disp.all") " - " C("ex_ret_ops") ")", DISPATCH) },
	{ WASTED, "100 * (1 - " ARM_KEPT ") * " ARM_BUSY },
	{ "smt_contention", "%", "topdown", false,
	  "slots that went to the core's other thread, on AMD", UNDISPATCHED("smt_contention") },

	{ "llc_miss_bytes", "bytes", "memory", false,
	  "loads and stores that missed the last-level cache, at 64 bytes each",
	  "64 * (" C("LLC-load-misses") " + " C("LLC-store-misses") ")" },
	{ READ, C("cas_count_read") },
	{ READ, C("data_read") },
	{ READ, C("data_reads") },
	{ WRITTEN, C("cas_count_write") },
	{ WRITTEN, C("data_write") },
	{ WRITTEN, C("data_writes") },
	{ 0 },
};

const struct counter_metric *metric_find(const char *name, size_t len)
{
	for (const struct counter_metric *metric = counter_metrics; metric->name; metric++)
		if (strlen(metric->name) == len && !strncasecmp(metric->name, name, len))
			return metric;
	return NULL;
}

static bool has_counters(const char *formula, const char *ending, const char *const *names,
			 size_t count)
{
	for (const char *at = formula; (at = strstr(at, CALL));) {
		size_t len = strcspn(at += strlen(CALL), ")"), i = 0;
		while (i < count &&
		       (strncasecmp(names[i], at, len) != 0 || strcmp(names[i] + len, ending) != 0))
			i++;
		if (i == count)
			return false;
	}
	return true;
}

static const char *ending_of(const char *name)
{
	return strrchr(name, ':') ?: "";
}

static bool bind_rows(const struct counter_metric *metric, const char *ending,
		      const char *const *names, size_t count, struct metric_binding *ret)
{
	for (const struct counter_metric *row = metric;
	     row->name && !strcmp(row->name, metric->name); row++)
		if (has_counters(row->formula, ending, names, count)) {
			*ret = (struct metric_binding){ row, ending };
			return true;
		}
	return false;
}

bool metric_bind(const struct counter_metric *metric, const char *ending, const char *const *names,
		 size_t count, struct metric_binding *ret)
{
	bool is_bound = bind_rows(metric, ending ?: "", names, count, ret);
	for (size_t i = 0; !is_bound && !ending && i < count; i++)
		is_bound = bind_rows(metric, ending_of(names[i]), names, count, ret);
	return is_bound;
}

bool metrics_next(const char *const *names, size_t count, size_t *at, struct metric_binding *ret)
{
	while (*at < count * (COUNT_OF(counter_metrics) - 1)) {
		const struct counter_metric *metric = &counter_metrics[*at / count];
		size_t place = (*at)++ % count, first = 0;
		while (strcmp(ending_of(names[first]), ending_of(names[place])) != 0)
			first++;
		if (first == place &&
		    (metric == counter_metrics || strcmp(metric[-1].name, metric->name) != 0) &&
		    bind_rows(metric, ending_of(names[place]), names, count, ret))
			return true;
	}
	return false;
}
