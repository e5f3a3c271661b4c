#include "record/sources/sampler/system.h"

#include <stdio.h>

#include "format/cleanup.h"
#include "record/cpus.h"
#include "record/sources/sampler/devtree.h"

#define SECTOR_BYTES 512
#define KIB 1024
#define LEAST_DISK_NUMBERS 11
#define NAME FIELD("name", KERF_STRING, KERF_KEY, NULL)

void sampling_free(struct sampling *s)
{
	series_free(&s->series);
	free(s->cpus);
}

static const char *next_line(const char *text)
{
	const char *end = strchr(text, '\n');
	return end && end[1] ? end + 1 : NULL;
}

static int put(const struct sampling *s, const struct kerf_value *values, int32_t cpu)
{
	struct kerf_origin origin = { KERF_UNKNOWN, KERF_UNKNOWN, cpu };
	return kerf_writer_add(s->series.writer, s->series.type, s->time_ns, &origin, values,
			       s->err);
}

/* User time includes a guest's, as the kernel gives it. */
static const struct kerf_field cpu_fields[1 + CPU_TIMES] = {
	FIELD("cpu", KERF_UNSIGNED, KERF_KEY, NULL),
	TOTAL("user_ns", "ns"),
	TOTAL("nice_ns", "ns"),
	TOTAL("system_ns", "ns"),
	TOTAL("idle_ns", "ns"),
	TOTAL("iowait_ns", "ns"),
	TOTAL("irq_ns", "ns"),
	TOTAL("softirq_ns", "ns"),
	TOTAL("steal_ns", "ns"),
};

/* The kernel moves time between idle and iowait. Only a CPU that starts anew loses much of both. */
static void keep_rising(int64_t *ticks, int64_t *before)
{
	enum {
		IDLE = 3,
		IOWAIT
	};
	int64_t fall = before[IDLE] + before[IOWAIT] - ticks[IDLE] - ticks[IOWAIT];
	for (size_t i = IDLE; i <= IOWAIT; i++)
		if (ticks[i] >= 0 && usage_of_ticks(fall) < NS_PER_S)
			ticks[i] = MAX(ticks[i], before[i]);
	memcpy(before, ticks, CPU_TIMES * sizeof(*ticks));
}

static int parse_cpu(struct sampling *s, const char *text)
{
	for (; text && !strncmp(text, "cpu", 3); text = next_line(text)) {
		int64_t n[1 + CPU_TIMES];
		if (text[3] == ' ' || procfs_numbers(text + 3, n, COUNT_OF(n)) < 2 || n[0] < 0 ||
		    n[0] >= MAX_CPUS)
			continue;
		if (!ARRAY_RESERVE(s->cpus, s->cpu_capacity, n[0] + 1))
			return kerf_no_memory(s->err);
		for (size_t i = 1; i < COUNT_OF(n); i++)
			n[i] = usage_of_ticks(n[i]) < 0 ? -1 : n[i];
		keep_rising(n + 1, s->cpus[n[0]]);

		struct kerf_value values[COUNT_OF(n)] = { value_if_known(n[0]) };
		for (size_t i = 1; i < COUNT_OF(n); i++)
			values[i] = value_if_known(usage_of_ticks(n[i]));
		TRY(put(s, values, (int32_t)n[0]));
	}
	return 0;
}

#define LOAD(name) FIELD(name, KERF_FLOAT, KERF_GAUGE, NULL)

static const struct kerf_field load_fields[] = {
	GAUGE("running", NULL),	 GAUGE("blocked", NULL), TOTAL("forks", NULL),
	TOTAL("switches", NULL), LOAD("load1"),		 LOAD("load5"),
	LOAD("load15"),
};

static int parse_load(struct sampling *s, const char *text)
{
	static const char *const keys[] = { "procs_running ", "procs_blocked ", "processes ",
					    "ctxt " };
	struct kerf_value values[COUNT_OF(load_fields)] = { 0 };
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		values[i] = value_if_known(procfs_value(text, keys[i]));

	text = procfs_read(s->procfs, "loadavg");
	for (size_t i = COUNT_OF(keys); text && i < COUNT_OF(values); i++) {
		char *end;
		double load = strtod(text, &end);
		values[i] = end > text ? value_float(load) : VALUE_ABSENT;
		text = end;
	}
	return put(s, values, KERF_UNKNOWN);
}

#define LEVEL(name) GAUGE(name, "bytes")

static const struct kerf_field mem_fields[] = {
	LEVEL("total_bytes"),	   LEVEL("available_bytes"), LEVEL("free_bytes"),
	LEVEL("buffer_bytes"),	   LEVEL("cached_bytes"),    LEVEL("dirty_bytes"),
	LEVEL("writeback_bytes"),  LEVEL("slab_bytes"),	     LEVEL("committed_bytes"),
	LEVEL("swap_total_bytes"), LEVEL("swap_used_bytes"),
};

static int parse_mem(struct sampling *s, const char *text)
{
	static const char *const keys[COUNT_OF(mem_fields)] = {
		"MemTotal:",  "MemAvailable:", "MemFree:",	"Buffers:",   "Cached:",   "Dirty:",
		"Writeback:", "Slab:",	       "Committed_AS:", "SwapTotal:", "SwapFree:",
	};
	struct kerf_value values[COUNT_OF(keys)];
	int64_t kib = -1;
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		int64_t before = TAKE(kib, procfs_value(text, keys[i]));
		if (i == COUNT_OF(keys) - 1 && kib >= 0)
			kib = before - kib;
		values[i] = value_if_known(known_times(kib, KIB));
	}
	return put(s, values, KERF_UNKNOWN);
}

static const struct kerf_field paging_fields[] = {
	TOTAL("in_bytes", "bytes"),	 TOTAL("out_bytes", "bytes"),
	TOTAL("swap_in_bytes", "bytes"), TOTAL("swap_out_bytes", "bytes"),
	TOTAL("faults", NULL),		 TOTAL("major_faults", NULL),
	TOTAL("scanned", NULL),		 TOTAL("reclaimed", NULL),
	TOTAL("oom_kills", NULL),
};

static int64_t sum_reclaimers(const char *text, const char *what)
{
	/* Older kernels count the last two among the first two. */
	static const char *const reclaimers[] = { "kswapd", "direct", "khugepaged", "proactive" };
	int64_t sum = 0;
	for (size_t i = 0; i < COUNT_OF(reclaimers); i++) {
		char key[32];
		snprintf(key, sizeof(key), "%s_%s ", what, reclaimers[i]);
		sum = known_plus(sum, MAX(procfs_value(text, key), i < 2 ? -1 : 0));
	}
	return sum;
}

static int parse_paging(struct sampling *s, const char *text)
{
	int64_t page_bytes = sysconf(_SC_PAGESIZE);
	int64_t n[] = {
		known_times(procfs_value(text, "pgpgin "), KIB),
		known_times(procfs_value(text, "pgpgout "), KIB),
		known_times(procfs_value(text, "pswpin "), page_bytes),
		known_times(procfs_value(text, "pswpout "), page_bytes),
		procfs_value(text, "pgfault "),
		procfs_value(text, "pgmajfault "),
		sum_reclaimers(text, "pgscan"),
		sum_reclaimers(text, "pgsteal"),
		procfs_value(text, "oom_kill "),
	};
	struct kerf_value values[COUNT_OF(n)];
	for (size_t i = 0; i < COUNT_OF(n); i++)
		values[i] = value_if_known(n[i]);
	return put(s, values, KERF_UNKNOWN);
}

/* In the file's order. */
static const struct kerf_field disk_fields[] = {
	NAME,
	TOTAL("reads", NULL),
	TOTAL("read_merges", NULL),
	TOTAL("read_bytes", "bytes"),
	TOTAL("read_ns", "ns"),
	TOTAL("writes", NULL),
	TOTAL("write_merges", NULL),
	TOTAL("write_bytes", "bytes"),
	TOTAL("write_ns", "ns"),
	GAUGE("in_flight", NULL),
	TOTAL("busy_ns", "ns"),
	TOTAL("queue_ns", "ns"),
	TOTAL("discards", NULL),
	TOTAL("discard_merges", NULL),
	TOTAL("discard_bytes", "bytes"),
	TOTAL("discard_ns", "ns"),
	TOTAL("flushes", NULL),
	TOTAL("flush_ns", "ns"),
	FIELD("stacked", KERF_BOOL, KERF_PLAIN, NULL),
};

#define TRANSFERS 0, 0, SECTOR_BYTES, NS_PER_MS
static const int64_t disk_scales[] = { TRANSFERS, TRANSFERS, 0, NS_PER_MS,
				       NS_PER_MS, TRANSFERS, 0, NS_PER_MS };

/* The kernel keeps a stock of these. */
static bool is_spare(const struct series_row *disk)
{
	static const char *const kinds[] = { "loop", "ram", "zram", "nbd" };
	static const int64_t unused[LEAST_DISK_NUMBERS];
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (!strncmp(disk->name.text, kinds[i], strlen(kinds[i])))
			return !memcmp(disk->numbers, unused, sizeof(unused));
	return false;
}

static int parse_disk(struct sampling *s, const char *text)
{
	for (; text; text = next_line(text)) {
		const char *name = text + strspn(text, " \t0123456789");
		struct series_row row = { .name = value_text(name, strcspn(name, " \t\n")),
					  .flag = devtree_is_stacked,
					  .context = s->sysfs };
		if (row.name.size &&
		    procfs_numbers(name + row.name.size, row.numbers, COUNT_OF(disk_scales)) >=
			    LEAST_DISK_NUMBERS &&
		    !is_spare(&row))
			TRY(series_put(&s->series, s->time_ns, &row, s->err));
	}
	return series_end_round(&s->series, s->time_ns, s->err);
}

static const struct kerf_field net_fields[] = {
	NAME,
	TOTAL("rx_bytes", "bytes"),
	TOTAL("rx_packets", NULL),
	TOTAL("rx_errors", NULL),
	TOTAL("rx_drops", NULL),
	TOTAL("tx_bytes", "bytes"),
	TOTAL("tx_packets", NULL),
	TOTAL("tx_errors", NULL),
	TOTAL("tx_drops", NULL),
};

static const int64_t net_scales[COUNT_OF(net_fields) - 1];

static int parse_net(struct sampling *s, const char *text)
{
	enum {
		EACH_WAY = 4,
		TX = 8
	};
	for (; text; text = next_line(text)) {
		const char *name = text + strspn(text, " \t");
		const char *colon = memrchr(name, ':', strcspn(name, "\n"));
		struct series_row row = { .name = value_text(name,
							     colon ? (size_t)(colon - name) : 0) };
		if (!colon || !procfs_numbers(colon + 1, row.numbers, TX + EACH_WAY))
			continue;
		memcpy(row.numbers + EACH_WAY, row.numbers + TX, EACH_WAY * sizeof(*row.numbers));
		TRY(series_put(&s->series, s->time_ns, &row, s->err));
	}
	return series_end_round(&s->series, s->time_ns, s->err);
}

static const struct kerf_field pressure_fields[] = { NAME, TOTAL("some_ns", "ns"),
						     TOTAL("full_ns", "ns") };
static const int64_t pressure_scales[] = { NS_PER_US, NS_PER_US };

static int64_t stalled_us(const char *text, const char *key)
{
	const char *line = procfs_line(text, key), *total = line ? strstr(line, "total=") : NULL;
	int64_t us;
	procfs_numbers(total ? total + strlen("total=") : NULL, &us, 1);
	return us;
}

static int parse_pressure(struct sampling *s, const char *text)
{
	static const char *const files[] = { "pressure/cpu", "pressure/memory", "pressure/io",
					     "pressure/irq" };
	s->series.is_wide = true;
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		text = i ? procfs_read(s->procfs, files[i]) : text;
		struct series_row row = { .name = value_string(basename(files[i])),
					  .numbers = { stalled_us(text, "some "),
						       stalled_us(text, "full ") } };
		if (text)
			TRY(series_put(&s->series, s->time_ns, &row, s->err));
	}
	return series_end_round(&s->series, s->time_ns, s->err);
}

#define FIELDS(array) array, COUNT_OF(array)

/* Those that share a file are neighbours. */
const struct system_kind system_kinds[SYSTEM_KINDS] = {
	[SYSTEM_CPU] = { "sys:cpu", "stat", SAMPLE_CPU, FIELDS(cpu_fields), NULL, parse_cpu },
	[SYSTEM_LOAD] = { "sys:load", "stat", SAMPLE_CPU, FIELDS(load_fields), NULL, parse_load },
	[SYSTEM_MEM] = { "sys:mem", "meminfo", SAMPLE_MEM, FIELDS(mem_fields), NULL, parse_mem },
	[SYSTEM_PAGING] = { "sys:paging", "vmstat", SAMPLE_MEM, FIELDS(paging_fields), NULL,
			    parse_paging },
	[SYSTEM_DISK] = { "sys:disk", "diskstats", SAMPLE_DISK, FIELDS(disk_fields), disk_scales,
			  parse_disk },
	[SYSTEM_NET] = { "sys:net", "net/dev", SAMPLE_NET, FIELDS(net_fields), net_scales,
			 parse_net },
	[SYSTEM_PRESSURE] = { "sys:pressure", "pressure/cpu", SAMPLE_PRESSURE,
			      FIELDS(pressure_fields), pressure_scales, parse_pressure },
};
