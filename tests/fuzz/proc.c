/* The text of files in /proc and of a cgroup: one, and after a NUL the next sweep's. */
#include <fcntl.h>
#include <sys/stat.h>

#include "record/image.h"
#include "record/mounts.h"
#include "record/sources/sampler/groups.h"
#include "record/sources/sampler/system.h"
#include "record/usage.h"
#include "tests/fuzz/fuzzer.h"

#define PID 7
#define GROUPS SYSTEM_KINDS

/* All are one file. */
static void make_files(void)
{
	static const char *const folders[] = { "7",	   "7/task", "7/task/7",
					       "pressure", "fs",     "fs/cgroup" };
	static const char *const files[] = {
		"loadavg",
		"pressure/cpu",
		"pressure/io",
		"pressure/memory",
		"7/cgroup",
		"7/cmdline",
		"7/status",
		"7/stat",
		"7/task/7/sched",
		"7/task/7/schedstat",
		"7/task/7/status",
		"7/task/7/io",
		"fs/cgroup/cgroup.controllers",
		"fs/cgroup/cpu.stat",
		"fs/cgroup/io.stat",
		"fs/cgroup/memory.current",
	};
	if (access("7", F_OK) == 0)
		return;
	close(fuzz_write("text", NULL, 0));
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		REQUIRE(mkdir(folders[i], 0700) == 0);
	for (size_t i = 0; i < COUNT_OF(files); i++)
		REQUIRE(link("text", files[i]) == 0);
}

static void read_as_process(struct recorder *r, const char *text)
{
	static struct mount mount;
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(pids_free) struct pids pids = { 0 };
	struct process_stat stat;
	struct mapping mapping;
	struct image image;
	if (procfs_parse_stat(text, &stat))
		usage_split(usage_of_ticks(stat.children_ticks), usage_ticks(&stat));
	struct thread_usage usage = usage_of_thread(&r->procfs, PID, PID), sum = usage;
	usage_add(&sum, &usage);
	REQUIRE(image_read(r, PID, &arena, &image, &why) == 0);
	REQUIRE(pids_add_words(&pids, text));
	image_comm(text, &arena);
	mapping_parse(text, &mapping);
	while (mounts_next(&text, &mount))
		path_below(mount.folder, mount.root);
}

void fuzz_proc(const uint8_t *bytes, size_t len)
{
	unsigned what = bytes[0] % (GROUPS + 2);
	const struct system_kind *kind = &system_kinds[what % SYSTEM_KINDS];
	AUTO(recorder_close)
	struct recorder r = { .options = &(struct options){ 0 }, RECORDER_CLOSED };
	AUTO_CLOSE int fd = fuzz_write("t", NULL, 0);
	make_files();
	procfs_open(&r.procfs, ".");
	r.procfs.is_foreign = true;
	REQUIRE(kerf_writer_open_fd(fd, 0, &r.writer, &why) == 0);

	AUTO(groups_close) struct groups groups = { .files.fd = -1 };
	AUTO(sampling_free)
	struct sampling sampling = { .series = { .writer = r.writer, .scales = kind->scales },
				     .procfs = &r.procfs,
				     .sysfs = &r.procfs,
				     .err = &why };
	REQUIRE(recorder_add_type(&r, "sampler", kind->type_name, kind->fields, kind->field_count,
				  0, &sampling.series.type, &why) == 0);
	REQUIRE(what != GROUPS || groups_open(&groups, &r, &r.procfs, &why) == 0);
	for (size_t at = 1, size; at < len && sampling.time_ns < 4;
	     at += size + 1, sampling.time_ns++) {
		AUTO_FREE char *text = strndup((const char *)bytes + at, len - at);
		close(fuzz_write("text", text, size = strlen(text)));
		if (what > GROUPS)
			read_as_process(&r, text);
		else
			REQUIRE((what == GROUPS ? groups_sample(&groups, &why)
						: kind->parse(&sampling, text)) == 0);
	}
	REQUIRE(kerf_writer_close(r.writer, &why) == 0);
	fuzz_read_whole(fd);
}
