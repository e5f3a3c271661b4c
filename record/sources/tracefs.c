#include "record/sources/tracefs.h"

#include <dirent.h>
#include <fcntl.h>
#include <kbuffer.h>
#include <linux/mount.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "format/cleanup.h"
#include "record/engine.h"
#include "record/procfs.h"

#define PREFIX "kerf-"
#define BUFFER_KIB "1024"

struct tracefs {
	int instances; /* the folder of all */
	char name[32];
	bool is_made;
	struct procfs files; /* the instance's own */
	int guard; /* closing it, as death does, stops the tracing and frees the buffers */
	int *pipes, cpu_count;
	struct tep_handle *formats;
	struct kbuffer *parser;
	char *page;
	size_t page_bytes;
};

/* A mount that is attached nowhere, and ends with its last descriptor. */
static int mount_unseen(void)
{
	AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	AUTO_CLOSE int root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
	return root < 0 ? -1 : openat(root, "instances", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int find_instances(struct tracefs *t, struct kerf_err *err)
{
	static const char *const places[] = { "/sys/kernel/tracing/instances",
					      "/sys/kernel/debug/tracing/instances" };
	for (size_t i = 0; i < COUNT_OF(places) && t->instances < 0; i++)
		t->instances = open(places[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (t->instances >= 0 || (t->instances = mount_unseen()) >= 0)
		return 0;
	if (errno == ENODEV)
		return kerf_fail(err, errno,
				 "there is no tracefs" ENGINE_REMEDY "a kernel with CONFIG_FTRACE");
	return kerf_fail(err, errno,
			 "no access to tracefs" ENGINE_REMEDY
			 "root, or tracefs at /sys/kernel/tracing with its instances writable");
}

/* Those of recorders that were killed. The kernel refuses to remove one that is open. */
static void remove_stale(const struct tracefs *t)
{
	int fd = openat(t->instances, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder) {
		cleanup_close(&fd);
		return;
	}
	for (const struct dirent *entry; (entry = readdir(folder));) {
		char *end = NULL;
		long pid = strncmp(entry->d_name, PREFIX, strlen(PREFIX))
				   ? 0
				   : strtol(entry->d_name + strlen(PREFIX), &end, 10);
		if (pid > 0 && !*end &&
		    (pid == getpid() || (kill((pid_t)pid, 0) < 0 && errno == ESRCH)))
			unlinkat(t->instances, entry->d_name, AT_REMOVEDIR);
	}
	closedir(folder);
}

int tracefs_write(struct tracefs *t, const char *file, const char *text, struct kerf_err *err)
{
	AUTO_CLOSE int fd = openat(t->files.fd, file, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		return kerf_fail(err, errno, "cannot write %s to tracefs's %s: %m", text, file);
	return 0;
}

static int open_pipes(struct tracefs *t, struct kerf_err *err)
{
	int count = get_nprocs_conf();
	t->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
	if (!(t->pipes = calloc((size_t)count, sizeof(int))) || !(t->page = malloc(t->page_bytes)))
		return kerf_no_memory(err);
	for (; t->cpu_count < count; t->cpu_count++) {
		char path[64];
		snprintf(path, sizeof(path), "per_cpu/cpu%d/trace_pipe_raw", t->cpu_count);
		t->pipes[t->cpu_count] =
			openat(t->files.fd, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (t->pipes[t->cpu_count] < 0 && errno != ENOENT && errno != ENODEV)
			return kerf_fail(err, errno, "cannot open tracefs's %s: %m", path);
	}
	return 0;
}

/* The kernel's word may be wider than the recorder's. */
static int learn_layout(struct tracefs *t, struct kerf_err *err)
{
	const char *text = procfs_read(&t->files, "events/header_page");
	if (!(t->formats = tep_alloc()))
		return kerf_no_memory(err);
	tep_set_file_bigendian(t->formats, tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	if (!text ||
	    tep_parse_header_page(t->formats, (char *)text, t->files.text.len, sizeof(long)) < 0)
		return kerf_fail(err, EPROTO, "cannot read tracefs's header_page");
	t->parser = kbuffer_alloc(tep_get_header_page_size(t->formats) == 8 ? KBUFFER_LSIZE_8
									    : KBUFFER_LSIZE_4,
				  tep_is_bigendian() ? KBUFFER_ENDIAN_BIG : KBUFFER_ENDIAN_LITTLE);
	return t->parser ? 0 : kerf_no_memory(err);
}

static int make_instance(struct tracefs *t, struct kerf_err *err)
{
	TRY(find_instances(t, err));
	remove_stale(t);
	snprintf(t->name, sizeof(t->name), PREFIX "%d", getpid());
	if (mkdirat(t->instances, t->name, 0700) < 0)
		return kerf_fail(err, errno,
				 "cannot make a tracefs instance: %m" ENGINE_REMEDY
				 "root, or tracefs's instances to be writable");
	t->is_made = true;
	t->files.fd = openat(t->instances, t->name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	t->guard = openat(t->files.fd, "free_buffer", O_WRONLY | O_CLOEXEC);

	TRY(tracefs_write(t, "options/disable_on_free", "1", err));
	TRY(tracefs_write(t, "trace_clock", "mono", err));
	TRY(tracefs_write(t, "buffer_size_kb", BUFFER_KIB, err));
	TRY(learn_layout(t, err));
	return open_pipes(t, err);
}

int tracefs_open(struct tracefs **ret, struct kerf_err *err)
{
	struct tracefs *t = malloc(sizeof(*t));
	if (!t)
		return kerf_no_memory(err);
	*t = (struct tracefs){ .instances = -1, .files.fd = -1, .guard = -1 };
	int r = make_instance(t, err);
	if (r < 0)
		tracefs_close(t);
	else
		*ret = t;
	return r;
}

void tracefs_close(struct tracefs *t)
{
	if (!t)
		return;
	for (int cpu = 0; cpu < t->cpu_count; cpu++)
		cleanup_close(&t->pipes[cpu]);
	cleanup_close(&t->guard);
	procfs_close(&t->files);
	if (t->is_made)
		unlinkat(t->instances, t->name, AT_REMOVEDIR);
	cleanup_close(&t->instances);
	if (t->parser)
		kbuffer_free(t->parser);
	tep_free(t->formats);
	free(t->pipes);
	free(t->page);
	free(t);
}

int tracefs_enable(struct tracefs *t, const char *system, const char *name, struct tep_event **ret,
		   struct kerf_err *err)
{
	char path[256];
	snprintf(path, sizeof(path), "events/%s/%s/format", system, name);
	const char *text = procfs_read(&t->files, path);
	if (!text)
		return kerf_fail(err, errno, "cannot read the tracepoint %s:%s: %m", system, name);

	/* How to print an event may be beyond the library, and is not needed. */
	tep_set_loglevel(TEP_LOG_NONE);
	tep_parse_event(t->formats, text, t->files.text.len, system);
	if (!(*ret = tep_find_event_by_name(t->formats, system, name)))
		return kerf_fail(err, EPROTO, "cannot understand the format of %s:%s", system,
				 name);
	snprintf(path, sizeof(path), "events/%s/%s/enable", system, name);
	return tracefs_write(t, path, "1", err);
}

static int read_page(struct tracefs *t, int cpu, const struct tracefs_reader *reader,
		     struct kerf_err *err)
{
	struct tep_record record = { .cpu = cpu };
	if (kbuffer_load_subbuffer(t->parser, t->page) < 0)
		return reader->lost(reader->context, -1, err);
	if (kbuffer_missed_events(t->parser))
		TRY(reader->lost(reader->context, kbuffer_missed_events(t->parser), err));

	for (record.data = kbuffer_read_event(t->parser, &record.ts); record.data;
	     record.data = kbuffer_next_event(t->parser, &record.ts)) {
		record.size = kbuffer_event_size(t->parser);
		struct tep_event *format = tep_find_event_by_record(t->formats, &record);
		if (format)
			TRY(reader->event(reader->context, format, &record, err));
	}
	return 0;
}

int tracefs_read(struct tracefs *t, const struct tracefs_reader *reader, struct kerf_err *err)
{
	for (int cpu = 0; cpu < t->cpu_count; cpu++)
		while (t->pipes[cpu] >= 0 && read(t->pipes[cpu], t->page, t->page_bytes) > 0)
			TRY(read_page(t, cpu, reader, err));
	return 0;
}
