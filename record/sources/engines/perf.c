/*
 * The perf engine: an event that counts nothing, for the records of forks, execs and exits that
 * come with it. There is one for each CPU and each thread that was attached to, and children
 * inherit them.
 */
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sysinfo.h>
#include <time.h>

#include "format/cleanup.h"
#include "record/sources/engines/sightings.h"
#include "record/sources/perf_ring.h"

#define RING_BYTES (256u << 10)

struct processor {
	int fd; /* the event that has the ring; -1 for a CPU that takes none */
	struct perf_ring ring;
};

struct observer {
	struct sightings sightings; /* first, for sightings_collect() */
	struct processor *cpus;
	int cpu_count;
	int *fds; /* of the other events */
	size_t fd_count, fd_capacity;
	uint64_t read_format, counted_lost;
};

union record {
	struct perf_event_header header;
	struct {
		struct perf_event_header header;
		int32_t pid, parent_pid, tid, parent_tid;
	} task;
	struct {
		struct perf_event_header header;
		int32_t pid, tid;
		char comm[COMM_BYTES];
	} named; /* a mapping's record starts alike */
};

/* tid is -1 for the whole system. */
static int open_event(const struct observer *o, pid_t tid, int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.read_format = o->read_format,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.inherit = tid > 0,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.task = 1,
		.comm = 1,
		.comm_exec = 1,
		.mmap = 1,
		/* Nobody waits on it, so it is woken as seldom as can be. */
		.watermark = 1,
		.wakeup_watermark = RING_BYTES,
	};
	return perf_open(&attr, tid, cpu);
}

static int follow_on(struct observer *o, pid_t tid, int cpu, struct kerf_err *err)
{
	struct recorder *r = o->sightings.recorder;
	struct processor *processor = &o->cpus[cpu];
	AUTO_CLOSE int fd = open_event(o, tid, cpu);
	if (fd < 0 && errno == ENODEV) /* offline */
		return 0;
	if (fd < 0 || (processor->fd >= 0 && fd >= r->spare_fds_from))
		return perf_refuse(r, fd < 0 ? errno : EMFILE, tid < 0 ? 0 : 2, err);
	if (processor->fd < 0) {
		processor->fd = TAKE_FD(fd);
		return perf_ring_map(&processor->ring, r, processor->fd, RING_BYTES, err);
	}

	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, processor->fd) < 0)
		return kerf_fail(err, errno, "cannot share a perf ring: %m");
	if (!ARRAY_RESERVE(o->fds, o->fd_capacity, o->fd_count + 1))
		return kerf_no_memory(err);
	o->fds[o->fd_count++] = TAKE_FD(fd);
	return 0;
}

static int observer_attach(void *engine, pid_t pid, pid_t tid, struct kerf_err *err)
{
	struct observer *o = engine;
	for (int cpu = 0; cpu < o->cpu_count; cpu++) {
		int result = follow_on(o, tid, cpu, err);
		if (result < 0)
			return pid > 0 ? kerf_fail(err, -result, "cannot follow process %d: %s",
						   pid, err->message)
				       : result;
	}
	return 0;
}

/* False for a record that tells of no change. */
static bool understand(const union record *record, struct sighting *ret)
{
	ret->pid = record->named.pid;
	ret->tid = record->named.tid;
	switch (record->header.type) {
	case PERF_RECORD_FORK:
		ret->kind = record->task.pid == record->task.tid ? SAW_FORK : SAW_THREAD;
		ret->pid = record->task.parent_pid;
		ret->tid = record->task.parent_tid;
		ret->child = record->task.tid;
		return ret->child > 0;
	case PERF_RECORD_EXIT:
		ret->kind = SAW_EXIT;
		ret->tid = record->task.tid;
		break;
	case PERF_RECORD_MMAP:
		ret->kind = SAW_MAPPING;
		break;
	case PERF_RECORD_COMM:
		ret->kind = SAW_EXEC;
		memcpy(ret->comm, record->named.comm, strnlen(record->named.comm, COMM_BYTES - 1));
		return record->header.misc & PERF_RECORD_MISC_COMM_EXEC && ret->pid > 0;
	default:
		return false;
	}
	return ret->pid > 0; /* else it is outside the recorder's PID namespace */
}

/* The kernel's own record of a loss comes only with the next event, which may be far off. */
static int count_lost(struct observer *o, int64_t from_ns, struct kerf_err *err)
{
	struct recorder *r = o->sightings.recorder;
	uint64_t lost = 0;
	if (!o->read_format)
		return life_lose(r, KERF_UNKNOWN, from_ns, err);
	for (size_t i = 0; i < o->fd_count + (size_t)o->cpu_count; i++)
		lost += perf_read_lost(i < o->fd_count ? o->fds[i] : o->cpus[i - o->fd_count].fd);
	int64_t count = (int64_t)(lost - TAKE(o->counted_lost, lost));
	return count ? life_lose(r, count, from_ns, err) : 0;
}

static int gather(void *context, struct kerf_err *err)
{
	struct observer *o = context;
	int64_t full_ns = INT64_MAX;
	union record record;
	for (int cpu = 0; cpu < o->cpu_count; cpu++) {
		struct perf_ring *ring = &o->cpus[cpu].ring;
		struct when when = { 0, cpu };
		bool may_have_lost = ring->page && perf_ring_is_full(ring);
		for (; ring->page && perf_ring_peek(ring, &record, sizeof(record));
		     perf_ring_skip(ring, &record.header)) {
			uint64_t stamp_ns;
			perf_ring_peek_end(ring, &record.header, &stamp_ns, sizeof(stamp_ns));
			when.time_ns = recorder_time_of(o->sightings.recorder, stamp_ns);
			struct sighting sighting = { .when = when };
			may_have_lost |= record.header.type == PERF_RECORD_LOST;
			if (understand(&record, &sighting))
				TRY(sightings_add(&o->sightings, &sighting, err));
		}
		full_ns = may_have_lost ? MIN(full_ns, when.time_ns) : full_ns;
	}
	return full_ns == INT64_MAX ? 0 : count_lost(o, full_ns, err);
}

static void observer_close(void *engine)
{
	struct observer *o = engine;
	for (size_t i = 0; i < o->fd_count; i++)
		close(o->fds[i]);
	for (int cpu = 0; cpu < o->cpu_count; cpu++) {
		perf_ring_unmap(&o->cpus[cpu].ring);
		cleanup_close(&o->cpus[cpu].fd);
	}
	sightings_free(&o->sightings);
	free(o->fds);
	free(o->cpus);
	free(o);
}

static int start(struct observer *o, struct recorder *r, struct kerf_err *err)
{
	int count = get_nprocs_conf();
	if (!(o->cpus = calloc((size_t)count, sizeof(*o->cpus))))
		return kerf_no_memory(err);
	for (; o->cpu_count < count; o->cpu_count++)
		o->cpus[o->cpu_count].fd = -1;

	o->read_format = perf_lost_format();
	for (size_t i = 0; i < r->scope.pids.count; i++) {
		AUTO_CLOSE int fd = open_event(o, r->scope.pids.list[i], 0);
		if (fd < 0 && errno != ESRCH)
			return perf_refuse(r, errno, 2, err);
	}
	if (r->scope.whole_system || r->launcher.pid)
		return observer_attach(o, 0, r->scope.whole_system ? -1 : r->launcher.pid, err);
	return 0;
}

static int observer_open(struct recorder *r, void **ret, struct kerf_err *err)
{
	struct observer *o = *ret = calloc(1, sizeof(*o));
	if (!o)
		return kerf_no_memory(err);
	o->sightings = (struct sightings){
		.recorder = r, .gather = gather, .context = o, .sees_mappings = true
	};
	int result = start(o, r, err);
	if (result == 0 && scope_filters(&r->scope))
		result = recorder_lack(r, "programs that end within 20 ms of entering the scope",
				       "the perf engine must ask /proc whose they are", err);
	if (result < 0)
		observer_close(o);
	return result;
}

const struct engine_ops perf_engine = {
	.name = "perf",
	.gives = "forks, execs and exits without a stop, so debuggers work inside",
	.lacks = "the status and usage of all processes but the command, and short ones' argv",
	.poll_ns = SIGHTINGS_POLL_NS,
	.open = observer_open,
	.attach = observer_attach,
	.collect = sightings_collect,
	.close = observer_close,
};
