#include "record/sources/sampler/system.h"

#define SECTOR_BYTES 512
#define MAX_NUMBERS 16

static const char *next_line(const char *text)
{
	const char *end = strchr(text, '\n');
	return end && end[1] ? end + 1 : NULL;
}

/* key is absent for a type that has none. */
static int put(const struct sampling *s, struct kerf_value key, const int64_t *numbers, int32_t cpu)
{
	struct kerf_value values[MAX_NUMBERS] = { key };
	uint32_t first = key.kind != KERF_ABSENT;
	for (uint32_t i = first; i < s->type->field_count; i++)
		values[i] = value_if_known(numbers[i - first]);
	struct kerf_origin origin = { KERF_UNKNOWN, KERF_UNKNOWN, cpu };
	return kerf_writer_add(s->writer, s->type, s->time_ns, &origin, values, s->err);
}

/* User time includes a guest's, as the kernel gives it. */
static const struct kerf_field cpu_fields[] = {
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

static int parse_cpu(const struct sampling *s, const char *text)
{
	for (; text; text = next_line(text)) {
		int64_t n[COUNT_OF(cpu_fields)];
		if (strncmp(text, "cpu", 3) != 0 || text[3] == ' ' ||
		    procfs_numbers(text + 3, n, COUNT_OF(n)) < 2 || n[0] < 0 || n[0] > INT32_MAX)
			continue;
		for (size_t i = 1; i < COUNT_OF(n); i++)
			n[i] = known_times(n[i], s->tick_ns);
		TRY(put(s, value_if_known(n[0]), n + 1, (int32_t)n[0]));
	}
	return 0;
}

static const struct kerf_field load_fields[] = {
	GAUGE("running", NULL),
	GAUGE("blocked", NULL),
	TOTAL("forks", NULL),
	TOTAL("switches", NULL),
};

static int parse_load(const struct sampling *s, const char *text)
{
	int64_t n[] = { procfs_value(text, "procs_running "), procfs_value(text, "procs_blocked "),
			procfs_value(text, "processes "), procfs_value(text, "ctxt ") };
	return put(s, VALUE_ABSENT, n, KERF_UNKNOWN);
}

static const struct kerf_field mem_fields[] = {
	GAUGE("total_bytes", "bytes"),	   GAUGE("available_bytes", "bytes"),
	GAUGE("cached_bytes", "bytes"),	   GAUGE("dirty_bytes", "bytes"),
	GAUGE("swap_used_bytes", "bytes"),
};

static int parse_mem(const struct sampling *s, const char *text)
{
	int64_t swap = procfs_value(text, "SwapTotal:"),
		swap_free = procfs_value(text, "SwapFree:");
	int64_t n[] = { procfs_value(text, "MemTotal:"), procfs_value(text, "MemAvailable:"),
			procfs_value(text, "Cached:"), procfs_value(text, "Dirty:"),
			swap < 0 || swap_free < 0 ? -1 : swap - swap_free };
	for (size_t i = 0; i < COUNT_OF(n); i++)
		n[i] = known_times(n[i], 1024);
	return put(s, VALUE_ABSENT, n, KERF_UNKNOWN);
}

static const struct kerf_field disk_fields[] = {
	FIELD("name", KERF_STRING, KERF_KEY, NULL),
	TOTAL("reads", NULL),
	TOTAL("writes", NULL),
	TOTAL("read_bytes", "bytes"),
	TOTAL("write_bytes", "bytes"),
	TOTAL("busy_ns", "ns"),
	GAUGE("in_flight", NULL),
};

static int parse_disk(const struct sampling *s, const char *text)
{
	enum {
		READS,
		READ_SECTORS = 2,
		WRITES = 4,
		WRITE_SECTORS = 6,
		IN_FLIGHT = 8,
		BUSY_MS,
		USED
	};
	for (; text; text = next_line(text)) {
		const char *name = text + strspn(text, " \t0123456789");
		size_t len = strcspn(name, " \t\n");
		int64_t raw[USED];
		if (!len || procfs_numbers(name + len, raw, USED) < USED)
			continue;
		int64_t n[] = { raw[READS],
				raw[WRITES],
				known_times(raw[READ_SECTORS], SECTOR_BYTES),
				known_times(raw[WRITE_SECTORS], SECTOR_BYTES),
				known_times(raw[BUSY_MS], NS_PER_MS),
				raw[IN_FLIGHT] };
		/* Most loop and RAM disks are never used. */
		if (raw[READS] || raw[WRITES] || raw[IN_FLIGHT])
			TRY(put(s, value_text(name, len), n, KERF_UNKNOWN));
	}
	return 0;
}

static const struct kerf_field net_fields[] = {
	FIELD("name", KERF_STRING, KERF_KEY, NULL),
	TOTAL("rx_bytes", "bytes"),
	TOTAL("tx_bytes", "bytes"),
	TOTAL("rx_packets", NULL),
	TOTAL("tx_packets", NULL),
	TOTAL("rx_drops", NULL),
	TOTAL("tx_drops", NULL),
};

static int parse_net(const struct sampling *s, const char *text)
{
	enum {
		BYTES,
		PACKETS,
		DROPS = 3,
		TX = 8,
		USED = TX + DROPS + 1
	};
	for (; text; text = next_line(text)) {
		const char *name = text + strspn(text, " \t");
		const char *colon = memrchr(name, ':', strcspn(name, "\n"));
		int64_t raw[USED];
		if (!colon || !procfs_numbers(colon + 1, raw, USED))
			continue;
		int64_t n[] = { raw[BYTES],	   raw[TX + BYTES], raw[PACKETS],
				raw[TX + PACKETS], raw[DROPS],	    raw[TX + DROPS] };
		TRY(put(s, value_text(name, (size_t)(colon - name)), n, KERF_UNKNOWN));
	}
	return 0;
}

#define FIELDS(array) array, COUNT_OF(array)

const struct system_kind system_kinds[SYSTEM_KINDS] = {
	[SYSTEM_CPU] = { "sys:cpu", "stat", SAMPLE_CPU, FIELDS(cpu_fields), parse_cpu },
	[SYSTEM_LOAD] = { "sys:load", "stat", SAMPLE_CPU, FIELDS(load_fields), parse_load },
	[SYSTEM_MEM] = { "sys:mem", "meminfo", SAMPLE_MEM, FIELDS(mem_fields), parse_mem },
	[SYSTEM_DISK] = { "sys:disk", "diskstats", SAMPLE_DISK, FIELDS(disk_fields), parse_disk },
	[SYSTEM_NET] = { "sys:net", "net/dev", SAMPLE_NET, FIELDS(net_fields), parse_net },
};
