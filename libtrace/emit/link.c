#include "libtrace/emit/link.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "format/cleanup.h"

struct kerf_link kerf_link;

/* Returns a connected socket, or -1 and errno. */
static int call(bool wait, pid_t *ret_peer)
{
	int type = SOCK_SEQPACKET | SOCK_CLOEXEC | (wait ? 0 : SOCK_NONBLOCK);
	AUTO_CLOSE int fd = socket(AF_UNIX, type, 0);
	struct ucred peer;
	socklen_t len = sizeof(peer);
	if (fd < 0 ||
	    TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&kerf_link.address,
				       kerf_link.address_len)) < 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) < 0)
		return -1;

	/* Anyone can take the name of a recorder that has gone. A child PID namespace sees 0. */
	if (kerf_link.recorder && peer.pid && peer.pid != kerf_link.recorder) {
		errno = ECONNREFUSED;
		return -1;
	}
	*ret_peer = peer.pid;
	return TAKE_FD(fd);
}

static pid_t find_tracer(void)
{
	static const char label[] = "\nTracerPid:";
	char status[512];
	AUTO_CLOSE int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
	ssize_t len = fd < 0 ? -1 : read(fd, status, sizeof(status) - 1);
	if (len < 0)
		return 0;
	status[len] = '\0';
	const char *line = strstr(status, label);
	return line ? (pid_t)strtol(line + strlen(label), NULL, 10) : 0;
}

/* tracer is 0, or a thread that whoever answers must have. */
static bool greet(const char *name, pid_t tracer)
{
	struct kerf_link *link = &kerf_link;
	struct request request = { .version = PROTOCOL_VERSION, .kind = REQUEST_WELCOME };
	pid_t peer;
	link->address_len = abstract_address(name, &link->address);
	AUTO_CLOSE int fd = call(true, &peer), lobby_fd = -1;
	if (fd < 0 || (tracer && !has_thread(peer, tracer)))
		return false;

	int64_t before_ns = monotonic_ns();
	if (kerf_message_send(fd, &request, sizeof(request), -1) < 0 ||
	    kerf_message_receive(fd, &link->terms, sizeof(link->terms), &lobby_fd) !=
		    sizeof(link->terms))
		return false;
	int64_t after_ns = monotonic_ns();
	if (link->terms.now_ns < before_ns || link->terms.now_ns > after_ns)
		link->clock_offset_ns = link->terms.now_ns - after_ns;

	link->recorder = peer;
	link->lobby = mmap(NULL, LOBBY_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, lobby_fd, 0);
	if (link->lobby != MAP_FAILED)
		return true;

	/* A request for a ring that comes without one tells the recorder that events will be lost.
	 */
	close(TAKE_FD(fd));
	request.kind = REQUEST_RING;
	request.ticket = link->terms.ticket;
	if ((fd = call(true, &peer)) >= 0)
		kerf_message_send(fd, &request, sizeof(request), -1);
	link->is_refused = true;
	return false;
}

bool kerf_link_open(void)
{
	const char *name = secure_getenv(PROTOCOL_VARIABLE);
	if (name && greet(name, 0))
		return true;
	if (kerf_link.is_refused)
		return false;

	char by_tracer[32];
	pid_t tracer = getauxval(AT_SECURE) ? 0 : find_tracer();
	snprintf(by_tracer, sizeof(by_tracer), PROTOCOL_TRACER_NAME, tracer);
	return tracer && greet(by_tracer, tracer);
}

struct ring_header *kerf_link_new_ring(void)
{
	struct request request = {
		.version = PROTOCOL_VERSION,
		.kind = REQUEST_RING,
		.ticket = kerf_link.terms.ticket,
		.pid = getpid(),
	};
	size_t bytes = RING_HEADER_BYTES + (size_t)kerf_link.terms.ring_bytes;
	pid_t peer;
	AUTO_CLOSE int fd = call(kerf_link.terms.wait, &peer);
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
	pid_t peer;
	AUTO_CLOSE int fd = call(false, &peer);
	return fd >= 0 || errno == EAGAIN;
}

uint64_t kerf_link_clock_time(void)
{
	return (uint64_t)(monotonic_ns() + kerf_link.clock_offset_ns);
}
