/* Opening a perf event, and reading the records in its ring. */
#pragma once

#include <linux/perf_event.h>

#include "record/recorder.h"

/* Gives a descriptor that closes on exec, or -1 and errno. */
int perf_open(struct perf_event_attr *attr, pid_t pid, int cpu);
/* Why that failed with this errno, and the level of kernel.perf_event_paranoid that it needs. */
int perf_refuse(struct recorder *recorder, int code, int needed_level, struct kerf_err *err);

/* The read_format with which perf_read_lost() works; 0 before Linux 6.0. */
uint64_t perf_lost_format(void);
/* How many records an event has had no room for. */
uint64_t perf_read_lost(int fd);

/* Starts as { 0 }. */
struct perf_ring {
	struct perf_event_mmap_page *page;
	size_t bytes; /* of records */
};

/* Of up to so many bytes, a power of two, and less where locked memory is short. */
int perf_ring_map(struct perf_ring *ring, struct recorder *recorder, int fd, size_t bytes,
		  struct kerf_err *err);
void perf_ring_unmap(struct perf_ring *ring);

/* Whether the kernel may have had no room for a record. */
bool perf_ring_is_full(const struct perf_ring *ring);
/* Copies the start of the oldest record, and clears the rest of *ret. False if there is none. */
bool perf_ring_peek(const struct perf_ring *ring, void *ret, size_t bytes);
/* That record, whole: in the ring, or in spare where it wraps. NULL when memory ran out. */
const void *perf_ring_view(const struct perf_ring *ring, const struct perf_event_header *header,
			   struct buffer *spare);
/* Copies that record's last bytes. */
void perf_ring_peek_end(const struct perf_ring *ring, const struct perf_event_header *header,
			void *ret, size_t bytes);
void perf_ring_skip(struct perf_ring *ring, const struct perf_event_header *header);
