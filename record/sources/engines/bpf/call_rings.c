#include "record/sources/kernel/call_rings.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "format/cleanup.h"
#include "record/sources/engines/bpf/calls.h"
#include "record/sources/engines/bpf/programs.h"

#define RECORD_AT offsetof(struct calls_slot, id)
/* Slots are given back in so many parts, so that a full ring has few gaps, and long whole
 * stretches. */
#define PARTS 8

#define CALL(name)                             \
	{                                      \
		"sys_enter_" #name, SYS_##name \
	}

EMBED_OBJECT(calls);

/* Tracefs does not tell a call's number. None of these has a path, which only tracefs can wait for.
 */
static const struct {
	const char *event;
	int number;
} common_calls[] = {
	CALL(read),
	CALL(write),
	CALL(pread64),
	CALL(pwrite64),
	CALL(readv),
	CALL(writev),
	CALL(preadv),
	CALL(pwritev),
	CALL(close),
	CALL(lseek),
	CALL(ioctl),
	CALL(fcntl),
	CALL(getdents64),
	CALL(fsync),
	CALL(fdatasync),
	CALL(splice),
	CALL(recvfrom),
	CALL(sendto),
	CALL(recvmsg),
	CALL(sendmsg),
	CALL(recvmmsg),
	CALL(sendmmsg),
	CALL(accept4),
	CALL(connect),
	CALL(socket),
	CALL(getsockopt),
	CALL(setsockopt),
	CALL(poll),
	CALL(ppoll),
	CALL(select),
	CALL(pselect6),
	CALL(epoll_wait),
	CALL(epoll_pwait),
	CALL(epoll_ctl),
	CALL(io_submit),
	CALL(io_getevents),
	CALL(io_uring_enter),
	CALL(futex),
	CALL(sched_yield),
	CALL(nanosleep),
	CALL(clock_nanosleep),
	CALL(clock_gettime),
	CALL(mmap),
	CALL(munmap),
	CALL(mprotect),
	CALL(madvise),
	CALL(brk),
	CALL(rt_sigprocmask),
	CALL(rt_sigaction),
	CALL(getpid),
	CALL(getppid),
	CALL(gettid),
	CALL(getrusage),
	CALL(getrandom),
	{ "sys_enter_newfstat", SYS_fstat },
};

enum {
	SETTINGS,
	LISTED,
	LANES,
	SLOTS,
	MAPS
};

static const char *const map_names[MAPS] = { "settings", "listed", "lanes", "slots" };

struct call_ring {
	struct merged_ring merged;
	struct calls_lane *lane;
	struct calls_slot *slots;
	uint64_t mask, tail, told_dropped;
};

struct call_rings {
	struct bpf_object *object;
	struct bpf_link *links[3];
	struct {
		void *at;
		size_t bytes;
	} maps[MAPS];
	struct calls_settings *settings;
	uint64_t missed;
	size_t count;
	struct call_ring rings[];
};

static uint64_t untold_drops(const struct call_ring *ring)
{
	return __atomic_load_n(&ring->lane->dropped, __ATOMIC_ACQUIRE) - ring->told_dropped;
}

static int tell_drops(struct call_ring *ring, struct merge *m, uint64_t count, uint64_t until,
		      struct kerf_err *err)
{
	uint64_t from = ring->merged.whole_until;
	ring->told_dropped += count;
	return count ? m->lost(m->context, &ring->merged, (int64_t)count, from, MAX(from, until),
			       err)
		     : 0;
}

static int await_slot(struct call_ring *ring, struct merge *m, struct kerf_err *err)
{
	uint64_t drops = untold_drops(ring);
	__atomic_store_n(&ring->lane->tail, ring->tail, __ATOMIC_RELEASE);
	if (__atomic_load_n(&ring->lane->head, __ATOMIC_RELAXED) == ring->tail)
		return tell_drops(ring, m, drops, ring->lane->dropped_stamp, err);
	/* A writer that has been preempted holds back the slots behind its own. */
	m->until = MIN(m->until, ring->merged.whole_until);
	return 0;
}

static int step(struct merged_ring *merged, struct merge *m, struct kerf_err *err)
{
	struct call_ring *ring = (struct call_ring *)merged;
	ring->tail += TAKE_PTR(merged->next.data) != NULL;
	struct calls_slot *slot = &ring->slots[ring->tail & ring->mask];
	if (__atomic_load_n(&slot->mark, __ATOMIC_ACQUIRE) != (uint32_t)(ring->tail + 1))
		return await_slot(ring, m, err);
	if (!(ring->tail & ring->mask / PARTS))
		__atomic_store_n(&ring->lane->tail, ring->tail, __ATOMIC_RELEASE);
	merged->next.ts = slot->stamp;
	merged->next.data = (char *)slot + RECORD_AT;
	uint32_t drops = slot->dropped - (uint32_t)ring->told_dropped;
	return LIKELY(!drops)
		       ? 0
		       : tell_drops(ring, m, MIN(drops, untold_drops(ring)), slot->stamp, err);
}

static int finish(struct merged_ring *merged, struct merge *m, struct kerf_err *err)
{
	struct call_ring *ring = (struct call_ring *)merged;
	return tell_drops(ring, m, untold_drops(ring), ring->lane->dropped_stamp, err);
}

static bool load(struct call_rings *c, uint32_t slots)
{
	c->object =
		bpf_object__open_mem(calls_object, (size_t)(calls_object_end - calls_object), NULL);
	if (!c->object)
		return false;
	struct bpf_map *maps[MAPS];
	for (size_t i = 0; i < MAPS; i++)
		maps[i] = bpf_object__find_map_by_name(c->object, map_names[i]);
	bpf_map__set_max_entries(maps[LANES], (uint32_t)c->count);
	bpf_map__set_max_entries(maps[SLOTS], (uint32_t)c->count * slots);
	if (bpf_object__load(c->object) < 0)
		return false;
	malloc_trim(0);

	for (size_t i = 0; i < MAPS; i++) {
		size_t bytes = (size_t)bpf_map__max_entries(maps[i]) * bpf_map__value_size(maps[i]);
		if ((c->maps[i].at = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
					  bpf_map__fd(maps[i]), 0)) == MAP_FAILED)
			return false;
		c->maps[i].bytes = bytes;
	}
	struct bpf_program *program = NULL;
	for (size_t i = 0; i < COUNT_OF(c->links); i++)
		if (!(c->links[i] = bpf_program__attach(
			      program = bpf_object__next_program(c->object, program))))
			return false;
	return true;
}

int call_rings_open(const struct instance *instance, const struct tep_event *exit, bool takes_all,
		    struct call_rings **ret, struct kerf_err *err)
{
	int cpus = libbpf_num_possible_cpus();
	uint32_t slots = 1u << (63 - __builtin_clzll((uint64_t)instance->ring_bytes / 64));
	if (cpus < 0 || (uint64_t)cpus * slots > UINT32_MAX)
		return kerf_fail(err, ENOTSUP, "there are too many CPUs for rings of that size");
	struct call_rings *c = calloc(1, sizeof(*c) + (size_t)cpus * sizeof(*c->rings));
	if (!c)
		return kerf_no_memory(err);
	c->count = (size_t)cpus;
	if (!load(c, slots)) {
		error_describe(err, errno, "the kernel refuses the program (%m)");
		call_rings_close(c);
		return -ENOTSUP;
	}

	c->settings = c->maps[SETTINGS].at;
	*c->settings = (struct calls_settings){ .takes_all = takes_all,
						.slots = slots,
						.exit_id = (uint16_t)exit->id };
	for (size_t cpu = 0; cpu < c->count; cpu++)
		c->rings[cpu] = (struct call_ring){
			.merged = { .step = step,
				    .finish = finish,
				    .instance = instance,
				    .next = { .cpu = (int)cpu,
					      .size = sizeof(struct calls_slot) - RECORD_AT } },
			.lane = (struct calls_lane *)c->maps[LANES].at + cpu,
			.slots = (struct calls_slot *)c->maps[SLOTS].at + cpu * slots,
			.mask = slots - 1,
		};
	*ret = c;
	return 0;
}

void call_rings_close(struct call_rings *c)
{
	if (!c)
		return;
	for (size_t i = 0; i < COUNT_OF(c->links); i++)
		bpf_link__destroy(c->links[i]);
	for (size_t i = 0; i < MAPS && c->maps[i].bytes; i++)
		munmap(c->maps[i].at, c->maps[i].bytes);
	bpf_object__close(c->object);
	free(c);
}

/* A slot has nothing but the arguments, each in a word of its own. */
static bool fits_a_slot(const struct tep_event *event)
{
	int offset = offsetof(struct calls_slot, words) - RECORD_AT;
	for (const struct tep_format_field *f = event->format.fields; f; f = f->next)
		if (strncmp(f->name, "__", 2) != 0 &&
		    (f->size != 8 || f->offset != TAKE(offset, offset + 8)))
			return false;
	return true;
}

bool call_rings_adopt(struct call_rings *c, const struct tep_event *event)
{
	for (size_t i = 0; c && i < COUNT_OF(common_calls); i++)
		if (!strcmp(event->name, common_calls[i].event) && fits_a_slot(event)) {
			c->settings->entry_ids[common_calls[i].number] = (uint16_t)event->id;
			return true;
		}
	return c && event->id == c->settings->exit_id;
}

void call_rings_list(struct call_rings *c, pid_t host_tid)
{
	if (c && host_tid > 0 && host_tid / 64 < CALLS_LIST_WORDS)
		__atomic_fetch_or((uint64_t *)c->maps[LISTED].at + host_tid / 64,
				  UINT64_C(1) << host_tid % 64, __ATOMIC_SEQ_CST);
}

void call_rings_switch(struct call_rings *c, bool is_on)
{
	if (c)
		__atomic_store_n(&c->settings->is_on, is_on, __ATOMIC_SEQ_CST);
}

int call_rings_join(struct call_rings *c, struct merge *merge, struct kerf_err *err)
{
	for (size_t i = 0; c && i < c->count; i++)
		TRY(merge_add(merge, &c->rings[i].merged, err));
	return 0;
}

uint64_t call_rings_missed(struct call_rings *c)
{
	uint64_t missed = c ? programs_missed(c->object) : 0;
	return c ? missed - TAKE(c->missed, missed) : 0;
}
