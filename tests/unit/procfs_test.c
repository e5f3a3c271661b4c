/* /proc files of old and new kernels. */
#include "tests/unit/sampled.h"
#include "tests/unit/support.h"

static const struct {
	unsigned kind;
	const char *text, *events;
} cases[] = {
	/* CPUs are keyed by number, an offline one is absent, and an old kernel has no steal time.
	 */
	{ SYSTEM_CPU,
	  "cpu  9 9 9 9 9 9 9 9 0 0\ncpu0 1 2 3 4 5 6 7 8 1 0\ncpu16 1 0 0 0 0 0 0\nintr 5 1\n",
	  "sys:cpu cpu=0 user_ns=10000000 nice_ns=20000000 system_ns=30000000 idle_ns=40000000 iowait_ns=50000000 irq_ns=60000000 softirq_ns=70000000 steal_ns=80000000\n"
	  "sys:cpu cpu=16 user_ns=10000000 nice_ns=0 system_ns=0 idle_ns=0 iowait_ns=0 irq_ns=0 softirq_ns=0\n" },
	{ SYSTEM_LOAD, "ctxt 77\nprocesses 12\nprocs_running 3\n",
	  "sys:load running=3 forks=12 switches=77\n" },
	/* SwapCached is not Cached, and MemAvailable is newer than some kernels. */
	{ SYSTEM_MEM,
	  "MemTotal:  8 kB\nSwapCached: 5 kB\nCached:  2 kB\nSwapTotal: 4 kB\nSwapFree: 3 kB\n",
	  "sys:mem total_bytes=8192 cached_bytes=2048 swap_used_bytes=1024\n" },
	{ SYSTEM_DISK,
	  "   7  0 loop0 0 0 0 0 0 0 0 0 0 0 0\n   8  0 sda 1 0 2 0 3 0 4 0 5 6 0\n 259 1 cciss/c0d0 1 0 0 0 0 0 0 0 0 0 0 9 9 9 9 9 9",
	  "sys:disk name=\"sda\" reads=1 writes=3 read_bytes=1024 write_bytes=2048 busy_ns=6000000 in_flight=5\n"
	  "sys:disk name=\"cciss/c0d0\" reads=1 writes=0 read_bytes=0 write_bytes=0 busy_ns=0 in_flight=0\n" },
	{ SYSTEM_NET,
	  "Inter-| Receive\n face |bytes\n  eth0:1234567890 2 0 3 0 0 0 0 4 5 0 6 0 0 0 0\n",
	  "sys:net name=\"eth0\" rx_bytes=1234567890 tx_bytes=4 rx_packets=2 tx_packets=5 rx_drops=3 tx_drops=6\n" },
	{ SYSTEM_DISK, "", "" },
	{ SYSTEM_CPU, "cpu", "" },
};

static void what_a_file_lacks_is_unknown(void **state UNUSED)
{
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(buffer_free) struct buffer lines = sampled_lines(cases[i].kind, cases[i].text);
		assert_string_equal(buffer_string(&lines), cases[i].events);
	}
}

static void a_name_may_hold_anything(void **state UNUSED)
{
	struct process_stat stat;
	assert_true(procfs_parse_stat(
		"7 (a) R 1 (b\nc) S 5 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 3 0 99 4096 12 18446744073709551615",
		&stat));
	assert_true(stat.state == 'S' && stat.parent == 5 && stat.threads == 3 &&
		    stat.start_ticks == 99 && stat.rss_pages == 12);
	assert_false(procfs_parse_stat("7 (cut) S 5 7", &stat));
	assert_false(procfs_parse_stat("7 (cut)", &stat));
	assert_false(procfs_parse_stat(NULL, &stat));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_a_file_lacks_is_unknown),
		cmocka_unit_test(a_name_may_hold_anything),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
