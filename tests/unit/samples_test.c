/* The /proc snapshots of sysstat, node_exporter and procfs, found through KERF_SAMPLES. */
#include <glob.h>
#include <stdio.h>

#include "tests/unit/sampled.h"
#include "tests/unit/support.h"

static struct buffer lines_of(const char *snapshot, unsigned kind)
{
	AUTO(buffer_free) struct buffer path = { 0 };
	AUTO(procfs_close) struct procfs procfs;
	buffer_printf(&path, "%s/proc/%s/proc", getenv("KERF_SAMPLES"), snapshot);
	procfs_open(&procfs, buffer_string(&path));
	const char *text = procfs_read(&procfs, system_kinds[kind].file);
	assert_non_null(text);
	return sampled_lines(kind, text);
}

static bool has(const char *snapshot, unsigned kind, const char *part)
{
	AUTO(buffer_free) struct buffer lines = lines_of(snapshot, kind);
	return strstr(buffer_string(&lines), part);
}

static void the_sysstat_series_is_as_its_authors_describe(void **state UNUSED)
{
	assert_true(has("sysstat-root1", SYSTEM_CPU, "cpu=8 "));
	assert_false(has("sysstat-root2", SYSTEM_CPU, "cpu=8 "));
	assert_false(has("sysstat-root3", SYSTEM_CPU, "cpu=6 "));
	assert_true(has("sysstat-root5", SYSTEM_CPU, "cpu=6 "));
	assert_true(has("sysstat-root5", SYSTEM_CPU, "steal_ns"));
	assert_false(has("sysstat-root6", SYSTEM_CPU, "steal_ns"));
	assert_true(has("sysstat-root6", SYSTEM_DISK, "name=\"cciss/c0d0\""));
	assert_false(has("sysstat-root4", SYSTEM_DISK, "name=\"sdb\""));
	assert_false(has("sysstat-root4", SYSTEM_NET, "name=\"virbr0-nic\""));
	assert_true(has("sysstat-root5", SYSTEM_NET, "name=\"virbr0-nic\""));
}

static void the_other_snapshots_have_every_field(void **state UNUSED)
{
	for (unsigned kind = 0; kind < SYSTEM_KINDS; kind++) {
		const char *last =
			system_kinds[kind].fields[system_kinds[kind].field_count - 1].name;
		assert_true(has("procfs", kind, last));
		assert_true(kind == SYSTEM_NET || has("node_exporter", kind, last));
	}
}

static void every_process_reads(void **state UNUSED)
{
	AUTO(buffer_free) struct buffer pattern = { 0 };
	AUTO(procfs_close) struct procfs procfs;
	glob_t found;
	procfs_open(&procfs, ".");
	buffer_printf(&pattern, "%s/proc/*/proc/[0-9]*/stat", getenv("KERF_SAMPLES"));
	assert_int_equal(glob(buffer_string(&pattern), 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct process_stat stat;
		if (!procfs_parse_stat(procfs_read(&procfs, found.gl_pathv[i]), &stat) ||
		    stat.threads < 1 || !strchr("RSDI", stat.state))
			fail_msg("%s does not read", found.gl_pathv[i]);
	}
	globfree(&found);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_sysstat_series_is_as_its_authors_describe),
		cmocka_unit_test(the_other_snapshots_have_every_field),
		cmocka_unit_test(every_process_reads),
	};
	if (getenv("KERF_SAMPLES"))
		return cmocka_run_group_tests(tests, NULL, NULL);
	puts("1..0 # SKIP KERF_SAMPLES does not name a folder of samples");
	return 0;
}
