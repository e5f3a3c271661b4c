#include "analyze/collect/listener.h"

#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>

#include "format/cleanup.h"
#include "format/units.h"
#include "libtrace/emit/protocol.h"

/* Those that have not yet said who they are have places of their own, and little time. */
#define MOST_STRANGERS 256
#define HELLO_NS (5 * NS_PER_S)
/* For the blocks that are on their way, of all senders together. */
#define MOST_BUFFERED_BYTES (256u << 20)
#define NOTES_A_MINUTE 60

static int bind_to(struct listener *l, const struct addrinfo *address)
{
	AUTO_CLOSE int fd =
		socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	if (fd < 0 || bind(fd, address->ai_addr, address->ai_addrlen) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		return errno;
	l->fd = TAKE_FD(fd);
	return 0;
}

int listener_open(struct listener *l, const char *address, struct kerf_err *err)
{
	struct addrinfo *choices;
	struct rlimit limit = { 0 };
	int code = 0;
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	if (limit.rlim_cur < 2 * l->most_senders + MOST_STRANGERS + 16)
		return kerf_fail(
			err, EMFILE,
			"%zu connections need more descriptors than ulimit -n allows; lower --connections",
			l->most_senders);
	TRY(wire_resolve(address, "127.0.0.1", &choices, err));
	for (const struct addrinfo *at = choices; at && l->fd < 0; at = at->ai_next)
		code = bind_to(l, at);
	freeaddrinfo(choices);
	if (l->fd < 0)
		return kerf_fail(err, code, "cannot listen at %s: %m", address);
	TRY(depot_open(&l->depot, err));

	struct sockaddr_storage own;
	socklen_t len = sizeof(own);
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
	getsockname(l->fd, (struct sockaddr *)&own, &len);
	getnameinfo((struct sockaddr *)&own, len, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	l->note(strchr(host, ':') ? "listening at [%s]:%s, into %s" : "listening at %s:%s, into %s",
		host, port, l->depot.path);
	return 0;
}

void listener_close(struct listener *l)
{
	while (l->count)
		caller_close(&l->callers[--l->count]);
	free(l->callers);
	cleanup_close(&l->fd);
}

/* It keeps its place until the turn is over. Whoever calls again and again must not fill a log. */
static void drop(struct listener *l, struct caller *c, const char *why)
{
	if (monotonic_ns() >= l->hushed_until_ns) {
		l->hushed_until_ns = monotonic_ns() + 60 * NS_PER_S;
		l->recent_notes = 0;
	}
	if (why && ++l->recent_notes <= NOTES_A_MINUTE)
		l->note("%s: %s%s%s%s%s", c->peer, why, c->file_bytes && c->is_greeted ? "; " : "",
			c->file_bytes && c->is_greeted ? c->path : "",
			c->file_bytes && c->is_greeted ? " is unfinished, until it calls again"
						       : "",
			l->recent_notes == NOTES_A_MINUTE ? "; no more of this is told for a minute"
							  : "");
	caller_close(c);
	*c = (struct caller){ .fd = -1, .file = -1 };
}

static int greet(struct listener *l, struct caller *c, struct kerf_err *err)
{
	size_t senders = 0;
	for (struct caller *other = l->callers; other < l->callers + l->count; other++) {
		if (other->is_greeted && other->hello.recording == c->hello.recording)
			drop(l, other, NULL);
		senders += other->is_greeted;
	}
	if (senders < l->most_senders)
		return caller_accept(c, &l->depot, err);
	wire_send_answer(c->fd, (struct wire_answer){ WIRE_BUSY, 0 });
	return kerf_fail(err, EBUSY, "there are %zu senders already, which is --connections",
			 senders);
}

static int serve(struct listener *l, struct caller *c, size_t buffered_bytes, struct kerf_err *err)
{
	TRY(caller_read(c, err));
	if (!c->is_greeted) {
		int has_hello = caller_take_hello(c, err);
		return has_hello > 0 ? greet(l, c, err) : has_hello;
	}
	TRY(caller_store(c, &l->depot, err));
	if (buffered_bytes > MOST_BUFFERED_BYTES && c->input.len >= buffered_bytes / l->count)
		return kerf_fail(err, ENOMEM, "too many large blocks are on their way");
	return 0;
}

static int admit(struct listener *l, struct kerf_err *err)
{
	for (size_t turn = 0; turn < MOST_STRANGERS / 2; turn++) {
		struct sockaddr_storage peer;
		socklen_t len = sizeof(peer);
		if (!ARRAY_RESERVE(l->callers, l->capacity, l->count + 1))
			return kerf_no_memory(err);
		int fd = accept4(l->fd, (struct sockaddr *)&peer, &len, SOCK_CLOEXEC);
		if (fd < 0)
			break;
		size_t strangers = 1;
		for (struct caller *c = l->callers + l->count; c-- > l->callers;)
			if (c->fd >= 0 && !c->is_greeted && ++strangers > MOST_STRANGERS)
				drop(l, c, "it has said nothing, and others are waiting");
		struct caller *c = &l->callers[l->count++];
		*c = (struct caller){ .fd = fd, .file = -1, .heard_ns = monotonic_ns() };
		getnameinfo((struct sockaddr *)&peer, len, c->peer, sizeof(c->peer), NULL, 0,
			    NI_NUMERICHOST);
	}
	return 0;
}

static int serve_all(struct listener *l, const struct pollfd *fds, struct kerf_err *err)
{
	size_t buffered_bytes = 0;
	for (size_t i = 0; i < l->count; i++)
		buffered_bytes += l->callers[i].input.len;
	for (size_t i = 0; i < l->count; i++) {
		struct caller *c = &l->callers[i];
		struct kerf_err why;
		if (c->fd < 0)
			continue;
		int64_t patience_ns = c->is_greeted ? l->idle_ns : MIN(HELLO_NS, l->idle_ns);
		int r = fds[i].revents ? serve(l, c, buffered_bytes, &why) : 0;
		if (r == 0 && monotonic_ns() - c->heard_ns > patience_ns &&
		    !(fds[i].revents && c->is_greeted))
			r = kerf_fail(&why, ETIMEDOUT, "it has said nothing for %s",
				      units_show(patience_ns, "ns").text);
		TRY(r == 0 && c->is_finished ? l->finished(c, err) : 0);
		l->whole += r == 0 && c->is_finished;
		if (r < 0 || c->is_finished)
			drop(l, c, r < 0 ? why.message : NULL);
	}
	return 0;
}

int listener_run(struct listener *l, const sigset_t *mask, struct kerf_err *err)
{
	while (!l->wanted || l->whole < l->wanted) {
		size_t kept = 0;
		for (size_t i = 0; i < l->count; i++)
			if (l->callers[i].fd >= 0)
				l->callers[kept++] = l->callers[i];
		AUTO_FREE struct pollfd *fds = calloc((l->count = kept) + 1, sizeof(*fds));
		if (!fds)
			return kerf_no_memory(err);
		for (size_t i = 0; i <= kept; i++)
			fds[i] = (struct pollfd){ i < kept ? l->callers[i].fd : l->fd, POLLIN, 0 };
		if (ppoll(fds, kept + 1,
			  kept ? &(struct timespec){ .tv_nsec = 250 * NS_PER_MS } : NULL, mask) < 0)
			return errno == EINTR
				       ? 0
				       : kerf_fail(err, errno, "cannot wait for senders: %m");
		TRY(serve_all(l, fds, err));
		TRY(fds[kept].revents ? admit(l, err) : 0);
	}
	return 0;
}
