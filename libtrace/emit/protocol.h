/*
 * What an emitter and the recorder share. doc/architecture.md tells the story.
 *
 * Both run on one machine, but their word sizes may differ, so every field has a fixed size.
 */
#pragma once

#include <errno.h>
#include <linux/futex.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define PROTOCOL_VERSION 1
/* Holds the name of the recorder's abstract socket. */
#define PROTOCOL_VARIABLE "KERF_RECORDER"
/* A random number, and the recorder's uid: anyone can take the name once that has gone. */
#define PROTOCOL_OWN_NAME "kerf-%016" PRIx64 "-%x"
/*
 * A recorder also answers at the first of these names that is free, for programs that lack the
 * variable. Anyone can take such a name, so they trust only root and their own user.
 */
#define PROTOCOL_PUBLIC_NAME "kerf-public-%c"
#define PROTOCOL_PUBLIC_LETTERS "0123456789abcdef"
#define PROTOCOL_NAME_BYTES 32

/*
 * What a recorder finds in a running program's memory, to turn its events on: it writes its name,
 * raises the epoch, and sets kerf_active. An ELF note holds the block's distance from its own
 * 32-bit description.
 */
#define CONTROL_NOTE_NAME "kerf"
#define CONTROL_NOTE_TYPE 1

struct control {
	uint64_t own_address;	 /* 0 until the library has started */
	uint64_t active_address; /* of kerf_active */
	uint32_t version;
	_Atomic uint32_t epoch;
	char name[PROTOCOL_NAME_BYTES];
};

/* Each connection carries one request. */
struct request {
	uint32_t version;
	enum {
		REQUEST_WELCOME,
		REQUEST_RING
	} kind;		 /* the second comes with a sealed memfd */
	uint64_t ticket; /* from the welcome */
	int32_t pid;	 /* as the emitter sees it */
	uint32_t spare;
};

/* The answer to the first kind, with the lobby's memfd. */
struct welcome {
	uint64_t ticket, ring_bytes;
	int64_t now_ns; /* the recorder's CLOCK_MONOTONIC */
	uint32_t wait, use_counter;
	char name[PROTOCOL_NAME_BYTES]; /* for all further requests */
};

/* One page that all emitters share. */
#define LOBBY_BYTES 4096

struct lobby {
	_Atomic uint32_t bell; /* a futex: raised to wake the recorder */
	_Atomic uint32_t closed;
	_Atomic uint64_t missed;    /* events of threads that could get no ring */
	_Atomic uint32_t snapshots; /* raised by kerf_snapshot() */
};

/* A ring is this header, and then ring_bytes of records. Positions only grow. */
#define RING_HEADER_BYTES 4096
#define RING_BUSY 1 /* in head: a record is being written, and may already have its time */

struct ring_header {
	_Atomic uint64_t head;
	_Atomic uint64_t dropped;
	_Atomic int32_t dropped_tid; /* of the drops since the last RECORD_LOSS; -1 for several */
	alignas(128) _Atomic uint64_t tail;
	_Atomic uint32_t waiting; /* a futex: 1 while the emitter waits for room */
	_Atomic uint32_t refused;
};

/*
 * A record is 64-bit words, and never wraps. The first has a site or a kind, the length in words
 * and the CPU. An event goes on with its time and then a word for each number. A string is a word
 * with its length, and then its bytes.
 */
#define MAX_SITES (1u << 18)
#define MAX_STRING_BYTES 4096
#define MAX_FORMAT_BYTES 1024
#define MAX_FILE_BYTES 200
#define STRING_CUT (UINT64_C(1) << 32)
#define STRING_NULL (UINT64_C(1) << 33)
#define CPU_UNKNOWN 0xffff

enum {
	RECORD_PADDING = MAX_SITES, /* up to the ring's end */
	RECORD_THREAD,		    /* tid: whose events follow */
	RECORD_LOSS,		    /* time, the total dropped, tid */
	RECORD_SITE,		    /* id, kind, line, file, format */
};

static inline uint64_t record_head(uint32_t what, size_t bytes, uint32_t cpu)
{
	return what | (uint64_t)(bytes / 8) << 32 | (uint64_t)cpu << 48;
}

static inline size_t string_bytes(size_t len)
{
	return 8 + (len + 7) / 8 * 8;
}

#if defined(__x86_64__) || defined(__i386__)
#define COUNTER_CLOCK_SOURCE "tsc"
static inline uint64_t counter_read(void)
{
	return __builtin_ia32_rdtsc();
}
#elif defined(__aarch64__)
#define COUNTER_CLOCK_SOURCE "arch_sys_counter"
static inline uint64_t counter_read(void)
{
	uint64_t ticks;
	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}
#endif

static inline int64_t monotonic_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Returns 0, or -1 and errno. A timeout of 0 means none. */
static inline long futex_wait(_Atomic uint32_t *word, uint32_t value, long timeout_ms)
{
	long timeout[] = { timeout_ms / 1000, timeout_ms % 1000 * 1000000 };
	return syscall(SYS_futex, word, FUTEX_WAIT, value, timeout_ms ? timeout : NULL);
}

static inline void futex_wake(_Atomic uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, 1);
}

static inline bool has_thread(pid_t pid, pid_t tid)
{
	return syscall(SYS_tgkill, pid, tid, 0) == 0 || errno == EPERM;
}

static inline socklen_t abstract_address(const char *name, struct sockaddr_un *ret)
{
	size_t len = strnlen(name, PROTOCOL_NAME_BYTES - 1);
	*ret = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(ret->sun_path + 1, name, len);
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + len);
}

/* One message with at most one descriptor; fd is -1 for none. Both return as send() does. */
ssize_t kerf_message_send(int socket, const void *message, size_t len, int fd);
ssize_t kerf_message_receive(int socket, void *message, size_t len, int flags, int *ret_fd);

/* Memory whose size can never change. Returns its descriptor, or -1 and errno. */
int kerf_sealed_memory(const char *name, size_t bytes);
