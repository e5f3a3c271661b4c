#include "libtrace/emit/lane.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#if __has_include(<sys/rseq.h>)
#include <sys/rseq.h>
#endif

#include "libtrace/emit/kerf.h"

#define RETRY_NS 10000000
#define PATIENCE_MS 100 /* between looks at whether the recorder lives */
#define DROPS_BETWEEN_CALLS 65536

int kerf_active;
_Thread_local struct lane_thread kerf_thread;

static _Atomic(struct lane *) *all_lanes; /* in memory that a fork wipes */
static pthread_key_t ending_key;
static atomic_bool has_ending_key, is_linked;

static void *map_wiped_on_fork(size_t bytes)
{
	void *memory =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return NULL;
	if (madvise(memory, bytes, MADV_WIPEONFORK) == 0)
		return memory;
	munmap(memory, bytes);
	return NULL;
}

static void leave_lanes(void *thread)
{
	struct lane **lanes = ((struct lane_thread *)thread)->lanes;
	for (unsigned depth = 0; depth < LANE_DEPTHS; depth++) {
		struct lane *lane = __atomic_exchange_n(&lanes[depth], NULL, __ATOMIC_SEQ_CST);
		if (lane)
			atomic_store(&lane->taken, false);
	}
}

static void set_active(bool active)
{
	__atomic_store_n(&kerf_active, active, __ATOMIC_RELEASE);
}

/* Without these, each event is counted as missed. */
static void prepare_lanes(void)
{
	if (!has_ending_key)
		has_ending_key = pthread_key_create(&ending_key, leave_lanes) == 0;
	if (has_ending_key && !all_lanes)
		all_lanes = map_wiped_on_fork(sizeof(*all_lanes));
}

/* Early, so that other constructors can emit. */
__attribute__((constructor(101))) static void start(void)
{
	int saved = errno;
	is_linked = kerf_link_open();
	if (is_linked) {
		prepare_lanes();
		set_active(true);
	}
	kerf_control.active_address = (uintptr_t)&kerf_active;
	kerf_control.version = PROTOCOL_VERSION;
	atomic_thread_fence(memory_order_release);
	kerf_control.own_address = (uintptr_t)&kerf_control;
	errno = saved;
}

/* In a library that has linked libkerf.a and is unloaded, leave_lanes() goes before the threads. */
__attribute__((destructor(101))) static void stop(void)
{
	if (atomic_exchange(&has_ending_key, false))
		pthread_key_delete(ending_key);
}

/* Links to a recorder that has attached. One thread does, and the others wait for it. */
static void accept_invitation(void)
{
	static _Atomic pid_t linker; /* a pid, as a forked child must not wait for its parent */
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	while (atomic_exchange(&linker, getpid()) == getpid())
		nanosleep(&(struct timespec){ .tv_nsec = 100000 }, NULL);

	uint32_t epoch = atomic_load(&kerf_control.epoch);
	if (epoch != atomic_load(&kerf_link.epoch)) {
		is_linked = kerf_link_accept();
		if (is_linked)
			prepare_lanes();
		else
			set_active(false);
		atomic_store(&kerf_link.epoch, epoch);
	}
	atomic_store(&linker, 0);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void drop_ring(struct lane *lane)
{
	if (!lane->ring)
		return;
	munmap(lane->ring, RING_HEADER_BYTES + (size_t)lane->mask + 1);
	memset(lane, 0, offsetof(struct lane, taken));
	memset(lane->defined, 0, sizeof(lane->defined));
}

static bool give_ring(struct lane *lane)
{
	size_t bytes = (size_t)kerf_link.terms.ring_bytes;
	drop_ring(lane);
	lane->epoch = atomic_load(&kerf_link.epoch);
	if (!(lane->ring = kerf_link_new_ring(bytes)))
		return false;
	lane->records = (char *)lane->ring + RING_HEADER_BYTES;
	lane->mask = bytes - 1;
	lane->woken_at_tail = UINT64_MAX;
	return true;
}

static struct lane *find_lane(void)
{
	for (struct lane *lane = atomic_load(all_lanes); lane; lane = lane->next)
		if (!atomic_load(&lane->taken) && !atomic_exchange(&lane->taken, true))
			return lane;

	struct lane *lane = map_wiped_on_fork(sizeof(*lane));
	if (!lane)
		return NULL;
	atomic_store(&lane->taken, true);
	lane->next = atomic_load(all_lanes);
	while (!atomic_compare_exchange_weak(all_lanes, &lane->next, lane))
		;
	return lane;
}

static struct lane *take_lane(void)
{
	struct lane *lane = find_lane();
	if (!lane || (lane->ring && lane_is_current(lane)))
		return lane;
	if (monotonic_ns() >= kerf_thread.retry_ns) {
		if (give_ring(lane))
			return lane;
		kerf_thread.retry_ns = monotonic_ns() + RETRY_NS;
	}
	atomic_store(&lane->taken, false);
	return NULL;
}

/* Where the kernel keeps this thread's CPU up to date. The value is negative if it does not. */
static const volatile uint32_t *cpu_word(void)
{
#if __has_include(<sys/rseq.h>)
	return &((struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset))->cpu_id;
#else
	static const uint32_t unknown = UINT32_MAX;
	return &unknown;
#endif
}

/* The recorder that it was linked to has gone. One that has attached since must stay on. */
static void turn_off(void)
{
	__atomic_store_n(&kerf_active, 0, __ATOMIC_SEQ_CST);
	if (atomic_load(&kerf_control.epoch) != atomic_load(&kerf_link.epoch))
		set_active(true);
}

static bool is_closed(void)
{
	bool closed = atomic_load_explicit(&kerf_link.lobby->closed, memory_order_relaxed);
	if (closed)
		turn_off();
	return closed;
}

static bool has_recorder_died(void)
{
	int cancel_state;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	bool has_died = !kerf_link_is_up() && errno == ECONNREFUSED;
	pthread_setcancelstate(cancel_state, NULL);
	return has_died;
}

struct lane *kerf_lane_get(unsigned depth)
{
	struct lane *lane = depth < LANE_DEPTHS ? kerf_thread.lanes[depth] : NULL;
	if (lane && lane->ring && lane_is_current(lane))
		return lane;
	if (lane) {
		kerf_thread.lanes[depth] = NULL;
		atomic_store(&lane->taken, false);
	}

	int cancel_state;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (atomic_load(&kerf_control.epoch) != atomic_load(&kerf_link.epoch))
		accept_invitation();
	lane = is_linked && depth < LANE_DEPTHS && all_lanes && !is_closed() ? take_lane() : NULL;
	pthread_setcancelstate(cancel_state, NULL);
	if (!lane) {
		if (is_linked)
			atomic_fetch_add(&kerf_link.lobby->missed, 1);
		return NULL;
	}
	lane->tid = gettid();
	lane->cpu = cpu_word();
	lane->limit = 0;
	kerf_thread.lanes[depth] = lane;
	if (has_ending_key)
		pthread_setspecific(ending_key, &kerf_thread);
	return lane;
}

void kerf_snapshot(void)
{
	int saved = errno, cancel_state;
	if (!KERF_ACTIVE_())
		return;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (atomic_load(&kerf_control.epoch) != atomic_load(&kerf_link.epoch))
		accept_invitation();
	pthread_setcancelstate(cancel_state, NULL);
	if (is_linked) {
		atomic_fetch_add(&kerf_link.lobby->snapshots, 1);
		kerf_link_wake();
	}
	errno = saved;
}

void kerf_lane_drop(struct lane *lane)
{
	bool first = lane->dropped == lane->announced_dropped;
	lane->dropped_tid = first || lane->dropped_tid == lane->tid ? lane->tid : -1;
	lane->limit = 0;
	atomic_store_explicit(&lane->ring->dropped_tid, lane->dropped_tid, memory_order_release);
	atomic_store_explicit(&lane->ring->dropped, ++lane->dropped, memory_order_release);
	if (atomic_load_explicit(&lane->ring->refused, memory_order_relaxed))
		atomic_fetch_add(&kerf_link.lobby->missed, 1);

	/* A recorder that was killed has turned nothing off. Another network namespace has none. */
	if (lane->dropped % DROPS_BETWEEN_CALLS == 0 && has_recorder_died() &&
	    (!kerf_link.recorder || (kill(kerf_link.recorder, 0) < 0 && errno == ESRCH)))
		turn_off();
}

/* False if the emitter should not wait any longer. */
static bool wait_for_room(struct lane *lane, uint64_t tail)
{
	struct ring_header *ring = lane->ring;
	if (is_closed() || !kerf_link.terms.wait || lane->gave_up || atomic_load(&ring->refused))
		return false;

	/* Should the program have written over head, the recorder would never make room. */
	atomic_store(&ring->head, lane->position);
	atomic_store(&ring->waiting, 1);
	if (atomic_load(&ring->tail) == tail && futex_wait(&ring->waiting, 1, PATIENCE_MS) < 0 &&
	    errno != EAGAIN)
		lane->gave_up = has_recorder_died();
	return true;
}

/* Waits, if it may, until so many bytes are free. Sets how far the fast path may then go. */
static bool make_room(struct lane *lane, uint64_t bytes)
{
	uint64_t size = lane->mask + 1, end = lane->position + bytes;
	for (;;) {
		uint64_t tail = atomic_load_explicit(&lane->ring->tail, memory_order_acquire);
		bool half_full = end - tail > size / 2;
		if (half_full && lane->woken_at_tail != tail) {
			lane->woken_at_tail = tail;
			kerf_link_wake();
		}
		if (end - tail <= size && tail <= lane->position) {
			lane->limit = MIN(tail + (half_full ? size : size / 2),
					  (lane->position | lane->mask) + 1);
			return true;
		}
		if (!wait_for_room(lane, tail))
			return false;
	}
}

/* Leaves so many bytes free in one piece. */
static bool make_place(struct lane *lane, size_t bytes)
{
	uint64_t to_end = lane->mask + 1 - (lane->position & lane->mask);
	if (bytes > lane->mask + 1)
		return false;
	if (bytes > to_end) {
		if (!make_room(lane, to_end))
			return false;
		*lane_place(lane) = record_head(RECORD_PADDING, 0, 0);
		lane_commit(lane, (size_t)to_end);
	}
	return make_room(lane, bytes);
}

static void put_words(struct lane *lane, const uint64_t *words, size_t bytes)
{
	memcpy(lane_place(lane), words, bytes);
	lane_commit(lane, bytes);
}

uint64_t *kerf_lane_reserve(struct lane *lane, size_t bytes)
{
	enum {
		LOSS_BYTES = 32,
		THREAD_BYTES = 16
	};
	if (lane->position + bytes <= lane->limit)
		return lane_place(lane);

	bool lost = lane->dropped != lane->announced_dropped,
	     moved = lane->tid != lane->announced_tid;
	if (!make_place(lane, bytes + (lost ? LOSS_BYTES : 0) + (moved ? THREAD_BYTES : 0))) {
		kerf_lane_drop(lane);
		return NULL;
	}
	if (lost) {
		lane_begin(lane);
		uint64_t words[] = { record_head(RECORD_LOSS, LOSS_BYTES, 0), kerf_link_time(),
				     lane->dropped, (uint64_t)lane->dropped_tid };
		put_words(lane, words, LOSS_BYTES);
		lane->announced_dropped = lane->dropped;
	}
	if (moved) {
		uint64_t words[] = { record_head(RECORD_THREAD, THREAD_BYTES, 0),
				     (uint64_t)lane->tid };
		put_words(lane, words, THREAD_BYTES);
		lane->announced_tid = lane->tid;
	}
	return lane_place(lane);
}
