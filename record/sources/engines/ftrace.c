/*
 * The ftrace engine: three tracepoints, which the kernel filters by a list of threads that it keeps
 * up to date. task_newtask stands for sched_process_fork, which does not tell a thread from a
 * process.
 */
#include <sched.h>
#include <stdio.h>

#include "format/cleanup.h"
#include "record/sources/engines/sightings.h"
#include "record/sources/tracefs.h"

/* The kernel's fixed number for the first PID namespace. */
#define FIRST_PID_NAMESPACE 0xeffffffcu

struct listener {
	struct sightings sightings;
	struct tracefs *tracefs;
	struct tep_event *fork, *exec, *exit;
};

static unsigned long long number_in(struct tep_event *format, struct tep_record *record,
				    const char *field)
{
	unsigned long long number = 0;
	tep_get_any_field_val(NULL, format, field, record, &number, 0);
	return number;
}

static struct kerf_value text_in(struct tep_event *format, struct tep_record *record,
				 const char *field)
{
	int len = 0;
	const char *text = tep_get_field_raw(NULL, format, field, record, &len, 0);
	return value_text(text ?: "", text ? strnlen(text, (size_t)len) : 0);
}

static int on_event(void *context, struct tep_event *format, struct tep_record *record,
		    struct kerf_err *err)
{
	struct listener *l = context;
	struct sighting saw = {
		.kind = SAW_EXIT,
		.when = { recorder_time_of(l->sightings.recorder, record->ts), record->cpu },
		.tid = (pid_t)number_in(format, record, "common_pid"),
	};
	struct kerf_value comm = text_in(format, record, format == l->exec ? "filename" : "comm");
	if (format == l->fork) {
		saw.kind = number_in(format, record, "clone_flags") & CLONE_THREAD ? SAW_THREAD
										   : SAW_FORK;
		saw.child = (pid_t)number_in(format, record, "pid");
	} else if (format == l->exec) {
		saw.kind = SAW_EXEC;
		if (!(saw.filename = strndup(comm.text, comm.size)))
			return kerf_no_memory(err);
		comm = image_comm_of(saw.filename);
	}
	memcpy(saw.comm, comm.text, MIN(comm.size, COMM_BYTES - 1));
	return sightings_add(&l->sightings, &saw, err);
}

static int on_lost(void *context, int64_t count, struct kerf_err *err)
{
	return life_lose(((struct listener *)context)->sightings.recorder, count, 0, err);
}

static int gather(void *context, struct kerf_err *err)
{
	struct listener *l = context;
	return tracefs_read(l->tracefs, &(struct tracefs_reader){ on_event, on_lost, l }, err);
}

static int listener_attach(void *engine, pid_t pid UNUSED, pid_t tid, struct kerf_err *err)
{
	char text[16];
	snprintf(text, sizeof(text), "%d", tid);
	return tracefs_write(((struct listener *)engine)->tracefs, "set_event_pid", text, err);
}

static int listener_collect(void *engine, struct kerf_err *err)
{
	return sightings_report(&((struct listener *)engine)->sightings, err);
}

static void listener_close(void *engine)
{
	struct listener *l = engine;
	tracefs_close(l->tracefs);
	sightings_free(&l->sightings);
	free(l);
}

static int start(struct listener *l, struct recorder *r, struct kerf_err *err)
{
	if (r->scope.whole_system)
		return kerf_fail(err, ENOTSUP, "it follows a command or -p, and no whole system");
	if (procfs_namespace(&r->procfs, getpid(), "pid") != FIRST_PID_NAMESPACE)
		return kerf_fail(err, ENOTSUP,
				 "tracepoints give the host's pids" ENGINE_REMEDY
				 "to run in the host's PID namespace, with /proc");
	TRY(tracefs_open(&l->tracefs, err));

	/* First, as an empty list would let all threads through. */
	TRY(listener_attach(l, 0, r->launcher.pid ?: r->scope.pids.list[0], err));
	TRY(tracefs_write(l->tracefs, "options/event-fork", "1", err));
	TRY(tracefs_enable(l->tracefs, "task", "task_newtask", &l->fork, err));
	TRY(tracefs_enable(l->tracefs, "sched", "sched_process_exec", &l->exec, err));
	return tracefs_enable(l->tracefs, "sched", "sched_process_exit", &l->exit, err);
}

static int listener_open(struct recorder *r, void **ret, struct kerf_err *err)
{
	struct listener *l = *ret = calloc(1, sizeof(*l));
	if (!l)
		return kerf_no_memory(err);
	l->sightings = (struct sightings){ .recorder = r, .gather = gather, .context = l };
	int result = start(l, r, err);
	if (result < 0)
		listener_close(l);
	return result;
}

const struct engine_ops ftrace_engine = {
	.name = "ftrace",
	.gives = "forks, execs and exits without a stop, also of setuid programs",
	.lacks = "the status and usage of all processes but the command, and short ones' argv",
	.poll_ns = SIGHTINGS_POLL_NS,
	.open = listener_open,
	.attach = listener_attach,
	.collect = listener_collect,
	.close = listener_close,
};
