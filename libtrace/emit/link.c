#include "libtrace/emit/link.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "format/cleanup.h"

/* A recorder that the program was not started by may be stopped, and must not hold it up. */
#define PUBLIC_PATIENCE_MS 250
#define INVITED_PATIENCE_MS 2000

#define OVERFLOW_UID 65534

struct kerf_link kerf_link;
__attribute__((used)) struct control kerf_control;

#define STRING_OF_(x) #x
#define STRING_OF(x) STRING_OF_(x)
__asm__(".pushsection .note.kerf, \"a\", %note\n"
	".balign 4\n"
	".long 2f - 1f, 4, " STRING_OF(CONTROL_NOTE_TYPE) "\n"
							  "1: .asciz \"" CONTROL_NOTE_NAME "\"\n"
							  "2: .balign 4\n"
							  ".long kerf_control - .\n"
							  ".popsection");

static int new_socket(bool wait)
{
	return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | (wait ? 0 : SOCK_NONBLOCK), 0);
}

static bool dial(int fd, const struct sockaddr_un *address, socklen_t address_len,
		 struct ucred *ret)
{
	socklen_t len = sizeof(*ret);
	return fd >= 0 &&
	       TEMP_FAILURE_RETRY(connect(fd, (const struct sockaddr *)address, address_len)) ==
		       0 &&
	       getsockopt(fd, SOL_SOCKET, SO_PEERCRED, ret, &len) == 0;
}

/* Returns a socket that is connected to the recorder, or -1 and errno. */
static int call(bool wait)
{
	AUTO_CLOSE int fd = new_socket(wait);
	struct ucred peer;
	if (!dial(fd, &kerf_link.address, kerf_link.address_len, &peer))
		return -1;

	/* Anyone can take the name of a recorder that has gone. A child PID namespace sees 0. */
	if (kerf_link.recorder && peer.pid && peer.pid != kerf_link.recorder) {
		errno = ECONNREFUSED;
		return -1;
	}
	return TAKE_FD(fd);
}

/* Threads may still be using an earlier recorder's, so the new one takes its place. */
static bool map_lobby(int fd)
{
	void *lobby = mmap(kerf_link.lobby, LOBBY_BYTES, PROT_READ | PROT_WRITE,
			   MAP_SHARED | (kerf_link.lobby ? MAP_FIXED : 0), fd, 0);
	if (lobby != MAP_FAILED)
		kerf_link.lobby = lobby;
	return lobby != MAP_FAILED;
}

/* Closes fd. patience_ms is -1 for no limit. */
static bool greet(int connected_fd, pid_t peer, int patience_ms)
{
	struct kerf_link *link = &kerf_link;
	struct request request = { .version = PROTOCOL_VERSION, .kind = REQUEST_WELCOME };
	struct welcome terms;
	AUTO_CLOSE int fd = connected_fd, lobby_fd = -1;
	int64_t before_ns = monotonic_ns();
	if (kerf_message_send(fd, &request, sizeof(request), -1) < 0)
		return false;

	/* After this, an answer is either here or fails to be sent, which tells the recorder. */
	if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, patience_ms)) <= 0)
		shutdown(fd, SHUT_RD);
	if (kerf_message_receive(fd, &terms, sizeof(terms), 0, &lobby_fd) != sizeof(terms))
		return false;
	int64_t after_ns = monotonic_ns();
	bool is_one_clock = terms.now_ns >= before_ns && terms.now_ns <= after_ns;

	terms.name[sizeof(terms.name) - 1] = '\0';
	link->terms = terms;
	link->clock_offset_ns = is_one_clock ? 0 : terms.now_ns - after_ns;
	link->address_len = abstract_address(terms.name, &link->address);
	link->recorder = peer;
	memcpy(kerf_control.name, terms.name, sizeof(terms.name));
	if (map_lobby(lobby_fd))
		return true;

	/* A request for a ring without one tells the recorder that events will be lost. */
	close(TAKE_FD(fd));
	request.kind = REQUEST_RING;
	request.ticket = terms.ticket;
	if ((fd = call(true)) >= 0)
		kerf_message_send(fd, &request, sizeof(request), -1);
	link->is_refused = true;
	return false;
}

/* A user namespace shows every user that it does not map as this one. */
static bool is_unmapped(uid_t uid)
{
	char map[64] = "";
	AUTO_CLOSE int fd =
		uid == OVERFLOW_UID ? open("/proc/self/uid_map", O_RDONLY | O_CLOEXEC) : -1;
	return fd >= 0 && read(fd, map, sizeof(map) - 1) >= 0 && !strstr(map, "4294967295");
}

static bool is_trusted(uid_t uid)
{
	return uid == 0 || (uid == geteuid() && !is_unmapped(uid));
}

static bool greet_by_name(const char *name, int patience_ms)
{
	struct sockaddr_un address;
	struct ucred peer;
	socklen_t len = abstract_address(name, &address);
	AUTO_CLOSE int fd = new_socket(patience_ms < 0);
	const char *owner = strrchr(name, '-');
	return owner && dial(fd, &address, len, &peer) &&
	       (peer.uid == strtoul(owner + 1, NULL, 16) || is_trusted(peer.uid) ||
		is_unmapped(peer.uid)) &&
	       greet(TAKE_FD(fd), peer.pid, patience_ms);
}

static bool greet_in_public(void)
{
	AUTO_CLOSE int fd = -1;
	for (const char *letter = PROTOCOL_PUBLIC_LETTERS; *letter && !kerf_link.is_refused;
	     letter++) {
		char name[PROTOCOL_NAME_BYTES];
		struct sockaddr_un address;
		struct ucred peer;
		snprintf(name, sizeof(name), PROTOCOL_PUBLIC_NAME, *letter);
		socklen_t len = abstract_address(name, &address);
		if (fd < 0)
			fd = new_socket(false);
		if (!dial(fd, &address, len, &peer))
			continue;
		if (!is_trusted(peer.uid))
			close(TAKE_FD(fd));
		else if (greet(TAKE_FD(fd), peer.pid, PUBLIC_PATIENCE_MS))
			return true;
	}
	return false;
}

bool kerf_link_open(void)
{
	const char *name = secure_getenv(PROTOCOL_VARIABLE);
	return (name && greet_by_name(name, -1)) || (!getauxval(AT_SECURE) && greet_in_public());
}

bool kerf_link_accept(void)
{
	char name[PROTOCOL_NAME_BYTES] = "";
	memcpy(name, kerf_control.name, sizeof(name) - 1);
	return greet_by_name(name, INVITED_PATIENCE_MS);
}

struct ring_header *kerf_link_new_ring(size_t record_bytes)
{
	struct request request = {
		.version = PROTOCOL_VERSION,
		.kind = REQUEST_RING,
		.ticket = kerf_link.terms.ticket,
		.pid = getpid(),
	};
	size_t bytes = RING_HEADER_BYTES + record_bytes;
	AUTO_CLOSE int fd = call(kerf_link.terms.wait);
	AUTO_CLOSE int memory = fd < 0 ? -1 : kerf_sealed_memory("kerf-ring", bytes);
	if (memory < 0)
		return NULL;

	void *ring = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
	if (ring == MAP_FAILED)
		return NULL;
	if (madvise(ring, bytes, MADV_DONTFORK) < 0 ||
	    kerf_message_send(fd, &request, sizeof(request), memory) < 0) {
		munmap(ring, bytes);
		return NULL;
	}
	return ring;
}

void kerf_link_wake(void)
{
	atomic_fetch_add(&kerf_link.lobby->bell, 1);
	futex_wake(&kerf_link.lobby->bell);
}

bool kerf_link_is_up(void)
{
	AUTO_CLOSE int fd = call(false);
	return fd >= 0 || errno == EAGAIN;
}

uint64_t kerf_link_clock_time(void)
{
	return (uint64_t)(monotonic_ns() + kerf_link.clock_offset_ns);
}
