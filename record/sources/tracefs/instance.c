#include "record/sources/tracefs/instance.h"

#include <kbuffer.h>
#include <stdio.h>
#include <sys/random.h>
#include <utlist.h>

#include "format/cleanup.h"
#include "record/engine.h"
#include "record/sources/tracefs/root.h"

static struct instance *open_ones;

/* files is NULL for the top of tracefs. Gives false, and errno. */
static bool append(struct tracefs_instance *files, const char *file, const char *text)
{
	AUTO_CLOSE int fd =
		tracefs_instance_file_open(files, file, O_WRONLY | O_APPEND | O_CLOEXEC);
	return fd >= 0 && write(fd, text, strlen(text)) >= 0;
}

/* The log's last entry is "[TIME] WHERE: error: WHAT", and then the text with a caret under it. */
static int write_to(struct tracefs_instance *files, const char *file, const char *text,
		    struct kerf_err *err)
{
	if (append(files, file, text))
		return 0;
	int code = errno;
	AUTO_FREE char *entry = code == EINVAL || code == ENOENT ? tracefs_error_last(files) : NULL;
	const char *what = entry && strstr(entry, text) ? strstr(entry, ": error: ") : NULL;
	if (!what)
		return kerf_fail(err, code, "cannot write '%.200s' to tracefs's %s: %m", text,
				 file);
	what += strlen(": error: ");
	const char *line = strstr(what, text), *caret = strrchr(what, '^');
	int len = (int)strcspn(what, "\n");
	if (!line || !caret || caret < line + strlen(text))
		return kerf_fail(err, code, "the kernel says: %.*s", len, what);
	const char *start = memrchr(entry, '\n', (size_t)(line - entry)) ?: entry;
	return kerf_fail(err, code, "the kernel says: %.*s, at column %td of '%.200s'", len, what,
			 caret - (char *)memrchr(entry, '\n', (size_t)(caret - entry)) -
				 (line - start) + 1,
			 text);
}

int instance_write(struct instance *t, const char *file, const char *text, struct kerf_err *err)
{
	return write_to(t->files, file, text, err);
}

bool instance_has(const struct instance *t, const char *file)
{
	return tracefs_file_exists(t->files, file);
}

/* The kernel's word may be wider than the recorder's. */
static int learn_layout(struct instance *t, struct kerf_err *err)
{
	int len = 0;
	AUTO_FREE char *text = tracefs_instance_file_read(t->files, "events/header_page", &len);
	if (!(t->formats = tep_alloc()))
		return kerf_no_memory(err);
	tep_set_file_bigendian(t->formats, tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	if (!text || tep_parse_header_page(t->formats, text, (size_t)len, sizeof(long)) < 0)
		return kerf_fail(err, EPROTO, "cannot read tracefs's header_page");
	tep_set_long_size(t->formats, tep_get_header_page_size(t->formats));
	return 0;
}

/* Recorders in other PID namespaces may have the same pid. */
static int make(struct instance *t, struct kerf_err *err)
{
	uint32_t luck = 0;
	TRY(tracefs_reach(err));
	AUTO_CLOSE int lock = tracefs_lock(err);
	TRY(lock);
	tracefs_remove_stale();
	if (getentropy(&luck, sizeof(luck)) < 0)
		return kerf_fail(err, errno, "cannot get random bytes: %m");
	snprintf(t->name, sizeof(t->name), TRACEFS_PREFIX "%d_%08x", getpid(), luck);
	if (!(t->files = tracefs_instance_create(t->name)))
		return kerf_fail(err, errno,
				 "cannot make a tracefs instance: %m" ENGINE_REMEDY
				 "root, or tracefs's instances to be writable");
	LL_PREPEND(open_ones, t);
	t->guard = tracefs_instance_file_open(t->files, "free_buffer", O_WRONLY | O_CLOEXEC);
	return 0;
}

static int set_up(struct instance *t, int64_t ring_bytes, struct kerf_err *err)
{
	char kib[24];
	snprintf(kib, sizeof(kib), "%d", (int)(ring_bytes >> 10));
	TRY(make(t, err));
	TRY(instance_write(t, "tracing_on", "0", err));
	TRY(instance_write(t, "options/disable_on_free", "1", err));
	TRY(instance_write(t, "trace_clock", "mono", err));
	TRY(instance_write(t, "buffer_size_kb", kib, err));
	return learn_layout(t, err);
}

int instance_open(int64_t ring_bytes, struct instance **ret, struct kerf_err *err)
{
	struct instance *t = malloc(sizeof(*t));
	if (!t)
		return kerf_no_memory(err);
	*t = (struct instance){ .guard = -1, .ring_bytes = ring_bytes };
	int r = set_up(t, ring_bytes, err);
	if (r < 0)
		instance_close(t);
	else
		*ret = t;
	return r;
}

/* Left to the removal, each tracepoint would be waited for in turn. */
static void take_down(struct instance *t)
{
	append(t->files, "events/enable", "0");
	for (size_t i = 0; i < t->ring_count; i++)
		close(t->rings[i].fd);
	cleanup_close(&t->guard);
	tracefs_remove(t->name);
}

void instance_close(struct instance *t)
{
	if (!t)
		return;
	if (t->files) {
		LL_DELETE(open_ones, t);
		take_down(t);
		tracefs_instance_free(t->files);
	}
	for (size_t i = 0; i < t->ring_count; i++) {
		if (t->rings[i].parser)
			kbuffer_free(t->rings[i].parser);
		free(t->rings[i].page);
	}
	tep_free(t->formats);
	free(t->rings);
	free(t);
}

void instances_abandon(void)
{
	for (struct instance *t = open_ones; t; t = t->next)
		take_down(t);
}

int instance_learn(struct instance *t, const char *system, const char *name, struct tep_event **ret,
		   struct kerf_err *err)
{
	int len = 0;
	AUTO_FREE char *text = tracefs_event_file_read(NULL, system, name, "format", &len);
	if (!text)
		return kerf_fail(err, ENOENT, "cannot read the tracepoint %s:%s", system, name);

	/* How to print an event may be beyond the library, and is not needed. */
	if (!(*ret = tep_find_event_by_name(t->formats, system, name)))
		tep_parse_event(t->formats, text, (size_t)len, system);
	if (!(*ret = tep_find_event_by_name(t->formats, system, name)))
		return kerf_fail(err, EPROTO, "cannot understand the format of %s:%s", system,
				 name);
	return 0;
}

int instance_enable(struct instance *t, const struct tep_event *event, const char *filter,
		    struct kerf_err *err)
{
	char path[320];
	snprintf(path, sizeof(path), "events/%s/%s/filter", event->system, event->name);
	if (filter)
		TRY(instance_write(t, path, filter, err));
	snprintf(path, sizeof(path), "events/%s/%s/enable", event->system, event->name);
	return instance_write(t, path, "1", err);
}

int instance_add_probe(struct instance *t, const char *kind, const char *target,
		       struct tep_event **ret, struct kerf_err *err)
{
	static unsigned count;
	char name[sizeof(t->name) + 16];
	AUTO(buffer_free) struct buffer line = { 0 };
	snprintf(name, sizeof(name), "%s_%u", t->name, ++count);
	buffer_printf(&line, "%s:%s/%s %s", kind, t->name, name, target);
	TRY(buffer_check(&line, err));
	TRY(write_to(NULL, "dynamic_events", buffer_string(&line), err));
	return instance_learn(t, t->name, name, ret, err);
}
