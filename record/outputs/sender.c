/* --send: a queue of the bytes that no listener has acknowledged, and a thread that sends them. */
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#ifdef __GLIBC__
#include <nss.h>
#endif

#include "format/cleanup.h"
#include "format/units.h"
#include "libtrace/emit/protocol.h"
#include "libtrace/stream/wire.h"
#include "libtrace/tape.h"
#include "libtrace/thread.h"
#include "record/outputs/outlet.h"
#include "record/recorder.h"

/* For a connection, an answer to the hello, and the other kernel's word that it has the bytes. */
#define PATIENCE_MS 3000
#define RETRY_MS 250
/* After the recording, it goes on trying for this long since the last acknowledgement. */
#define LINGER_NS (15 * NS_PER_S)

struct sender {
	struct outlet outlet;
	const char *address;
	size_t most_bytes;
	struct tape tape;
	int fd, bell;
	uint64_t sent;		 /* on this connection: an offset in the trace */
	struct kerf_err trouble; /* the last that was told; empty while all is well */
	pthread_t thread;
	bool has_thread, is_spilling;

	pthread_mutex_t lock;
	struct hello hello; /* its offset is that of the queue's first byte */
	struct buffer queue;
	size_t queue_at;
	bool is_forgotten, was_forgotten; /* by the listener, so a new part must begin */
	int64_t give_up_ns;		  /* 0 while the recording goes on */
};

static size_t queued(const struct sender *s)
{
	return s->queue.len - s->queue_at;
}

static int enqueue(void *context, const void *bytes, size_t len, struct kerf_err *err)
{
	struct sender *s = context;
	if (s->queue_at > queued(s)) {
		memmove(s->queue.data, s->queue.data + s->queue_at, queued(s));
		s->queue.len -= TAKE(s->queue_at, 0);
	}
	buffer_add(&s->queue, bytes, len);
	s->outlet.sink.bytes += len;
	return buffer_check(&s->queue, err);
}

/* It starts again only with room to spare, since each start costs a checkpoint. */
static enum sink_need need(struct block_sink *sink, int64_t floor_ns)
{
	struct sender *s = (struct sender *)sink;
	pthread_mutex_lock(&s->lock);
	bool is_full = queued(s) >= s->most_bytes / (1 + s->is_spilling);
	bool needs_part = s->is_forgotten && floor_ns >= 0;
	pthread_mutex_unlock(&s->lock);
	if (!TAKE(s->is_spilling, is_full) && is_full)
		message_say("--send-buffer is full; events are counted as lost until %s takes more",
			    s->address);
	if (needs_part || is_full)
		return needs_part ? SINK_WANTS_PART : SINK_IS_FULL;
	return tape_checkpoint_is_due(&s->tape) ? SINK_WANTS_CHECKPOINT : SINK_TAKES_EVENTS;
}

static int put(struct block_sink *sink, const struct piece *piece, struct kerf_err *err)
{
	struct sender *s = (struct sender *)sink;
	pthread_mutex_lock(&s->lock);
	if (piece->starts_part)
		s->queue.len = s->queue_at = s->hello.offset = s->is_forgotten = 0;
	int r = (piece->starts_part ? tape_start_part : tape_put)(&s->tape, piece, err);
	s->hello.recording = s->tape.recording;
	pthread_mutex_unlock(&s->lock);
	eventfd_write(s->bell, 1);
	return r;
}

static int dial(const struct addrinfo *address)
{
	AUTO_CLOSE int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct timeval patience = { .tv_sec = PATIENCE_MS / 1000 };
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){ PATIENCE_MS }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	if (fd < 0 || connect(fd, address->ai_addr, address->ai_addrlen) < 0)
		return errno == EINPROGRESS ? -ETIMEDOUT : -errno;
	return TAKE_FD(fd);
}

static int take_verdict(struct sender *s, struct wire_answer answer, struct kerf_err *err)
{
	static const char *const reasons[] = {
		[WIRE_UNKNOWN] = "it no longer has the trace's file, so a new part begins",
		[WIRE_FULL] = "its folder has reached its limit",
		[WIRE_BUSY] = "it has too many connections",
		[WIRE_CANNOT_WRITE] = "it cannot write its file",
	};
	if (answer.verdict == WIRE_STORED && answer.offset >= s->hello.offset &&
	    answer.offset <= s->sent) {
		if (s->give_up_ns && answer.offset > s->hello.offset)
			s->give_up_ns = monotonic_ns() + LINGER_NS;
		s->queue_at += (size_t)(answer.offset - TAKE(s->hello.offset, answer.offset));
		return 0;
	}
	if (answer.verdict == WIRE_UNKNOWN)
		s->is_forgotten = s->was_forgotten = true;
	return kerf_fail(err, EPROTO, "%s",
			 (answer.verdict < COUNT_OF(reasons) ? reasons[answer.verdict] : NULL)
				 ?: "it does not answer as 'kerf listen' does");
}

static int hear(struct sender *s, struct kerf_err *err)
{
	char bytes[WIRE_ANSWER_BYTES];
	ssize_t got = recv(s->fd, bytes, sizeof(bytes), MSG_WAITALL);
	if (got < 0)
		return kerf_fail(err, errno, errno == EAGAIN ? "it does not answer" : "%m");
	if (got < (ssize_t)sizeof(bytes))
		return kerf_fail(err, EPIPE, "it has hung up");
	pthread_mutex_lock(&s->lock);
	int r = take_verdict(s, wire_take_answer(bytes), err);
	pthread_mutex_unlock(&s->lock);
	return r;
}

static int greet(struct sender *s, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer hello = { 0 };
	struct addrinfo *addresses;
	TRY(wire_resolve(s->address, NULL, &addresses, err));
	for (const struct addrinfo *at = addresses; at && s->fd < 0; at = at->ai_next)
		s->fd = dial(at);
	freeaddrinfo(addresses);
	if (s->fd < 0)
		return kerf_fail(err, -s->fd, "%m");

	pthread_mutex_lock(&s->lock);
	wire_put_hello(&hello, &s->hello);
	s->sent = s->hello.offset;
	pthread_mutex_unlock(&s->lock);
	TRY(buffer_check(&hello, err));
	if (send(s->fd, hello.data, hello.len, MSG_NOSIGNAL) < 0)
		return kerf_fail(err, errno, "%m");
	return hear(s, err);
}

/* 1 while there is more to send. */
static int send_more(struct sender *s, struct kerf_err *err)
{
	pthread_mutex_lock(&s->lock);
	size_t done = (size_t)(s->sent - s->hello.offset), left = queued(s) - done;
	ssize_t taken = left ? send(s->fd, s->queue.data + s->queue_at + done, left,
				    MSG_DONTWAIT | MSG_NOSIGNAL)
			     : 0;
	int code = taken < 0 && errno != EAGAIN ? errno : 0;
	pthread_mutex_unlock(&s->lock);
	s->sent += (uint64_t)MAX(taken, 0);
	return code ? kerf_fail(err, code, "%m") : taken < (ssize_t)left;
}

static int take_turn(struct sender *s, struct kerf_err *err)
{
	eventfd_t count;
	if (s->fd < 0) {
		TRY(greet(s, err));
		if (TAKE(*s->trouble.message, '\0'))
			message_say("%s is reached again", s->address);
	}
	int has_more = send_more(s, err);
	TRY(has_more);
	struct pollfd fds[] = { { s->fd, POLLIN | (has_more ? POLLOUT : 0), 0 },
				{ s->bell, POLLIN, 0 } };
	poll(fds, COUNT_OF(fds), PATIENCE_MS);
	eventfd_read(s->bell, &count);
	return fds[0].revents & ~POLLOUT ? hear(s, err) : 0;
}

static void *run(void *context)
{
	struct sender *s = context;
	for (;;) {
		struct kerf_err why;
		pthread_mutex_lock(&s->lock);
		bool must_wait = s->is_forgotten;
		bool is_over = s->give_up_ns &&
			       (!queued(s) || must_wait || monotonic_ns() > s->give_up_ns);
		pthread_mutex_unlock(&s->lock);
		if (is_over)
			return NULL;
		int r = must_wait ? -EAGAIN : take_turn(s, &why);
		if (r == 0)
			continue;

		/* Of the kernel's many words for a link that is down, the first will do. */
		if (!must_wait &&
		    (!*s->trouble.message ||
		     (r == -EPROTO && strcmp(why.message, s->trouble.message) != 0))) {
			message_say("cannot send to %s: %s; trying again", s->address, why.message);
			s->trouble = why;
		}
		cleanup_close(&s->fd);
		s->fd = -1;
		usleep(RETRY_MS * 1000);
	}
}

static int start(struct outlet *outlet, struct kerf_err *err)
{
	struct sender *s = (struct sender *)outlet;
	int code = thread_start(&s->thread, run, s);
	s->has_thread = !code;
	return code ? kerf_fail(err, code, "cannot start a thread: %m") : 0;
}

static int close_sender(struct outlet *outlet, bool has_run UNUSED, uint64_t *ret_bytes,
			struct kerf_err *err)
{
	AUTO_FREE struct sender *s = (struct sender *)outlet;
	pthread_mutex_lock(&s->lock);
	s->give_up_ns = monotonic_ns() + LINGER_NS;
	pthread_mutex_unlock(&s->lock);
	eventfd_write(s->bell, 1);
	if (s->has_thread)
		pthread_join(s->thread, NULL);

	size_t left = s->has_thread ? queued(s) : 0;
	*ret_bytes = outlet->sink.bytes;
	cleanup_close(&s->fd);
	cleanup_close(&s->bell);
	buffer_free(&s->queue);
	tape_free(&s->tape);
	if (left)
		return kerf_fail(err, EIO, "it has not acknowledged the last %s (%s)",
				 units_show(left, "bytes").text,
				 *s->trouble.message ? s->trouble.message : "it does not answer");
	return s->was_forgotten ? kerf_fail(err, ECANCELED,
					    "%s has lost an earlier part of the trace", s->address)
				: 0;
}

int sender_open(struct recorder *r, struct outlet **ret, struct kerf_err *err)
{
	struct sender *s = malloc(sizeof(*s));
	if (!s)
		return kerf_no_memory(err);
	*s = (struct sender){
		.outlet = { { need, put, .makes_parts = true }, start, close_sender },
		.address = r->options->keeping.address,
		.most_bytes = (size_t)r->options->keeping.send_bytes,
		.tape = { .write = enqueue, .context = s },
		.fd = -1,
		.bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	*ret = &s->outlet;
#ifdef __GLIBC__
	/* These two are part of glibc, and a static program can load no others. */
	__nss_configure_lookup("hosts", "files dns");
#endif
	gethostname(s->hello.host, sizeof(s->hello.host));
	TRY(tape_start(&s->tape, err));
	s->hello.recording = s->tape.recording;
	int result = greet(s, err);
	if (result < 0 && result != -EINVAL)
		return kerf_fail(err, -result,
				 "--send: cannot reach %s: %s; 'kerf listen' must run there",
				 s->address, err->message);
	return result < 0 ? kerf_fail(err, EINVAL, "--send: %s", err->message) : 0;
}
