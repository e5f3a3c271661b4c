#include "record/sources/app/door.h"

#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "format/cleanup.h"
#include "libtrace/thread.h"
#include "record/census.h"
#include "record/sources/app/discard.h"
#include "record/sources/app/sites.h"

#define CALLERS_A_TURN 4096
#define MAX_ANCESTORS 1024
/* The emitters can write to the futex, and so could hide a wake-up. */
#define BELL_PATIENCE_MS 2000

static void *relay_bell(void *context)
{
	struct door *door = context;
	for (uint32_t heard = 0; !atomic_load(&door->closing);) {
		futex_wait(&door->lobby->bell, heard, BELL_PATIENCE_MS);
		uint32_t now = atomic_load(&door->lobby->bell);
		if (TAKE(heard, now) != now)
			eventfd_write(door->bell.fd, 1);
	}
	return NULL;
}

static int on_bell(void *context, struct kerf_err *err UNUSED)
{
	struct door *door = context;
	eventfd_t rings;
	eventfd_read(door->bell.fd, &rings);
	door->recorder->settle_ns = 0;
	return 0;
}

static int open_lobby(struct door *door, struct kerf_err *err)
{
	door->lobby_fd = kerf_sealed_memory("kerf-lobby", LOBBY_BYTES);
	void *page = door->lobby_fd < 0 ? MAP_FAILED
					: mmap(NULL, LOBBY_BYTES, PROT_READ | PROT_WRITE,
					       MAP_SHARED, door->lobby_fd, 0);
	if (page == MAP_FAILED)
		return kerf_fail(err, errno, "cannot share memory: %m");
	door->lobby = page;
	door->bell = (struct watch){ eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), on_bell, door };
	return loop_add(door->recorder->loop, &door->bell, err);
}

/* 1 or 0. Where the engine may not have seen the process, a recorded ancestor vouches for it. */
static int is_recorded(struct recorder *r, pid_t pid, struct kerf_err *err)
{
	struct process_stat stat = { .parent = pid };
	TRY(census_consider(r, pid, recorder_now(r), err));
	for (int i = 0; i < MAX_ANCESTORS && stat.parent > 0; i++) {
		if (workload_member(&r->workload, (pid_t)stat.parent))
			return true;
		if (r->engine->stops || !procfs_read_stat(&r->procfs, (pid_t)stat.parent, 0, &stat))
			break;
	}
	return false;
}

int door_lose(struct door *door, pid_t pid, int64_t from_ns, const char *why, struct kerf_err *err)
{
	struct recorder *r = door->recorder;
	struct kerf_origin origin = { pid, KERF_UNKNOWN, KERF_UNKNOWN };
	struct kerf_err text;
	int64_t now_ns = recorder_now(r);
	if (pid == KERF_UNKNOWN)
		error_describe(&text, EINVAL, "KERF() events are lost: %s", why);
	else
		error_describe(&text, EINVAL, "KERF() events of process %d are lost: %s", pid, why);
	TRY(recorder_warn(r, why, text.message, err));
	return writer_add_loss(r->writer, APP_SOURCE, KERF_UNKNOWN, MIN(from_ns, now_ns), now_ns,
			       &origin, err);
}

static int welcome(struct door *door, int fd, pid_t pid, struct kerf_err *err)
{
	if (!door->has_bell_thread) {
		int code = thread_start(&door->bell_thread, relay_bell, door);
		if (code)
			return kerf_fail(err, code, "cannot start a thread: %m");
		door->has_bell_thread = true;
	}
	door->terms.now_ns = monotonic_ns();
	if (kerf_message_send(fd, &door->terms, sizeof(door->terms), door->lobby_fd) >= 0)
		return door->handler.greeted(door->handler.context, pid, err);
	/* It may also have been killed while it waited. */
	return door_lose(door, pid, door->recorder->floor_ns,
			 "it did not wait for the recorder's answer", err);
}

static struct ucred peer_of(int fd)
{
	struct ucred peer = { .uid = (uid_t)-1 };
	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	return peer;
}

/* Closes a connection, or what came through it. The recorder's own user could stop it anyway. */
static void put_away(int *fd, int connection)
{
	if (*fd >= 0 && peer_of(connection).uid != geteuid())
		discard_fd(fd);
	cleanup_close(fd);
}

static void hang_up(int *connection)
{
	put_away(connection, *connection);
}

static int serve_request(struct door *door, int fd, const struct request *request, bool understood,
			 int memory, struct kerf_err *err)
{
	pid_t pid = peer_of(fd).pid;
	if (pid <= 0)
		return 0;

	/* The fork and the exec that led to this request come before it. */
	TRY(engine_catch_up(door->recorder, err));

	/* Only a recorded process is told the ticket, so it vouches for one that has since ended.
	 */
	if (understood && request->kind == REQUEST_RING && request->ticket == door->terms.ticket)
		return door->handler.ring(door->handler.context, pid, request->pid, memory, err);
	int recorded = is_recorded(door->recorder, pid, err);
	if (recorded <= 0 || (understood && request->kind == REQUEST_RING))
		return MIN(recorded, 0);
	return understood && request->kind == REQUEST_WELCOME
		       ? welcome(door, fd, pid, err)
		       : door_lose(door, pid, INT64_MAX, "its libkerf does not match this recorder",
				   err);
}

/* 1 if the caller has not spoken yet. */
static int serve_caller(struct door *door, int fd, struct kerf_err *err)
{
	struct request request = { 0 };
	int memory;
	ssize_t got = kerf_message_receive(fd, &request, sizeof(request), MSG_PEEK, &memory);
	if (got < 0)
		return errno == EAGAIN;

	/* A message that brings descriptors stays where it is, and goes with the connection. */
	struct msghdr bare = { .msg_iov = &(struct iovec){ &(char){ 0 }, 1 }, .msg_iovlen = 1 };
	if (recvmsg(fd, &bare, MSG_PEEK) >= 0 && !(bare.msg_flags & MSG_CTRUNC))
		(void)recvmsg(fd, &bare, 0);
	bool understood = got == sizeof(request) && request.version == PROTOCOL_VERSION;
	int r = got ? serve_request(door, fd, &request, understood, memory, err) : 0;
	put_away(&memory, fd);
	return r;
}

static void forget_caller(struct door *door, size_t place)
{
	epoll_ctl(door->knocks.fd, EPOLL_CTL_DEL, door->callers[place], NULL);
	hang_up(&door->callers[place]);
	door->caller_count--;
	memmove(door->callers + place, door->callers + place + 1,
		(door->caller_count - place) * sizeof(int));
}

static int watch_fd(const struct door *door, int fd)
{
	return epoll_ctl(door->knocks.fd, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ .events = EPOLLIN });
}

static int accept_callers(struct door *door, int listener, struct kerf_err *err)
{
	for (int turn = 0; listener >= 0 && turn < CALLERS_A_TURN; turn++) {
		AUTO(hang_up) int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
		int silent = fd < 0 ? 0 : serve_caller(door, fd, err);
		if (fd < 0 || silent < 0)
			return silent;
		if (!silent || watch_fd(door, fd) < 0)
			continue;
		if (door->caller_count == DOOR_MAX_CALLERS ||
		    (door->caller_count && fd >= door->recorder->spare_fds_from + SPARE_FDS / 2))
			forget_caller(door, 0);
		door->callers[door->caller_count++] = TAKE_FD(fd);
	}
	return 0;
}

int door_serve(struct door *door, struct kerf_err *err)
{
	if (epoll_wait(door->knocks.fd, &(struct epoll_event){ 0 }, 1, 0) == 0)
		return 0;
	for (size_t i = 0; i < door->caller_count;) {
		int silent = serve_caller(door, door->callers[i], err);
		if (silent < 0)
			return silent;
		if (silent)
			i++;
		else
			forget_caller(door, i);
	}
	for (size_t i = 0; i < door->porch_count * PORCH_SOCKETS; i++)
		TRY(accept_callers(door, door->porches[i / PORCH_SOCKETS].fds[i % PORCH_SOCKETS],
				   err));
	return 0;
}

static int on_knock(void *context, struct kerf_err *err)
{
	return door_serve(context, err);
}

static int add_porch(struct door *door, pid_t pid, ino_t network, struct kerf_err *err)
{
	if (!ARRAY_RESERVE(door->porches, door->porch_capacity, door->porch_count + 1))
		return kerf_no_memory(err);
	struct porch *porch = &door->porches[door->porch_count];
	*porch = (struct porch){ .network = network, .witness = pid };
	int r = porch_open(porch, door->recorder, pid, err);
	for (size_t i = 0; i < PORCH_SOCKETS && r == 0; i++)
		if (porch->fds[i] >= 0 && watch_fd(door, porch->fds[i]) < 0)
			r = kerf_fail(err, errno, "cannot set up the event loop: %m");
	if (r < 0)
		porch_close(porch);
	door->porch_count += r == 0;
	return r;
}

bool door_is_in(const struct door *door, ino_t network)
{
	for (size_t i = 0; i < door->porch_count; i++)
		if (door->porches[i].network == network)
			return true;
	return false;
}

bool door_extend(struct door *door, pid_t pid, ino_t network)
{
	return !network || door_is_in(door, network) || add_porch(door, pid, network, NULL) == 0;
}

static bool find_witness(struct recorder *r, struct porch *porch)
{
	if (workload_member(&r->workload, porch->witness) &&
	    procfs_namespace(&r->procfs, porch->witness, "net") == porch->network)
		return true;
	for (const struct member *member = r->workload.members; member; member = member->hh.next)
		if (procfs_namespace(&r->procfs, porch->witness = member->pid, "net") ==
		    porch->network)
			return true;
	return false;
}

void door_withdraw(struct door *door)
{
	/* A ring that was sent just before its process ended must be taken first. */
	for (size_t i = door->porch_count; i-- > 1;)
		if (!find_witness(door->recorder, &door->porches[i]) &&
		    epoll_wait(door->knocks.fd, &(struct epoll_event){ 0 }, 1, 0) == 0) {
			porch_close(&door->porches[i]);
			door->porches[i] = door->porches[--door->porch_count];
		}
}

bool door_finds_rival(struct door *door, pid_t pid, ino_t network, const char *name)
{
	return porch_is_taken(door->recorder, network && network != door->network ? pid : 0, name);
}

int door_open(struct door *door, struct recorder *r, const struct door_handler *handler,
	      bool use_counter, struct kerf_err *err)
{
	*door = (struct door){
		.recorder = r,
		.handler = *handler,
		.terms = { .ring_bytes = (uint64_t)r->options->ring_bytes,
			   .wait = r->options->wait_when_full,
			   .use_counter = use_counter },
		.network = procfs_namespace(&r->procfs, getpid(), "net"),
		.knocks = { epoll_create1(EPOLL_CLOEXEC), on_knock, door },
		.lobby_fd = -1,
		.bell.fd = -1,
	};
	TRY(loop_add(r->loop, &door->knocks, err));
	if (getentropy(&door->terms.ticket, sizeof(door->terms.ticket)) < 0)
		return kerf_fail(err, errno, "cannot get random bytes: %m");
	TRY(open_lobby(door, err));
	snprintf(door->terms.name, sizeof(door->terms.name), "%s", r->socket_name);
	TRY(add_porch(door, 0, door->network, err));
	return door->porches[0].fds[PORCH_PUBLIC] >= 0
		       ? 0
		       : recorder_lack(r, "KERF() events of programs that lack $" PROTOCOL_VARIABLE,
				       "16 other recorders are running", err);
}

void door_close(struct door *door)
{
	if (door->lobby) {
		atomic_store(&door->closing, true);
		atomic_store(&door->lobby->closed, 1);
		atomic_fetch_add(&door->lobby->bell, 1);
		futex_wake(&door->lobby->bell);
		if (door->has_bell_thread)
			pthread_join(door->bell_thread, NULL);
		munmap(door->lobby, LOBBY_BYTES);
	}
	while (door->caller_count)
		forget_caller(door, door->caller_count - 1);

	while (door->porch_count)
		porch_close(&door->porches[--door->porch_count]);
	free(door->porches);

	const int fds[] = { door->knocks.fd, door->lobby_fd, door->bell.fd };
	for (size_t i = 0; i < COUNT_OF(fds); i++)
		cleanup_close(&fds[i]);
}
