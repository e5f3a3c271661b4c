/* The source of -g: it reads the CPUs' rings in the order of time. */
#include "record/sources/stacks/stacks.h"

#include <sys/sysinfo.h>

#include "format/cleanup.h"

/* The kernel stamps a record a moment before it can be read. */
#define LAG_NS NS_PER_MS
/* A container's files are best looked for while its process lives. */
#define POLL_NS (100 * NS_PER_MS)
#define RETRY_NS NS_PER_MS

/* It starts a sample, but for the id being first there, and ends any other record. */
struct stamp {
	int32_t pid, tid;
	uint64_t time_ns, id;
};

struct sample_head {
	struct perf_event_header header;
	uint64_t id;
	int32_t pid, tid;
	uint64_t time_ns;
};

union record {
	struct perf_event_header header;
	struct sample_head sample;
	struct {
		struct perf_event_header header;
		int32_t pid, parent_pid, tid, parent_tid;
	} task;
	struct {
		struct perf_event_header header;
		uint64_t id, count;
	} lost;
	struct {
		struct perf_event_header header;
		int32_t pid, tid;
		uint64_t start, bytes, offset;
		union {
			struct {
				uint32_t major, minor;
				uint64_t inode;
			};
			struct {
				uint8_t build_id_bytes, reserved[3], build_id[BUILD_ID_BYTES];
			};
		};
		uint32_t protection, flags;
		char path[8];
	} map;
};

static struct stamp stamp_of(const struct perf_ring *ring, const struct sample_head *head)
{
	struct stamp stamp = { head->pid, head->tid, head->time_ns, head->id };
	if (head->header.type != PERF_RECORD_SAMPLE)
		perf_ring_peek_end(ring, &head->header, &stamp, sizeof(stamp));
	return stamp;
}

static void look_ahead(const struct stacks *s, struct stack_ring *ring)
{
	struct sample_head head;
	ring->next_ns =
		ring->ring.page && perf_ring_peek(&ring->ring, &head, sizeof(head))
			? recorder_time_of(s->recorder, stamp_of(&ring->ring, &head).time_ns)
			: INT64_MAX;
}

static int lose(struct stacks *s, int cpu, int64_t count, int64_t from_ns, int64_t until_ns,
		struct kerf_err *err)
{
	return writer_add_loss(s->recorder->writer, STACKS_SOURCE, count, MAX(from_ns, 0),
			       MAX(until_ns, MAX(from_ns, 0)),
			       &(struct kerf_origin){ KERF_UNKNOWN, KERF_UNKNOWN, cpu }, err);
}

/* Mappings and wake-ups may be among what is lost. */
static int lose_records(struct stacks *s, int cpu, int64_t count, int64_t from_ns, int64_t until_ns,
			struct kerf_err *err)
{
	s->told_lost += (uint64_t)MAX(count, 0);
	s->spaces.lost_ns = until_ns;
	sampled_forget(s, KERF_UNKNOWN);
	TRY(recorder_warn(
		s->recorder, "stack_rings",
		"the kernel has dropped samples; a larger --buffer, or fewer of them, may keep them",
		err));
	return lose(s, cpu, count, MAX(from_ns, s->recorder->floor_ns), until_ns, err);
}

static bool takes_all(const struct stacks *s)
{
	const struct scope *scope = &s->recorder->scope;
	return !s->follows_cpus || (scope->whole_system && !scope_filters(scope));
}

/*
 * Below this, the time of a timer's interrupt is noise, and a fifth of a sample's bytes. Rounded
 * up, it is still that of the interrupt, in which the thread does nothing.
 */
#define CLOCK_GRAIN_NS 1024

static int take_sample(struct stacks *s, const struct sample_head *head,
		       const struct trigger *trigger, int cpu, int64_t time_ns,
		       struct kerf_err *err)
{
	const uint64_t *words = (const uint64_t *)(head + 1);
	size_t count = (head->header.size - sizeof(*head)) / sizeof(*words);
	bool has_period = trigger->attr.sample_type & PERF_SAMPLE_PERIOD;
	struct space *space;
	TRY(spaces_find(&s->spaces, head->pid, &space, err));
	if (time_ns < 0 || (!takes_all(s) && time_ns < space->recorded_ns))
		return 0;
	if (space->tried_ns < s->spaces.lost_ns)
		TRY(spaces_read(&s->spaces, space, err));

	s->shot.trigger = trigger;
	s->shot.origin = (struct kerf_origin){ head->pid, head->tid, cpu };
	TRY(shot_take(s, space, words + has_period, count - has_period, err));
	if (trigger->is_clock)
		time_ns |= CLOCK_GRAIN_NS - 1;
	if (!trigger->is_off_cpu)
		return shot_write(s, &s->shot, time_ns,
				  has_period ? *words : trigger->attr.sample_period, err);
	sampled_hold_shot(s);
	return 0;
}

static int take_mapping(struct stacks *s, const union record *record, int64_t time_ns,
			struct kerf_err *err)
{
	struct sighted_file file = { (const char *)record + offsetof(union record, map.path),
				     .offset = record->map.offset, .bytes = record->map.bytes };
	if (record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		file.build_id_bytes = MIN(record->map.build_id_bytes, BUILD_ID_BYTES);
		memcpy(file.build_id, record->map.build_id, file.build_id_bytes);
	} else {
		file.device = (uint64_t)record->map.major << 20 | record->map.minor;
		file.inode = record->map.inode;
	}
	return spaces_map(&s->spaces, record->map.pid, record->map.start, &file, time_ns, err);
}

/* Those about a thread, which may come twice. */
static int take_of_thread(struct stacks *s, const union record *record, const struct stamp *stamp,
			  int cpu, struct kerf_err *err)
{
	const struct slot *slot = slots_find(&s->outlets, hash_word(0, stamp->id));
	const struct outlet *outlet = slot ? slot->item : NULL;
	int64_t time_ns = s->rings[cpu].next_ns;
	int is_taken = outlet && stamp->pid > 0 && stamp->tid > 0
			       ? sampled_admit(s, stamp->tid, outlet->attachment, err)
			       : 0;
	if (is_taken <= 0)
		return is_taken;
	return record->header.type == PERF_RECORD_SAMPLE
		       ? take_sample(s, &record->sample, outlet->trigger, cpu, time_ns, err)
		       : sampled_switch(s, stamp->tid, record->header.misc, time_ns, err);
}

/* A pid is 0 for the idle thread, and outside the recorder's PID namespace. */
static int take(struct stacks *s, const union record *record, int cpu, struct kerf_err *err)
{
	struct stack_ring *ring = &s->rings[cpu];
	struct stamp stamp = stamp_of(&ring->ring, &record->sample);
	int64_t time_ns = ring->next_ns;
	pid_t pid = record->task.pid;
	switch (record->header.type) {
	case PERF_RECORD_SAMPLE:
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return take_of_thread(s, record, &stamp, cpu, err);
	case PERF_RECORD_MMAP2:
		return pid > 0 ? take_mapping(s, record, time_ns, err) : 0;
	case PERF_RECORD_COMM:
		return pid > 0 && record->header.misc & PERF_RECORD_MISC_COMM_EXEC
			       ? spaces_restart(&s->spaces, pid, 0, time_ns, err)
			       : 0;
	case PERF_RECORD_FORK:
		return pid > 0 && pid != record->task.parent_pid
			       ? spaces_restart(&s->spaces, pid, record->task.parent_pid, time_ns,
						err)
			       : 0;
	case PERF_RECORD_EXIT:
		if (record->task.tid > 0)
			sampled_forget(s, record->task.tid);
		return 0;
	case PERF_RECORD_LOST:
		return lose_records(s, cpu, (int64_t)record->lost.count, ring->last_ns, time_ns,
				    err);
	case PERF_RECORD_LOST_SAMPLES:
		return lose(s, cpu, (int64_t)record->lost.id, time_ns, time_ns, err);
	case PERF_RECORD_THROTTLE:
		TRY(recorder_warn(
			s->recorder, "throttled",
			"the kernel has held samples back; take fewer, or raise kernel.perf_event_max_sample_rate",
			err));
		return lose(s, cpu, KERF_UNKNOWN, time_ns, time_ns, err);
	default:
		return 0;
	}
}

static int take_until(struct stacks *s, int64_t until_ns, struct kerf_err *err)
{
	for (int cpu = 0; cpu < s->cpu_count; cpu++)
		look_ahead(s, &s->rings[cpu]);
	for (;;) {
		struct stack_ring *first = s->rings;
		for (struct stack_ring *ring = first + 1; ring < s->rings + s->cpu_count; ring++)
			first = ring->next_ns < first->next_ns ? ring : first;
		if (first->next_ns > until_ns)
			break;
		struct perf_event_header header;
		perf_ring_peek(&first->ring, &header, sizeof(header));
		const union record *record = perf_ring_view(&first->ring, &header, &s->wrapped);
		TRY(record ? take(s, record, (int)(first - s->rings), err) : kerf_no_memory(err));
		perf_ring_skip(&first->ring, &header);
		first->last_ns = first->next_ns;
		look_ahead(s, first);
	}
	s->reached_ns = MAX(until_ns, s->reached_ns);
	return kernel_symbols_tell(&s->kernel_symbols, s->recorder, err);
}

static int stacks_drain(void *source, int64_t now_ns, struct settled *settled, struct kerf_err *err)
{
	struct stacks *s = source;
	struct kerf_writer *writer = s->recorder->writer;
	bool must_wait = writer_is_behind(writer) && writer_output_is_full(writer);
	if (!must_wait) {
		TRY(take_until(s, now_ns - LAG_NS, err));
		TRY(sampled_slice(s, s->reached_ns, false, err));
		spaces_review(&s->spaces, s->reached_ns);
	}
	settled->floor_ns = MIN(settled->floor_ns, s->reached_ns);
	settled->again_ns = MIN(settled->again_ns, now_ns + (must_wait ? RETRY_NS : POLL_NS));
	return 0;
}

/* The kernel tells of a loss only with the next record, and there will be none. */
static int stacks_finish(void *source, struct kerf_err *err)
{
	struct stacks *s = source;
	outlets_switch(s, false);
	int64_t lost = outlets_lost(s), end_ns = recorder_now(s->recorder), from_ns = s->reached_ns;
	bool is_full = false;
	for (int cpu = 0; cpu < s->cpu_count; cpu++)
		is_full |= s->rings[cpu].ring.page && perf_ring_is_full(&s->rings[cpu].ring);
	TRY(take_until(s, end_ns, err));
	if (lost < 0 ? is_full : (uint64_t)lost > s->told_lost)
		TRY(lose_records(s, KERF_UNKNOWN, lost < 0 ? lost : lost - (int64_t)s->told_lost,
				 from_ns, end_ns, err));
	return sampled_slice(s, end_ns, true, err);
}

static int attach(struct stacks *s, const struct task *task, struct kerf_err *err)
{
	int result = outlets_attach(s, task->tid, false, err);
	if (result == 0 || result == -ESRCH)
		return 0;
	if (!s->has_started || result == -ENOMEM)
		return kerf_fail(err, -result, "-g: cannot sample process %d: %s",
				 task->member->pid, err->message);
	return writer_add_loss(s->recorder->writer, STACKS_SOURCE, KERF_UNKNOWN,
			       recorder_now(s->recorder), KERF_MAX_TIME_NS,
			       &(struct kerf_origin){ task->member->pid, task->tid, KERF_UNKNOWN },
			       err);
}

static int stacks_changed(void *source, struct member *member, enum member_change change,
			  struct kerf_err *err)
{
	struct stacks *s = source;
	struct space *space;
	if (change == MEMBER_EXECUTED || change == MEMBER_EXITING || change == MEMBER_ENDED)
		return 0;
	TRY(spaces_find(&s->spaces, member->pid, &space, err));
	space->recorded_ns = change == MEMBER_LEFT ? INT64_MAX : member->last_ns;
	if (change != MEMBER_PRESENT)
		return 0;
	for (const struct task *task = member->tasks; task && !s->follows_cpus; task = task->next)
		TRY(attach(s, task, err));
	s->attached_ns = recorder_now(s->recorder);
	return spaces_read(&s->spaces, space, err);
}

/* One that was started just before its creator was attached to has inherited nothing. */
static int stacks_forked(void *source, const struct task *creator UNUSED, const struct task *task,
			 struct kerf_err *err)
{
	struct stacks *s = source;
	struct space *space;
	if (s->follows_cpus || task->member->of_command || task->since_ns > s->attached_ns + LAG_NS)
		return 0;
	TRY(attach(s, task, err));
	TRY(spaces_find(&s->spaces, task->member->pid, &space, err));
	return spaces_read(&s->spaces, space, err);
}

static int stacks_start(void *source, struct kerf_err *err UNUSED)
{
	struct stacks *s = source;
	s->has_started = true;
	if (s->follows_cpus)
		outlets_switch(s, true);
	return 0;
}

static int prepare(struct stacks *s, struct kerf_err *err)
{
	struct recorder *r = s->recorder;
	int count = get_nprocs_conf();
	if (!(s->rings = ARENA_NEW(&s->arena, struct stack_ring, (size_t)count)))
		return kerf_no_memory(err);
	for (; s->cpu_count < count; s->cpu_count++)
		s->rings[s->cpu_count].watch.fd = -1;
	TRY(triggers_choose(s, err));
	TRY(outlets_map_rings(s, err));
	if (s->has_kernel)
		TRY(kernel_symbols_read(&s->kernel_symbols, r, err));
	if (s->follows_cpus)
		return outlets_attach(s, -1, false, err);
	return r->launcher.pid ? outlets_attach(s, r->launcher.pid, true, err) : 0;
}

static int stacks_open(struct recorder *r, void **ret, struct kerf_err *err)
{
	if (!r->options->profiling.is_on)
		return 0;
	if (r->procfs.is_foreign)
		return kerf_fail(
			err, EINVAL,
			"-g: stacks cannot be sampled in the processes of another PID namespace's --proc");
	struct stacks *s = *ret = malloc(sizeof(*s));
	if (!s)
		return kerf_no_memory(err);
	*s = (struct stacks){ .recorder = r,
			      .follows_cpus =
				      r->scope.whole_system || r->options->counter_model_is_core,
			      .spaces = { .objects.recorder = r, .lost_ns = INT64_MIN },
			      .attached_ns = INT64_MIN };
	int result = prepare(s, err);
	return result < 0 ? kerf_fail(err, -result, "-g: %s", err->message) : 0;
}

static void stacks_close(void *source)
{
	struct stacks *s = source;
	outlets_close(s);
	sampled_forget(s, KERF_UNKNOWN);
	spaces_free(&s->spaces);
	kernel_symbols_free(&s->kernel_symbols);
	shot_free(&s->shot);
	buffer_free(&s->wrapped);
	free(s->triggers);
	arena_free(&s->arena);
	free(s);
}

const struct source_ops stacks_source = {
	.open = stacks_open,
	.start = stacks_start,
	.changed = stacks_changed,
	.forked = stacks_forked,
	.drain = stacks_drain,
	.finish = stacks_finish,
	.close = stacks_close,
};
