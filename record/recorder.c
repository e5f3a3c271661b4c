#include "record/recorder.h"

#include <fcntl.h>
#include <stdio.h>

#include "format/cleanup.h"
#include "libtrace/emit/protocol.h"

/* The kernel's fixed number for it. */
#define FIRST_PID_NAMESPACE 0xeffffffcu

static int64_t read_clock_offset(struct procfs *procfs)
{
	int64_t parts[2];
	const char *text = procfs_line(procfs_read(procfs, "self/timens_offsets"), "monotonic");
	return procfs_numbers(text, parts, 2) == 2 ? parts[0] * NS_PER_S + parts[1] : 0;
}

int recorder_open_proc(struct recorder *r, struct kerf_err *err)
{
	const struct options *o = r->options;
	AUTO(procfs_close) struct procfs own;
	procfs_open(&own, "/proc");
	procfs_open(&r->system, o->proc ?: "/proc");
	if (o->proc && faccessat(r->system.fd, "stat", R_OK, 0) < 0)
		return kerf_fail(err, ENOENT, "--proc: %s is no procfs: it has no file stat",
				 o->proc);
	r->clock_offset_ns = read_clock_offset(&own);

	/* A command's processes have the recorder's pids, whatever machine is being watched. */
	bool is_foreign = o->proc && !r->system.has_our_pids && targets_any(&o->targets);
	procfs_open(&r->procfs,
		    o->proc && (is_foreign || r->system.has_our_pids) ? o->proc : "/proc");
	r->procfs.is_foreign = is_foreign;
	return scope_open(&r->scope, &o->targets, &r->procfs, &own, err);
}

void recorder_reopen_proc(struct recorder *r)
{
	AUTO_CLOSE int fd = open(r->options->proc, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	dup3(fd, r->system.fd, O_CLOEXEC);
	if (r->procfs.is_foreign)
		dup3(fd, r->procfs.fd, O_CLOEXEC);
}

void recorder_close(struct recorder *recorder)
{
	workload_close(&recorder->workload);
	scope_close(&recorder->scope);
	procfs_close(&recorder->procfs);
	procfs_close(&recorder->system);
	taskstats_close(&recorder->taskstats);
	buffer_free(&recorder->unavailable);
	cleanup_close(&recorder->loop);
}

bool recorder_has_host_pids(const struct recorder *recorder)
{
	return procfs_namespace(&recorder->procfs, getpid(), "pid") == FIRST_PID_NAMESPACE;
}

int64_t recorder_now(const struct recorder *recorder)
{
	return monotonic_ns() - recorder->origin_ns;
}

int recorder_add_type(struct recorder *recorder, const char *source, const char *name,
		      const struct kerf_field *fields, size_t field_count, uint32_t keyed_by,
		      const struct kerf_type **ret, struct kerf_err *err)
{
	struct kerf_type type = {
		.name = name,
		.fields = fields,
		.field_count = (uint32_t)field_count,
		.keyed_by = keyed_by & ~SPARSE,
		.attributes = (struct kerf_attribute[]){ { "source", source }, { "sparse", "" } },
		.attribute_count = keyed_by & SPARSE ? 2 : 1,
	};
	return kerf_writer_add_type(recorder->writer, &type, ret, err);
}

int recorder_set_fact(struct recorder *recorder, const char *name, struct kerf_value value,
		      struct kerf_err *err)
{
	return kerf_writer_set_fact(recorder->writer, name, &value, err);
}

int recorder_lack(struct recorder *recorder, const char *what, const char *why,
		  struct kerf_err *err)
{
	/* The trace has the remedy too, and the line only the reason. */
	char name[128], reason[sizeof(recorder->last_why)];
	snprintf(name, sizeof(name), "unavailable:%s", what);
	snprintf(reason, sizeof(reason), "%.*s", engine_reason_len(why), why);
	TRY(recorder_set_fact(recorder, name, value_string(why), err));

	/* Things that lack for one reason share it: "a, b (why); c (why)". */
	struct buffer *line = &recorder->unavailable;
	if (line->len && !strcmp(why, recorder->last_why)) {
		line->len -= strlen(reason) + strlen(" ()");
		buffer_text(line, ", ");
	} else if (line->len) {
		buffer_text(line, "; ");
	}
	buffer_printf(line, "%s (%s)", what, reason);
	snprintf(recorder->last_why, sizeof(recorder->last_why), "%s", why);
	return buffer_check(line, err);
}

void recorder_say_unavailable(struct recorder *recorder)
{
	if (recorder->unavailable.len)
		message_say("not recorded: %s", buffer_string(&recorder->unavailable));
	buffer_free(&recorder->unavailable);
}

static int keep_note(struct recorder *recorder, const char *name, const char *text,
		     void (*tell)(const char *, ...), struct kerf_err *err)
{
	char fact[128];
	snprintf(fact, sizeof(fact), "note:%s", name);
	if (writer_has_fact(recorder->writer, fact))
		return 0;
	tell("%s", text);
	return recorder_set_fact(recorder, fact, value_string(text), err);
}

int recorder_warn(struct recorder *recorder, const char *name, const char *text,
		  struct kerf_err *err)
{
	return keep_note(recorder, name, text, message_say, err);
}

int recorder_note(struct recorder *recorder, const char *name, const char *text,
		  struct kerf_err *err)
{
	return keep_note(recorder, name, text, message_detail, err);
}
