#include "analyze/model/vitals.h"

#define CPU_TIME(name, figure)                                              \
	{                                                                   \
		SERIES_SYSTEM, VITAL_PERCENT, name, "%", NULL, figure, NULL \
	}
#define SYSTEM(form, name, unit, figure)                                    \
	{                                                                   \
		SERIES_SYSTEM, VITAL_##form, name, unit, NULL, figure, NULL \
	}
#define OF(kind, form, name, unit, field, other)                         \
	{                                                                \
		SERIES_##kind, VITAL_##form, name, unit, field, 0, other \
	}
#define RATE(kind, name, field) OF(kind, RATE, name, "/s", field, NULL)
#define FLOW(kind, name, field) OF(kind, RATE, name, "bytes/s", field, NULL)
#define MEMORY(name, field) OF(MEM, LEVEL, name, "bytes", field, NULL)

const struct vital vitals[] = {
	CPU_TIME("usr", SYSTEM_USER),
	CPU_TIME("sys", SYSTEM_SYSTEM),
	CPU_TIME("nice", SYSTEM_NICE),
	CPU_TIME("idle", SYSTEM_IDLE),
	CPU_TIME("iowait", SYSTEM_IOWAIT),
	CPU_TIME("steal", SYSTEM_STEAL),
	SYSTEM(LEVEL, "prun", NULL, SYSTEM_RUNNING),
	SYSTEM(LEVEL, "pblock", NULL, SYSTEM_BLOCKED),
	SYSTEM(RATE, "pstart", "/s", SYSTEM_FORKS),
	CPU_TIME("irq", SYSTEM_IRQ),
	SYSTEM(LEVEL, "cpus", NULL, SYSTEM_CPUS),

	OF(MEM, LESS, "used", "bytes", "total_bytes", "available_bytes"),
	MEMORY("avail", "available_bytes"),
	MEMORY("free", "free_bytes"),
	MEMORY("cached", "cached_bytes"),
	MEMORY("dirty", "dirty_bytes"),
	MEMORY("swapped", "swap_used_bytes"),
	MEMORY("commit", "committed_bytes"),
	MEMORY("buffers", "buffer_bytes"),
	MEMORY("writeback", "writeback_bytes"),
	MEMORY("slab", "slab_bytes"),

	FLOW(PAGING, "pgin", "in_bytes"),
	FLOW(PAGING, "pgout", "out_bytes"),
	FLOW(PAGING, "swpin", "swap_in_bytes"),
	FLOW(PAGING, "swpout", "swap_out_bytes"),
	RATE(PAGING, "fault", "faults"),
	RATE(PAGING, "majflt", "major_faults"),
	RATE(PAGING, "pgscan", "scanned"),
	RATE(PAGING, "pgsteal", "reclaimed"),
	RATE(PAGING, "oom", "oom_kills"),

	OF(DISK, PERCENT, "util", "%", "busy_ns", NULL),
	RATE(DISK, "r", "reads"),
	RATE(DISK, "w", "writes"),
	FLOW(DISK, "read", "read_bytes"),
	FLOW(DISK, "write", "write_bytes"),
	OF(DISK, EACH, "r_await", "ns", "read_ns", "reads"),
	OF(DISK, EACH, "w_await", "ns", "write_ns", "writes"),
	OF(DISK, LOAD, "aqu-sz", NULL, "queue_ns", NULL),
	OF(DISK, EACH, "rareq-sz", "bytes", "read_bytes", "reads"),
	OF(DISK, EACH, "wareq-sz", "bytes", "write_bytes", "writes"),
	RATE(DISK, "rrqm", "read_merges"),
	RATE(DISK, "wrqm", "write_merges"),
	RATE(DISK, "d", "discards"),
	RATE(DISK, "f", "flushes"),

	FLOW(NET, "rx", "rx_bytes"),
	FLOW(NET, "tx", "tx_bytes"),
	RATE(NET, "rxpck", "rx_packets"),
	RATE(NET, "txpck", "tx_packets"),
	RATE(NET, "rxdrop", "rx_drops"),
	RATE(NET, "txdrop", "tx_drops"),
	RATE(NET, "rxerr", "rx_errors"),
	RATE(NET, "txerr", "tx_errors"),

	OF(PRESSURE, PERCENT, "some", "%", "some_ns", NULL),
	OF(PRESSURE, PERCENT, "full", "%", "full_ns", NULL),
	{ .kind = SERIES_KINDS },
};

const char *const vital_kind_names[SERIES_KINDS] = {
	[SERIES_SYSTEM] = "system", [SERIES_MEM] = "mem", [SERIES_PAGING] = "paging",
	[SERIES_DISK] = "disk",	    [SERIES_NET] = "net", [SERIES_PRESSURE] = "pressure",
};

const struct vital *vitals_of(enum series_kind kind)
{
	const struct vital *vital = vitals;
	while (vital->kind < kind)
		vital++;
	return vital;
}

static int figure_of(const struct vital *vital, const char *field)
{
	const char *const *fields = series_layouts[vital->kind].fields;
	for (int i = 0; field && i < FIGURES && fields[i]; i++)
		if (!strcmp(fields[i], field))
			return i;
	return vital->figure;
}

/* A figure in one sample. */
static double amount(const struct time_series *series, int64_t number, int figure)
{
	const struct change *change = &series->changes[series_seek(series, number)];
	bool is_level = figure >= series_layouts[series->kind].levels;
	if (change->number > number || change->is_last ||
	    (change->number == number && change->is_first && !is_level))
		return NAN;
	return change->figures[figure] * (is_level || change->number == number);
}

struct spread vital_spread(const struct vital *vital, const struct history *history,
			   const struct time_series *series, int64_t first, int64_t end)
{
	static const double factors[] = {
		[VITAL_PERCENT] = 100, [VITAL_LOAD] = 1, [VITAL_RATE] = NS_PER_S,
		[VITAL_LEVEL] = 1,     [VITAL_LESS] = 1, [VITAL_EACH] = 1
	};
	int figure = figure_of(vital, vital->field), other = figure_of(vital, vital->other);
	double min = NAN, max = NAN, sum = 0, weights = 0;
	for (int64_t n = first; n < end; n++) {
		double part = factors[vital->form] * amount(series, n, figure),
		       weight = sample_span_ns(history_sample(history, n));
		if (vital->form == VITAL_EACH)
			weight = amount(series, n, other);
		if (vital->form == VITAL_LESS)
			part -= amount(series, n, other);
		if (vital->form == VITAL_LEVEL || vital->form == VITAL_LESS)
			part *= weight;
		if (isnan(part) || !(weight > 0))
			continue;
		sum += part;
		weights += weight;
		if (history_is_telling(history, n, first, end)) {
			min = fmin(min, part / weight);
			max = fmax(max, part / weight);
		}
	}
	double mean = weights > 0 ? sum / weights : NAN;
	return (struct spread){ fmin(min, mean), mean, fmax(max, mean) };
}

bool vitals_apply(const struct time_series *series, int64_t first, int64_t end, bool if_busy)
{
	for (size_t i = series_seek(series, first); i < series->count; i++) {
		const struct change *change = &series->changes[i];
		if (change->number >= end || change->is_last)
			break;
		if (!if_busy || (series->kind != SERIES_DISK && series->kind != SERIES_NET))
			return true;
		for (size_t f = 0; f < FIGURES && change->number >= first; f++)
			if (change->figures[f] > 0)
				return true;
	}
	return false;
}
