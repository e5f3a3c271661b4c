#include "record/sources/sampler/groups.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "format/cleanup.h"
#include "record/sources/sampler/devtree.h"

/* Memory and I/O can change in a cgroup that does not run, and are then seen in one sweep of so
 * many. */
#define ROTATION 16

static const struct kerf_field fields[] = {
	FIELD("name", KERF_STRING, KERF_KEY, NULL),
	TOTAL("cpu_ns", "ns"),
	TOTAL("throttled_ns", "ns"),
	GAUGE("memory_bytes", "bytes"),
	TOTAL("read_bytes", "bytes"),
	TOTAL("write_bytes", "bytes"),
};
static const int64_t scales[] = { NS_PER_US, NS_PER_US, 0, 0, 0 };

static int find_top(struct groups *g, struct recorder *r, const struct procfs *sysfs)
{
	static const char *const places[] = { "fs/cgroup", "fs/cgroup/unified" };
	if (r->scope.cgroup.path) {
		buffer_text(&g->name, r->scope.cgroup.path);
		return fcntl(r->scope.cgroup.fd, F_DUPFD_CLOEXEC, 0);
	}
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		AUTO_CLOSE int fd =
			openat(sysfs->fd, places[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (faccessat(fd, "cgroup.controllers", F_OK, 0) == 0)
			return TAKE_FD(fd);
	}
	return -1;
}

int groups_open(struct groups *g, struct recorder *r, struct procfs *sysfs, struct kerf_err *err)
{
	g->sysfs = sysfs;
	g->recorder = r;
	g->series = (struct series_table){ .writer = r->writer, .scales = scales, .is_wide = true };
	if ((g->files.fd = find_top(g, r, sysfs)) < 0)
		return kerf_fail(err, ENOENT, "sysfs has no cgroup2 in fs/cgroup");
	g->top_len = g->name.len;
	return recorder_add_type(r, SAMPLER_SOURCE, "sys:cgroup", fields, COUNT_OF(fields), SPARSE,
				 &g->series.type, err);
}

void groups_close(struct groups *g)
{
	series_free(&g->series);
	procfs_close(&g->files);
	buffer_free(&g->name);
}

static const char *read_own(struct groups *g, const char *file)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), ".%s/%s", buffer_string(&g->name) + g->top_len, file);
	return procfs_read(&g->files, path);
}

static int64_t bytes_in(const char *line, const char *end, const char *key)
{
	const char *at = memmem(line, (size_t)(end - line), key, strlen(key));
	int64_t bytes = 0;
	if (at)
		procfs_numbers(at + strlen(key), &bytes, 1);
	return bytes;
}

/* Over the devices of an io.stat file that are not stacked, as those count the same bytes again. */
static void sum_bytes(struct groups *g, const char *text, int64_t *ret_read, int64_t *ret_written)
{
	*ret_read = *ret_written = text ? 0 : -1;
	for (const char *line = text, *end; line && *line; line = end + (*end != '\0')) {
		end = strchrnul(line, '\n');
		if (devtree_stacks(g->sysfs, line, strcspn(line, " \n")))
			continue;
		*ret_read = known_plus(*ret_read, bytes_in(line, end, " rbytes="));
		*ret_written = known_plus(*ret_written, bytes_in(line, end, " wbytes="));
	}
}

/* 1 if it has run, or if all are to be read. A cgroup's CPU time takes in that of those below it.
 */
static int sample_one(struct groups *g, bool reads_all, struct kerf_err *err)
{
	int64_t time_ns = recorder_now(g->recorder);
	const char *text = read_own(g, "cpu.stat");
	struct series_row row = {
		.name = g->name.len ? value_text(g->name.data, g->name.len) : value_string("/"),
		.numbers = { procfs_value(text, "usage_usec "),
			     procfs_value(text, "throttled_usec ") },
	};
	if (!text) /* it has gone, or is the root of an old kernel */
		return g->name.len == g->top_len;
	if (!reads_all && row.numbers[0] == series_last(&g->series, row.name, 0))
		return 0;

	procfs_numbers(read_own(g, "memory.current"), &row.numbers[2], 1);
	sum_bytes(g, read_own(g, "io.stat"), &row.numbers[3], &row.numbers[4]);
	TRY(series_put(&g->series, time_ns, &row, err));
	return 1;
}

static int sample_tree(struct groups *g, bool reads_all, struct kerf_err *err)
{
	int result = sample_one(g, reads_all, err);
	if (result <= 0)
		return result;

	AUTO_FREE struct dirent **below = NULL;
	size_t len = g->name.len;
	int count = scandirat(g->files.fd,
			      len > g->top_len ? buffer_string(&g->name) + g->top_len + 1 : ".",
			      &below, cgroup_is_child, NULL);
	for (int i = 0; i < count; i++) {
		buffer_printf(&g->name, "/%s", below[i]->d_name);
		if (result >= 0)
			result = buffer_check(&g->name, err) ?: sample_tree(g, reads_all, err);
		g->name.len = len;
		free(below[i]);
	}
	return result;
}

int groups_sample(struct groups *g, struct kerf_err *err)
{
	bool reads_all = g->sweeps++ % ROTATION == 0;
	if (reads_all)
		g->series.round++;
	TRY(sample_tree(g, reads_all, err));
	return reads_all ? series_end_round(&g->series, recorder_now(g->recorder), err) : 0;
}
