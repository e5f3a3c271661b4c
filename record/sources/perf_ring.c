#include "record/sources/perf_ring.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A mapping's record, with a path of the greatest length. */
#define LARGEST_RECORD_BYTES (4096 + 256)
#define FORMAT_LOST (1u << 4)

int perf_open(struct perf_event_attr *attr, pid_t pid, int cpu)
{
	attr->size = sizeof(*attr);
	return (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int perf_refuse(struct recorder *r, int code, int needed_level, struct kerf_err *err)
{
	int level = (int)procfs_setting(&r->procfs, "perf_event_paranoid", INT32_MIN);
	if (code == EACCES && level > needed_level)
		return kerf_fail(err, code,
				 "kernel.perf_event_paranoid is %d" ENGINE_REMEDY
				 "that to be %d or less, or CAP_PERFMON",
				 level, needed_level);
	if (code == EACCES || code == EPERM)
		return kerf_fail(err, code, "perf_event_open: %m" ENGINE_REMEDY "%s",
				 code == EACCES ? "to be the process's user, or CAP_PERFMON"
						: "a seccomp filter that allows that call");
	return kerf_fail(err, code, "perf_event_open: %m%s",
			 code == ENOSYS	  ? ENGINE_REMEDY "a kernel with CONFIG_PERF_EVENTS"
			 : code == EMFILE ? ENGINE_REMEDY "a higher ulimit -n"
					  : "");
}

/* An unknown format is refused before a thread that does not exist is. */
uint64_t perf_lost_format(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.read_format = FORMAT_LOST,
					.exclude_kernel = 1 };
	return perf_open(&attr, INT32_MAX, 0) < 0 && errno == EINVAL ? 0 : FORMAT_LOST;
}

uint64_t perf_read_lost(int fd)
{
	uint64_t value_and_lost[2];
	return read(fd, value_and_lost, sizeof(value_and_lost)) > 0 ? value_and_lost[1] : 0;
}

int perf_ring_map(struct perf_ring *ring, struct recorder *r, int fd, size_t bytes,
		  struct kerf_err *err)
{
	size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
	for (ring->bytes = MAX(bytes, page_bytes); ring->bytes >= page_bytes; ring->bytes /= 2) {
		void *memory = mmap(NULL, page_bytes + ring->bytes, PROT_READ | PROT_WRITE,
				    MAP_SHARED, fd, 0);
		if (memory == MAP_FAILED)
			continue;
		ring->page = memory;
		return ring->bytes >= bytes
			       ? 0
			       : recorder_warn(
					 r, "small rings",
					 "the kernel's rings are smaller than usual, for a low "
					 "ulimit -l, so events are lost sooner",
					 err);
	}
	return kerf_fail(err, errno,
			 "cannot map a perf ring: %m" ENGINE_REMEDY "a higher ulimit -l");
}

void perf_ring_unmap(struct perf_ring *ring)
{
	if (ring->page)
		munmap(ring->page, (size_t)sysconf(_SC_PAGESIZE) + ring->bytes);
	ring->page = NULL;
}

static void copy(const struct perf_ring *ring, size_t offset, void *ret, size_t bytes)
{
	const char *data = (const char *)ring->page + ring->page->data_offset;
	size_t at = (size_t)(ring->page->data_tail + offset) & (ring->bytes - 1);
	size_t first = MIN(bytes, ring->bytes - at);
	memcpy(ret, data + at, first);
	memcpy((char *)ret + first, data, bytes - first);
}

static uint64_t used_bytes(const struct perf_ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) - ring->page->data_tail;
}

bool perf_ring_is_full(const struct perf_ring *ring)
{
	return ring->bytes - used_bytes(ring) < MIN(LARGEST_RECORD_BYTES, ring->bytes / 4);
}

bool perf_ring_peek(const struct perf_ring *ring, void *ret, size_t bytes)
{
	struct perf_event_header header;
	if (!used_bytes(ring))
		return false;
	copy(ring, 0, &header, sizeof(header));
	memset(ret, 0, bytes);
	copy(ring, 0, ret, MIN(bytes, header.size));
	return true;
}

const void *perf_ring_view(const struct perf_ring *ring, const struct perf_event_header *header,
			   struct buffer *spare)
{
	size_t at = (size_t)ring->page->data_tail & (ring->bytes - 1);
	if (at + header->size <= ring->bytes)
		return (const char *)ring->page + ring->page->data_offset + at;
	char *room = buffer_reserve(spare, header->size);
	if (room)
		copy(ring, 0, room, header->size);
	return room;
}

void perf_ring_peek_end(const struct perf_ring *ring, const struct perf_event_header *header,
			void *ret, size_t bytes)
{
	copy(ring, header->size - bytes, ret, bytes);
}

void perf_ring_skip(struct perf_ring *ring, const struct perf_event_header *header)
{
	__atomic_store_n(&ring->page->data_tail, ring->page->data_tail + header->size,
			 __ATOMIC_RELEASE);
}
