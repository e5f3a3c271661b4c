/*
 * The ftrace engine: three tracepoints, which the kernel filters by a list of threads that it keeps
 * up to date. task_newtask stands for sched_process_fork, which does not tell a thread from a
 * process.
 */
#include <sched.h>
#include <stdio.h>

#include "format/cleanup.h"
#include "record/sources/engines/sightings.h"
#include "record/sources/tracefs/instance.h"

#define RING_BYTES (1 << 20)

/* A field that it lacks is NULL. */
struct tracepoint {
	struct tep_event *format;
	struct tep_format_field *tid, *text, *child, *clone_flags;
};

struct listener {
	struct sightings sightings; /* first, for sightings_collect() */
	struct instance *instance;
	struct merge merge;
	struct tracepoint fork, exec, exit;
};

static unsigned long long number_in(struct tep_format_field *field, const struct tep_record *record)
{
	unsigned long long number = 0;
	if (field)
		tep_read_number_field(field, record->data, &number);
	return number;
}

static struct kerf_value text_in(struct tep_format_field *field, const struct tep_record *record)
{
	if (!field)
		return value_text("", 0);
	bool is_apart = field->flags & TEP_FIELD_IS_DYNAMIC;
	size_t place = is_apart ? number_in(field, record) : 0;
	const char *text =
		(const char *)record->data + (is_apart ? place & 0xffff : (size_t)field->offset);
	return value_text(text, strnlen(text, is_apart ? place >> 16 : (size_t)field->size));
}

static int on_event(void *context, struct tep_record *record, struct kerf_err *err)
{
	struct listener *l = context;
	const struct tep_event *format = tep_find_event_by_record(l->instance->formats, record);
	if (!format) /* a marker */
		return 0;
	const struct tracepoint *point = format == l->fork.format   ? &l->fork
					 : format == l->exec.format ? &l->exec
								    : &l->exit;
	struct sighting saw = {
		.kind = SAW_EXIT,
		.when = { recorder_time_of(l->sightings.recorder, record->ts), record->cpu },
		.tid = (pid_t)number_in(point->tid, record),
	};
	struct kerf_value comm = text_in(point->text, record);
	if (point == &l->fork) {
		saw.kind = number_in(point->clone_flags, record) & CLONE_THREAD ? SAW_THREAD
										: SAW_FORK;
		saw.child = (pid_t)number_in(point->child, record);
	} else if (point == &l->exec) {
		saw.kind = SAW_EXEC;
		if (!(saw.filename = strndup(comm.text, comm.size)))
			return kerf_no_memory(err);
		comm = image_comm_of(saw.filename);
	}
	memcpy(saw.comm, comm.text, MIN(comm.size, COMM_BYTES - 1));
	return sightings_add(&l->sightings, &saw, err);
}

static int on_lost(void *context, const struct merged_ring *ring UNUSED, int64_t count,
		   uint64_t from UNUSED, uint64_t until UNUSED, struct kerf_err *err)
{
	return life_lose(((struct listener *)context)->sightings.recorder, count, 0, err);
}

static int gather(void *context, struct kerf_err *err)
{
	struct listener *l = context;
	return merge_read(&l->merge, UINT64_MAX, SIZE_MAX, err);
}

static int listener_attach(void *engine, pid_t pid UNUSED, pid_t tid, struct kerf_err *err)
{
	char text[16];
	snprintf(text, sizeof(text), "%d", tid);
	return instance_write(((struct listener *)engine)->instance, "set_event_pid", text, err);
}

static void listener_close(void *engine)
{
	struct listener *l = engine;
	instance_close(l->instance);
	merge_free(&l->merge);
	sightings_free(&l->sightings);
	free(l);
}

static int enable(struct listener *l, const char *system, const char *name, const char *text,
		  struct tracepoint *ret, struct kerf_err *err)
{
	TRY(instance_learn(l->instance, system, name, &ret->format, err));
	TRY(instance_enable(l->instance, ret->format, NULL, err));
	ret->tid = tep_find_common_field(ret->format, "common_pid");
	ret->text = tep_find_field(ret->format, text);
	ret->child = tep_find_field(ret->format, "pid");
	ret->clone_flags = tep_find_field(ret->format, "clone_flags");
	return 0;
}

static int start(struct listener *l, struct recorder *r, struct kerf_err *err)
{
	if (!recorder_has_host_pids(r))
		return kerf_fail(err, ENOTSUP,
				 "tracepoints give the host's pids" ENGINE_REMEDY
				 "to run in the host's PID namespace, with /proc");
	TRY(instance_open(RING_BYTES, &l->instance, err));
	TRY(instance_join(l->instance, &l->merge, err));

	/* First, as an empty list would let all threads through. */
	TRY(listener_attach(l, 0, r->launcher.pid ?: r->scope.pids.list[0], err));
	TRY(instance_write(l->instance, "options/event-fork", "1", err));
	TRY(enable(l, "task", "task_newtask", "comm", &l->fork, err));
	TRY(enable(l, "sched", "sched_process_exec", "filename", &l->exec, err));
	TRY(enable(l, "sched", "sched_process_exit", "comm", &l->exit, err));
	return instance_write(l->instance, "tracing_on", "1", err);
}

static int listener_open(struct recorder *r, void **ret, struct kerf_err *err)
{
	struct listener *l = *ret = calloc(1, sizeof(*l));
	if (!l)
		return kerf_no_memory(err);
	l->sightings = (struct sightings){ .recorder = r, .gather = gather, .context = l };
	l->merge = (struct merge){ .event = on_event, .lost = on_lost, .context = l };
	int result = start(l, r, err);
	if (result < 0)
		listener_close(l);
	return result;
}

const struct engine_ops ftrace_engine = {
	.name = "ftrace",
	.gives = "forks, execs and exits without a stop, also of setuid programs",
	.lacks = "the status and usage of all processes but the command, and short ones' argv",
	.needs_roots = true,
	.poll_ns = SIGHTINGS_POLL_NS,
	.open = listener_open,
	.attach = listener_attach,
	.collect = sightings_collect,
	.close = listener_close,
};
