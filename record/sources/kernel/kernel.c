/* The source of -e: from the kernel's rings to the writer. */
#include "record/sources/kernel/kernel.h"

#include <stdio.h>

#include "format/cleanup.h"

/* The kernel stamps an event a moment before it can be read. */
#define LAG_NS NS_PER_MS
/* An engine that stops a new thread tells of it only after its first events. */
#define STOPPING_LAG_NS (20 * NS_PER_MS)
#define POLL_NS (10 * NS_PER_MS)
#define RETRY_NS NS_PER_MS
#define LAST_WAIT_NS NS_PER_S
/* Then the rest of the recorder has its turn. */
#define TURN_EVENTS 32768

/* The start of every record. */
struct common_fields {
	uint16_t id;
	uint8_t flags, preempt_count;
	int32_t tid;
};

/* Of a thread that the recorder cannot see, neither the id nor the name is kept. */
static void translate_tids(struct kernel *k, const struct hit *hit)
{
	const struct kerf_type *type = hit->tap->type;
	for (uint64_t rest = hit->tap->pid_fields; rest; rest &= rest - 1) {
		int field = __builtin_ctzll(rest);
		struct kerf_value *value = &hit->values[field];
		if (value->kind == KERF_ABSENT ||
		    (value->i = threads_own_tid(&k->threads, (int32_t)value->i)) >= 0)
			continue;
		char comm[64];
		const char *name = type->fields[field].name;
		snprintf(comm, sizeof(comm), "%.*scomm", (int)strlen(name) - 3, name);
		*value = VALUE_ABSENT;
		if ((field = type_field(type, comm)) >= 0)
			hit->values[field] = VALUE_ABSENT;
	}
}

int kernel_write(struct kernel *k, const struct hit *hit, struct kerf_err *err)
{
	if (UNLIKELY(hit->tap->pid_fields))
		translate_tids(k, hit);
	return kerf_writer_add(k->recorder->writer, hit->tap->type, hit->time_ns, &hit->origin,
			       hit->values, err);
}

static int on_event(void *context, struct tep_record *record, struct kerf_err *err)
{
	struct kernel *k = context;
	struct common_fields common;
	if (UNLIKELY(record->size < (int)sizeof(common)))
		return 0;
	memcpy(&common, record->data, sizeof(common));
	struct hit hit = { .tap = k->taps[common.id],
			   .record = record,
			   .flags = common.flags,
			   .time_ns = recorder_time_of(k->recorder, record->ts),
			   .thread = threads_find(&k->threads, common.tid),
			   .values = k->values };
	if (UNLIKELY(!hit.tap))
		return 0;
	hit.origin = hit.thread
			     ? (struct kerf_origin){ hit.thread->pid, hit.thread->tid, record->cpu }
			     : (struct kerf_origin){ KERF_UNKNOWN,
						     threads_own_tid(&k->threads, common.tid),
						     record->cpu };
	layout_read(&hit.tap->layout, record, &k->scratch, hit.values);
	int is_kept = hit.tap->take ? hit.tap->take(k, &hit, err) : 1;
	return is_kept > 0 ? kernel_write(k, &hit, err) : is_kept;
}

static int on_lost(void *context, const struct merged_ring *ring, int64_t count, uint64_t from,
		   uint64_t until, struct kerf_err *err)
{
	struct kernel *k = context;
	struct recorder *r = k->recorder;
	int64_t from_ns = MAX(recorder_time_of(r, from), 0);
	k->losses++;
	TRY(recorder_warn(
		r, "kernel_rings",
		"the kernel has dropped events; a larger --buffer, or a --filter, may keep them",
		err));
	return writer_add_loss(
		r->writer, ring->instance == k->instance ? KERNEL_SOURCE : DISKS_SOURCE, count,
		from_ns, MAX(recorder_time_of(r, until), from_ns),
		&(struct kerf_origin){ KERF_UNKNOWN, KERF_UNKNOWN, ring->next.cpu }, err);
}

static int64_t reached_ns(const struct kernel *k)
{
	int64_t time_ns = MAX(recorder_time_of(k->recorder, k->merge.reached), 0);
	return k->calls.exec.tap ? MIN(time_ns, k->calls.exec.time_ns) : time_ns;
}

static int count_missed_calls(struct kernel *k, struct kerf_err *err)
{
	struct recorder *r = k->recorder;
	if (!call_rings_missed(k->calls.rings))
		return 0;
	k->losses++;
	TRY(recorder_warn(
		r, "missed_calls",
		"this kernel preempts BPF programs, and has skipped some system calls meanwhile; with --engine ptrace, tracefs takes them",
		err));
	return writer_add_loss(r->writer, KERNEL_SOURCE, KERF_UNKNOWN, reached_ns(k),
			       recorder_now(r), NULL, err);
}

/* 1 if there is more before that time. */
static int take_turn(struct kernel *k, int64_t until_ns, struct kerf_err *err)
{
	struct recorder *r = k->recorder;
	arena_reset(&k->scratch);
	TRY(threads_review(&k->threads, reached_ns(k), err));
	TRY(count_missed_calls(k, err));
	int has_more = merge_read(&k->merge, (uint64_t)(until_ns - recorder_time_of(r, 0)),
				  TURN_EVENTS, err);
	TRY(has_more);
	TRY(calls_release_exec(k, err));
	r->kernel_floor_ns = reached_ns(k);
	return has_more;
}

static int kernel_drain(void *source, int64_t now_ns, struct settled *settled, struct kerf_err *err)
{
	struct kernel *k = source;
	struct recorder *r = k->recorder;
	int64_t pause_ns = RETRY_NS;

	/* While the output is slow, the kernel's rings are the better place to wait. */
	if (!writer_is_behind(r->writer) || !writer_output_is_full(r->writer)) {
		int has_more =
			take_turn(k, now_ns - (r->engine->stops ? STOPPING_LAG_NS : LAG_NS), err);
		TRY(has_more);
		pause_ns = has_more ? 0 : POLL_NS;
	}
	settled->floor_ns = MIN(settled->floor_ns, r->kernel_floor_ns);
	settled->again_ns = MIN(settled->again_ns, now_ns + pause_ns);
	return 0;
}

static int switch_instances(struct kernel *k, bool is_on, struct kerf_err *err)
{
	const char *state = is_on ? "1" : "0";
	if (k->instance)
		TRY(instance_write(k->instance, "tracing_on", state, err));
	call_rings_switch(k->calls.rings, is_on);
	return k->disks_instance ? instance_write(k->disks_instance, "tracing_on", state, err) : 0;
}

static int kernel_start(void *source, struct kerf_err *err)
{
	struct kernel *k = source;
	k->recorder->kernel_floor_ns = 0;
	k->threads.instance = threads_are_all(&k->threads) ? NULL : k->instance;
	if (k->threads.instance)
		TRY(instance_write(k->instance, "options/event-fork", "1", err));
	k->threads.call_rings = k->calls.rings;
	k->threads.lists_functions = k->tracer;
	TRY(threads_start(&k->threads, err));
	TRY(tracers_start(k, err));
	if (k->instance)
		TRY(instance_join(k->instance, &k->merge, err));
	if (k->disks_instance)
		TRY(instance_join(k->disks_instance, &k->merge, err));
	TRY(call_rings_join(k->calls.rings, &k->merge, err));
	return switch_instances(k, true, err);
}

/* One that has been preempted in the middle of an event holds all rings back. */
static bool waits_for_writer(const struct kernel *k, int64_t end_ns)
{
	return recorder_time_of(k->recorder, k->merge.reached) < end_ns &&
	       recorder_now(k->recorder) < end_ns + LAST_WAIT_NS &&
	       usleep(RETRY_NS / NS_PER_US) == 0;
}

static int kernel_finish(void *source, struct kerf_err *err)
{
	struct kernel *k = source;
	struct recorder *r = k->recorder;
	TRY(switch_instances(k, false, err));
	int64_t end_ns = recorder_now(r);
	TRY(engine_catch_up(r, err));
	for (int has_more = 1; has_more || waits_for_writer(k, end_ns);)
		TRY(has_more = take_turn(k, end_ns, err));
	if (recorder_time_of(r, k->merge.reached) < end_ns)
		TRY(writer_add_loss(r->writer, KERNEL_SOURCE, KERF_UNKNOWN, reached_ns(k), end_ns,
				    NULL, err));
	TRY(probes_count_misses(k, err));
	return merge_finish(&k->merge, err);
}

static int kernel_forked(void *source, const struct task *creator, const struct task *task,
			 struct kerf_err *err)
{
	return threads_add(&((struct kernel *)source)->threads, creator, task, err);
}

static int kernel_changed(void *source, struct member *member, enum member_change change,
			  struct kerf_err *err)
{
	struct kernel *k = source;
	for (const struct task *task = member->tasks; task && change == MEMBER_PRESENT;
	     task = task->next)
		TRY(threads_add(&k->threads, NULL, task, err));
	return calls_changed(k, member, change, err);
}

static void kernel_close(void *source)
{
	struct kernel *k = source;
	call_rings_close(k->calls.rings);
	instance_close(k->instance);
	instance_close(k->disks_instance);
	threads_close(&k->threads);
	merge_free(&k->merge);
	tracefs_list_free(k->available);
	slots_free(&k->calls.by_number);
	buffer_free(&k->calls.exec_bytes);
	slots_free(&k->devices);
	slots_free(&k->printk_formats);
	tep_free(k->printer);
	slots_free(&k->probed);
	arena_free(&k->arena);
	arena_free(&k->scratch);
	free(k->taps);
	free(k);
}

static int kernel_open(struct recorder *r, void **ret, struct kerf_err *err)
{
	if (!r->options->wishes)
		return 0;
	if (r->engine->is_blind)
		return kerf_fail(err, ENOTSUP, "-e needs an engine, to know whose an event is");
	struct kernel *k = *ret = calloc(1, sizeof(*k));
	if (!k || !(k->taps = calloc(KERNEL_MAX_TAPS, sizeof(struct tap *))))
		return kerf_no_memory(err);
	k->recorder = r;
	k->merge = (struct merge){ .event = on_event, .lost = on_lost, .context = k };
	TRY(wishes_grant(k, err));
	return calls_prepare(k, err);
}

const struct source_ops kernel_source = {
	.open = kernel_open,
	.start = kernel_start,
	.forked = kernel_forked,
	.changed = kernel_changed,
	.drain = kernel_drain,
	.finish = kernel_finish,
	.close = kernel_close,
};
