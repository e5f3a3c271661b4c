/* The perf events that take the samples, and the ring on each CPU that they share. */
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <time.h>

#include "format/cleanup.h"
#include "record/sources/stacks/stacks.h"

/* For frame pointers at a steady rate, and for anything else. */
#define STEADY_RING_BYTES (512 << 10)
#define RING_BYTES (4 << 20)
#define ALL_RINGS_BYTES (256 << 20)

static size_t choose_ring_bytes(const struct stacks *s)
{
	const struct options *o = s->recorder->options;
	struct rlimit locked;
	bool is_steady = !o->profiling.copied_bytes;
	for (size_t i = 0; i < s->trigger_count; i++)
		is_steady &= s->triggers[i].attr.freq;
	if (o->ring_named)
		return (size_t)MAX(o->ring_bytes, o->profiling.copied_bytes ? 128 << 10 : 0);

	/* The first CPUs must not use up what a user may lock. Each has about 512K beside that. */
	uint64_t most = ALL_RINGS_BYTES;
	if (geteuid() != 0 && getrlimit(RLIMIT_MEMLOCK, &locked) == 0)
		most = MIN(most, locked.rlim_cur);
	size_t bytes = is_steady ? STEADY_RING_BYTES : RING_BYTES;
	while (bytes > STEADY_RING_BYTES && bytes > most / (size_t)s->cpu_count)
		bytes /= 2;
	return bytes;
}

static int on_half_full(void *context, struct kerf_err *err UNUSED)
{
	((struct recorder *)context)->settle_ns = 0;
	return 0;
}

/* A ring is the recorder's own event's, since one of the workload's would end with its thread. */
int outlets_map_rings(struct stacks *s, struct kerf_err *err)
{
	struct recorder *r = s->recorder;
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = 1,
					.exclude_kernel = 1,
					.exclude_hv = 1,
					.use_clockid = 1,
					.clockid = CLOCK_MONOTONIC };
	s->read_format = perf_lost_format();

	size_t bytes = choose_ring_bytes(s);
	for (int cpu = 0; cpu < s->cpu_count; cpu++) {
		struct stack_ring *ring = &s->rings[cpu];
		ring->watch = (struct watch){ perf_open(&attr, 0, cpu), on_half_full, r };
		if (ring->watch.fd < 0 && errno == ENODEV) /* offline */
			continue;
		TRY(ring->watch.fd < 0 ? perf_refuse(r, errno, 2, err) : 0);
		TRY(perf_ring_map(&ring->ring, r, ring->watch.fd, bytes, err));
		TRY(loop_add(r->loop, &ring->watch, err));
	}
	return 0;
}

/* The first on a CPU also tells of forks, execs, mappings and exits. */
static int open_event(const struct stacks *s, struct perf_event_attr attr, pid_t tid, int cpu,
		      bool is_first)
{
	attr.read_format = s->read_format;
	attr.task = attr.comm = attr.comm_exec = attr.mmap = attr.mmap2 = attr.build_id = is_first;
	int fd = perf_open(&attr, tid, cpu);
	attr.build_id = 0; /* it takes Linux 5.12 */
	return fd < 0 && errno == EINVAL && is_first ? perf_open(&attr, tid, cpu) : fd;
}

static int add_outlet(struct stacks *s, const struct trigger *trigger, int fd, int cpu,
		      struct kerf_err *err)
{
	AUTO_CLOSE int owned = fd;
	uint64_t id;
	if (fd < 0 || fd >= s->recorder->spare_fds_from)
		return perf_refuse(s->recorder, fd < 0 ? errno : EMFILE, s->follows_cpus ? 0 : 2,
				   err);
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, s->rings[cpu].watch.fd) < 0 ||
	    ioctl(fd, PERF_EVENT_IOC_ID, &id) < 0)
		return kerf_fail(err, errno, "cannot share a perf ring: %m");
	struct outlet *outlet = ARENA_NEW(&s->arena, struct outlet, 1);
	if (!outlet || !slots_add(&s->outlets, hash_word(0, id), outlet))
		return kerf_no_memory(err);
	*outlet = (struct outlet){ TAKE_FD(owned), trigger, s->attachments };
	return 0;
}

int outlets_attach(struct stacks *s, pid_t tid, bool waits_for_exec, struct kerf_err *err)
{
	s->attachments++;
	for (int cpu = 0; cpu < s->cpu_count; cpu++) {
		bool is_first = true;
		for (const struct trigger *t = s->triggers; t < s->triggers + s->trigger_count;
		     t++) {
			struct perf_event_attr attr = t->attr;
			attr.inherit = tid >= 0;
			attr.enable_on_exec = waits_for_exec;
			attr.disabled = waits_for_exec || tid < 0;
			if (t->is_on_cpu[cpu] && s->rings[cpu].ring.page)
				TRY(add_outlet(s, t,
					       open_event(s, attr, tid, cpu, TAKE(is_first, false)),
					       cpu, err));
		}
	}
	return 0;
}

void outlets_switch(const struct stacks *s, bool is_on)
{
	size_t at = 0;
	for (const struct outlet *outlet; (outlet = slots_next(&s->outlets, &at));)
		ioctl(outlet->fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

int64_t outlets_lost(const struct stacks *s)
{
	uint64_t sum = 0;
	size_t at = 0;
	if (!s->read_format)
		return KERF_UNKNOWN;
	for (const struct outlet *outlet; (outlet = slots_next(&s->outlets, &at));)
		sum += perf_read_lost(outlet->fd);
	return (int64_t)sum;
}

void outlets_close(struct stacks *s)
{
	size_t at = 0;
	for (const struct outlet *outlet; (outlet = slots_next(&s->outlets, &at));)
		close(outlet->fd);
	slots_free(&s->outlets);
	for (int cpu = 0; cpu < s->cpu_count; cpu++) {
		perf_ring_unmap(&s->rings[cpu].ring);
		cleanup_close(&s->rings[cpu].watch.fd);
	}
}
