#include "libtrace/counters/generic.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <strings.h>

#include "format/compiler.h"

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

static const struct generic_event events[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "pipeline",
	  "clock cycles in which the core was not halted" },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "pipeline", "instructions retired" },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES), "cache",
	  "accesses to a cache; on most CPUs the last level" },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES), "cache",
	  "accesses that missed that cache" },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "branch",
	  "branches retired" },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "branch", "mispredicted branches" },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), "time", "time on a CPU, in ns" },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "memory", "page faults of any kind" },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "scheduler",
	  "times that a thread left its CPU" },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "scheduler",
	  "times that a thread moved to another CPU" },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "memory",
	  "page faults that were served from memory" },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "memory",
	  "page faults that waited for a disk" },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "time", "time by each CPU's timer, in ns" },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "pipeline",
	  "cycles at a fixed rate, whatever the core's frequency" },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "pipeline", "cycles of the bus's clock" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "pipeline", "cycles in which the front end delivered nothing" },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "pipeline", "cycles in which the back end took nothing" },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "memory",
	  "unaligned accesses that the kernel had to mend" },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "other",
	  "instructions that the kernel had to emulate" },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "scheduler",
	  "context switches to a thread of another cgroup" },
};

enum {
	LOADS = 1 << PERF_COUNT_HW_CACHE_OP_READ,
	STORES = 1 << PERF_COUNT_HW_CACHE_OP_WRITE,
	PREFETCHES = 1 << PERF_COUNT_HW_CACHE_OP_PREFETCH,
	ALL = LOADS | STORES | PREFETCHES
};

static const struct cache {
	const char *name, *topic, *description;
	unsigned operations;
} caches[] = {
	[PERF_COUNT_HW_CACHE_L1D] = { "L1-dcache", "cache", "the first-level data cache", ALL },
	[PERF_COUNT_HW_CACHE_L1I] = { "L1-icache", "cache", "the first-level instruction cache",
				      LOADS | PREFETCHES },
	[PERF_COUNT_HW_CACHE_LL] = { "LLC", "cache", "the last-level cache", ALL },
	[PERF_COUNT_HW_CACHE_DTLB] = { "dTLB", "tlb", "the TLB for data", ALL },
	[PERF_COUNT_HW_CACHE_ITLB] = { "iTLB", "tlb", "the TLB for instructions", LOADS },
	[PERF_COUNT_HW_CACHE_BPU] = { "branch", "branch", "the branch predictor", LOADS },
	[PERF_COUNT_HW_CACHE_NODE] = { "node", "memory", "the local NUMA node's memory", ALL },
};

static void describe_cache(size_t cache, size_t operation, size_t misses, struct generic_event *ret)
{
	static const char *const ones[] = { "load", "store", "prefetch" };
	static const char *const many[] = { "loads", "stores", "prefetches" };
	*ret = (struct generic_event){ .type = PERF_TYPE_HW_CACHE,
				       .config = cache | operation << 8 | misses << 16,
				       .topic = caches[cache].topic };
	snprintf(ret->name, sizeof(ret->name), "%s-%s%s", caches[cache].name,
		 (misses ? ones : many)[operation], misses ? "-misses" : "");
	snprintf(ret->description, sizeof(ret->description), "%s that %s %s", many[operation],
		 misses ? "missed" : "went to", caches[cache].description);
}

bool generic_event_at(size_t place, struct generic_event *ret)
{
	if (place < COUNT_OF(events)) {
		*ret = events[place];
		return true;
	}
	place -= COUNT_OF(events);
	for (size_t cache = 0; cache < COUNT_OF(caches); cache++)
		for (size_t operation = 0; operation < PERF_COUNT_HW_CACHE_OP_MAX; operation++) {
			if (!(caches[cache].operations & 1u << operation))
				continue;
			if (place < 2) {
				describe_cache(cache, operation, place, ret);
				return true;
			}
			place -= 2;
		}
	return false;
}

bool generic_event_find(const char *name, struct generic_event *ret)
{
	for (size_t place = 0; generic_event_at(place, ret); place++)
		if (!strcasecmp(name, ret->name) || (ret->alias && !strcasecmp(name, ret->alias)))
			return true;
	return false;
}

/* Not a group: with the NMI watchdog, these CPUs have a counter too few for all six at once. */
#define AMD_TOPDOWN(width)                                                               \
	"cpu/event=0x76,scale=" #width ",name=total_dispatch_slots/,"                    \
	"cpu/event=0x1a0,umask=0x01,name=de_no_dispatch_per_slot.no_ops_from_frontend/," \
	"cpu/event=0x1a0,umask=0x1e,name=de_no_dispatch_per_slot.backend_stalls/,"       \
	"cpu/event=0x1a0,umask=0x60,name=de_no_dispatch_per_slot.smt_contention/,"       \
	"cpu/event=0xaa,umask=0x07,name=de_src_op_disp.all/,"                            \
	"cpu/event=0xc1,name=ex_ret_ops/"
#define INTEL_SHARES "topdown-retiring,topdown-bad-spec,topdown-fe-bound,topdown-be-bound"

const struct counter_set counter_sets[] = {
	{ "default", "what is counted without -c",
	  "task-clock,page-faults,context-switches,cpu-migrations,cycles,instructions", NULL },
	{ "ipc", "instructions a cycle", "{cycles,instructions}", NULL },
	{ "cache", "miss rates of the first and the last level of cache",
	  "{cache-references,cache-misses},{L1-dcache-loads,L1-dcache-load-misses},"
	  "{LLC-loads,LLC-load-misses}",
	  NULL },
	{ "branch", "the share of branches that are mispredicted", "{branches,branch-misses}",
	  NULL },
	{ "topdown", "the pipeline's slots: retiring, front end, back end, bad speculation",
	  "{slots," INTEL_SHARES "}", NULL },
	{ "topdown", NULL, "{" INTEL_SHARES "}", NULL },
	{ "topdown", NULL,
	  "{topdown-total-slots,topdown-slots-issued,topdown-slots-retired,topdown-fetch-bubbles,"
	  "topdown-recovery-bubbles}",
	  NULL },
	{ "topdown", NULL, AMD_TOPDOWN(6), "AuthenticAMD-25-[16789A]?" },
	{ "topdown", NULL, AMD_TOPDOWN(8), "AuthenticAMD-26-*" },
	{ "topdown", NULL,
	  "{cpu/cpu_cycles,scale=slots,name=total_slots/,stall_slot,stall_slot_frontend,"
	  "stall_slot_backend,op_spec,op_retired}",
	  NULL },
	{ "memory", "page faults, and the traffic to and from memory",
	  "page-faults,major-faults,LLC-load-misses,LLC-store-misses", NULL },
	{ "memory", NULL, "cas_count_read,cas_count_write", NULL },
	{ "memory", NULL, "data_read,data_write", NULL },
	{ "memory", NULL, "data_reads,data_writes", NULL },
	{ 0 },
};
