/*
 * A lane: a ring, and what its one writer knows about it.
 *
 * A thread has a lane for each depth of signal handlers that emit, so none is ever entered twice.
 * A thread that ends leaves its lanes to later ones. The kernel wipes a lane in a forked child,
 * where it then fails every test on the fast path, however the child was made.
 */
#pragma once

#include "libtrace/emit/link.h"

#define LANE_DEPTHS 4

struct lane {
	uint64_t position;
	uint64_t limit; /* up to here, writing needs no look at the ring */
	uint64_t mask;
	uint32_t epoch; /* of the link that its ring was made under */
	char *records;
	struct ring_header *ring; /* NULL once wiped */
	const volatile uint32_t *cpu;

	int32_t tid, announced_tid, dropped_tid;
	uint64_t dropped, announced_dropped;
	uint64_t woken_at_tail;
	bool gave_up;
	atomic_bool taken;
	struct lane *next;
	uint8_t defined[MAX_SITES]; /* the ring has had this site's description */
};

struct lane_thread {
	struct lane *lanes[LANE_DEPTHS];
	unsigned depth;
	int64_t retry_ns; /* no lane could be had; do not try before this */
};

extern __attribute__((visibility("hidden"),
		      tls_model("initial-exec"))) _Thread_local struct lane_thread kerf_thread;

/* These two count the event as lost, and give NULL, where they fail. */
struct lane *kerf_lane_get(unsigned depth);
/* Room for a record, which lane_begin() and lane_commit() then enclose. */
uint64_t *kerf_lane_reserve(struct lane *lane, size_t bytes);
void kerf_lane_drop(struct lane *lane);

/* False once another recorder has attached. */
static inline bool lane_is_current(const struct lane *lane)
{
	return lane->epoch == atomic_load_explicit(&kerf_control.epoch, memory_order_relaxed);
}

static inline uint64_t *lane_place(const struct lane *lane)
{
	return (uint64_t *)(lane->records + (lane->position & lane->mask));
}

static inline uint32_t lane_cpu(const struct lane *lane)
{
	uint32_t cpu = *lane->cpu;
	return cpu < CPU_UNKNOWN ? cpu : CPU_UNKNOWN;
}

static inline void lane_begin(struct lane *lane)
{
	atomic_store_explicit(&lane->ring->head, lane->position | RING_BUSY, memory_order_release);
	atomic_signal_fence(memory_order_seq_cst);
}

static inline void lane_commit(struct lane *lane, size_t bytes)
{
	lane->position += bytes;
	atomic_store_explicit(&lane->ring->head, lane->position, memory_order_release);
}
