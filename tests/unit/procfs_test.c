/* /proc files of old and new kernels. */
#include <inttypes.h>
#include <linux/taskstats.h>
#include <stdio.h>

#include "tests/unit/sampled.h"
#include "tests/unit/support.h"

#define MS "000000"
#define DISK(name, reads, read_ms) " 8 0 " name " " reads " 0 0 " read_ms " 0 0 0 0 0 0 0"
#define DISK_ROW(name, reads, read_ns)                                                           \
	"sys:disk name=\"" name "\" reads=" reads " read_merges=0 read_bytes=0 read_ns=" read_ns \
	" writes=0 write_merges=0 write_bytes=0 write_ns=0 in_flight=0 busy_ns=0 queue_ns=0"
#define CPU_ROW(idle, iowait)                                                                     \
	"sys:cpu cpu=7 user_ns=0 nice_ns=0 system_ns=0 idle_ns=" idle "0" MS " iowait_ns=" iowait \
	"0" MS "\n"

static const struct {
	unsigned kind;
	const char *texts[5], *events;
} cases[] = {
	/* CPUs are keyed by number, an offline one is absent, and an old kernel has no steal time.
	 */
	{ SYSTEM_CPU,
	  { "cpu  9 9 9 9 9 9 9 9 0 0\ncpu0 1 2 3 4 5 6 7 8 1 0\ncpu16 1 0 0 0 0 0 0\nintr 5 1\n" },
	  "sys:cpu cpu=0 user_ns=10000000 nice_ns=20000000 system_ns=30000000 idle_ns=40000000 iowait_ns=50000000 irq_ns=60000000 softirq_ns=70000000 steal_ns=80000000\n"
	  "sys:cpu cpu=16 user_ns=10000000 nice_ns=0 system_ns=0 idle_ns=0 iowait_ns=0 irq_ns=0 softirq_ns=0\n" },
	/* iowait steps back by a tick, and later the CPU starts anew. */
	{ SYSTEM_CPU,
	  { "cpu7 0 0 0 500 7294", "cpu7 0 0 0 600 7293", "cpu7 0 0 0 700 7307", "cpu7 0 0 0 3 2" },
	  CPU_ROW("500", "7294") CPU_ROW("600", "7294") CPU_ROW("700", "7307") CPU_ROW("3", "2") },
	{ SYSTEM_LOAD,
	  { "ctxt 77\nprocesses 12\nprocs_running 3\n" },
	  "sys:load running=3 forks=12 switches=77\n" },
	/* SwapCached is not Cached, and MemAvailable is newer than some kernels. */
	{ SYSTEM_MEM,
	  { "MemTotal:  8 kB\nSwapCached: 5 kB\nCached:  2 kB\nSwapTotal: 4 kB\nSwapFree: 3 kB\n" },
	  "sys:mem total_bytes=8192 cached_bytes=2048 swap_total_bytes=4096 swap_used_bytes=1024\n" },
	{ SYSTEM_PAGING,
	  { "pgpgin 2\npgfault 7\npgscan_kswapd 1\npgscan_direct_throttle 9\npgscan_direct 2\n" },
	  "sys:paging in_bytes=2048 faults=7 scanned=3\n" },

	/* Lines of 14, 17, 18, 20 and 22 columns, and a loop device that was never used. */
	{ SYSTEM_DISK,
	  { " 8 0 sda 1 2 3 4 5 6 7 8 9 10 11\n 7 0 loop0 0 0 0 0 0 0 0 0 0 0 0\n" },
	  "sys:disk name=\"sda\" reads=1 read_merges=2 read_bytes=1536 read_ns=4" MS
	  " writes=5 write_merges=6 "
	  "write_bytes=3584 write_ns=8" MS " in_flight=9 busy_ns=10" MS " queue_ns=11" MS "\n" },
	{ SYSTEM_DISK,
	  { DISK("cciss/c0d0", "1", "0") " 1 2 3" },
	  DISK_ROW("cciss/c0d0", "1", "0") " discards=1 discard_merges=2 discard_bytes=1536\n" },
	{ SYSTEM_DISK,
	  { DISK("a", "1", "0") " 0 0 0 4" },
	  DISK_ROW("a", "1", "0") " discards=0 discard_merges=0 discard_bytes=0 discard_ns=4" MS
				  "\n" },
	{ SYSTEM_DISK,
	  { DISK("a", "1", "0") " 0 0 0 0 5 6", DISK("a", "1", "0") " 0 0 0 0 5 6 7 8" },
	  DISK_ROW(
		  "a", "1",
		  "0") " discards=0 discard_merges=0 discard_bytes=0 discard_ns=0 flushes=5 flush_ns=6" MS
		       "\n" },

	/* A time wraps at 32 bits; the disk is registered again; it goes. */
	{ SYSTEM_DISK,
	  { DISK("sdb", "51", "4294967290"), DISK("sdb", "52", "10"), DISK("sdb", "21", "11"), "" },
	  DISK_ROW("sdb", "51", "4294967290" MS) "\n" DISK_ROW(
		  "sdb", "52", "4294967306" MS) "\n"
						"sys:disk name=\"sdb\"\n" DISK_ROW(
							"sdb", "21",
							"11" MS) "\nsys:disk name=\"sdb\"\n" },
	{ SYSTEM_NET,
	  { "Inter-| Receive\n face |bytes\n  eth0:1234567890 2 7 3 0 0 0 0 4 5 8 6 0 0 0 0\n" },
	  "sys:net name=\"eth0\" rx_bytes=1234567890 rx_packets=2 rx_errors=7 rx_drops=3 tx_bytes=4 tx_packets=5 tx_errors=8 tx_drops=6\n" },
	{ SYSTEM_PRESSURE,
	  { "some avg10=0.10 avg60=2.00 avg300=3.85 total=15\n" },
	  "sys:pressure name=\"cpu\" some_ns=15000\n" },
	{ SYSTEM_PRESSURE,
	  { "some total=3000000000\n", "some total=5\n" },
	  "sys:pressure name=\"cpu\" some_ns=3000000000000\nsys:pressure name=\"cpu\"\nsys:pressure name=\"cpu\" some_ns=5000\n" },
	{ SYSTEM_PAGING,
	  { "pgscan_kswapd 1\npgscan_direct 2\npgscan_khugepaged 4\npgscan_proactive 8\npgsteal_proactive 1\n" },
	  "sys:paging scanned=15\n" },
	{ SYSTEM_DISK, { "" }, "" },
	{ SYSTEM_CPU, { "cpu" }, "" },
};

static void what_a_file_lacks_is_unknown(void **state UNUSED)
{
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(buffer_free)
		struct buffer lines = sampled_lines(cases[i].kind, cases[i].texts);
		assert_string_equal(buffer_string(&lines), cases[i].events);
	}
}

/* Interfaces come and go at random, and each count is the true one but for its first 32 bits. */
static void no_change_is_lost_across_wraps(void **state UNUSED)
{
	enum {
		SWEEPS = 200,
		NAMES = 40
	};
	static char texts[SWEEPS][NAMES * 64];
	const char *list[SWEEPS + 1] = { 0 };
	uint64_t counts[NAMES] = { 0 }, random = 1, rows = 0;
	for (size_t sweep = 0; sweep < SWEEPS; sweep++) {
		char *end = texts[sweep];
		list[sweep] = end;
		for (size_t i = 0; i < NAMES; i++) {
			bool is_there = i % 2 == 0 || (random = hash_word(random, i)) % 4;
			uint64_t before =
				TAKE(counts[i],
				     is_there ? counts[i] + 1 +
							(random = hash_word(random, i)) % (1u << 30)
					      : 0);
			rows += is_there || before;
			if (is_there)
				end += sprintf(end, "n%zu: %u\n", i, (uint32_t)counts[i]);
		}
	}

	AUTO(buffer_free) struct buffer lines = sampled_lines(SYSTEM_NET, list);
	for (const char *line = buffer_string(&lines); (line = strchr(line, '\n')); line++)
		rows--;
	assert_int_equal(rows, 0);
	for (size_t i = 0; i < NAMES; i++) {
		char last[64];
		snprintf(last, sizeof(last), "\"n%zu\" rx_bytes=%" PRIu64 "\n", i, counts[i]);
		assert_true(!counts[i] || strstr(lines.data, last));
	}
}

static void taskstats_are_laid_out_by_their_version(void **state UNUSED)
{
	static const struct {
		uint16_t version;
		size_t len, iowait, swap, voluntary;
	} replies[] = { { 13, 416, 40, 56, 272 },
			{ 15, 560, 56, 88, 320 },
			{ 17, 688, 40, 56, 272 } };
	assert_int_equal(offsetof(struct taskstats, swapin_delay_total), replies[0].swap);
	assert_int_equal(offsetof(struct taskstats, nvcsw), replies[0].voluntary);

	int64_t words[86];
	for (size_t i = 0; i < COUNT_OF(words); i++)
		words[i] = (int64_t)(i * sizeof(*words));
	for (size_t i = 0; i < COUNT_OF(replies); i++) {
		memcpy(words, &replies[i].version, sizeof(replies[i].version));
		struct thread_usage usage = taskstats_parse(words, replies[i].len);
		assert_int_equal(usage.runq_ns, offsetof(struct taskstats, cpu_delay_total));
		assert_int_equal(usage.iowait_ns, replies[i].iowait);
		assert_int_equal(usage.swap_ns, replies[i].swap);
		assert_int_equal(usage.voluntary_switches, replies[i].voluntary);
		assert_int_equal(usage.involuntary_switches, replies[i].voluntary + 8);
	}
	assert_int_equal(taskstats_parse(words, 64).swap_ns, 56);
	assert_int_equal(taskstats_parse(words, 64).voluntary_switches, -1);
}

static void a_name_may_hold_anything(void **state UNUSED)
{
	struct process_stat stat;
	assert_true(procfs_parse_stat(
		"7 (a) R 1 (b\nc) S 5 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 3 0 99 4096 12 18446744073709551615",
		&stat));
	assert_true(stat.state == 'S' && stat.parent == 5 && stat.threads == 3 &&
		    stat.start_ticks == 99 && stat.rss_pages == 12);
	assert_string_equal(stat.comm, "a) R 1 (b\nc");
	assert_false(procfs_parse_stat("7 (cut) S 5 7", &stat));
	assert_false(procfs_parse_stat("7 (cut)", &stat));
	assert_false(procfs_parse_stat(NULL, &stat));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_a_file_lacks_is_unknown),
		cmocka_unit_test(no_change_is_lost_across_wraps),
		cmocka_unit_test(taskstats_are_laid_out_by_their_version),
		cmocka_unit_test(a_name_may_hold_anything),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
