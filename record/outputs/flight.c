/* --ring: the flight recorder. Snapshots are written on a thread of their own. */
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/eventfd.h>

#include "format/cleanup.h"
#include "libtrace/stream/snapshot.h"
#include "libtrace/thread.h"
#include "record/destination.h"
#include "record/outputs/hatch.h"
#include "record/outputs/outlet.h"
#include "record/outputs/shelf.h"
#include "record/outputs/slow_spans.h"
#include "record/outputs/store.h"
#include "record/paths.h"
#include "record/recorder.h"

/* A snapshot waits this long for the events up to its request, and then goes without. */
#define CATCH_UP_NS (2 * NS_PER_S)
#define CATCH_UP_STEP_US 2000

struct flight {
	struct outlet outlet;
	struct recorder *recorder;
	const struct keeping *options;
	struct store store;
	struct shelf shelf;
	struct slow_spans spans;
	int final_fd, hatch;
	int bell;	    /* wakes the thread */
	struct watch hurry; /* wakes the event loop, to write what it has */
	pthread_t thread;
	bool has_thread, has_warned, has_failed;
	_Atomic bool is_closing;

	pthread_mutex_t lock;
	struct request {
		unsigned count;	  /* that have come since the last snapshot */
		char reason[256]; /* of the first */
	} pending;
	int64_t next_ns; /* no file is written before this */
};

static void request_file(void *context, const char *reason)
{
	struct flight *f = context;
	pthread_mutex_lock(&f->lock);
	bool is_first = !f->pending.count;
	f->pending.count += f->pending.count < UINT_MAX;
	if (is_first)
		snprintf(f->pending.reason, sizeof(f->pending.reason), "%s", reason);
	int64_t wait_ns = f->next_ns - recorder_now(f->recorder);
	pthread_mutex_unlock(&f->lock);
	if (is_first && wait_ns > NS_PER_S)
		message_say("%s; the next snapshot is due in %s", reason,
			    units_show(wait_ns, "ns").text);
	if (is_first)
		eventfd_write(f->bell, 1);
}

void flight_ask(struct recorder *r, const char *reason, ...)
{
	char text[256];
	va_list args;
	va_start(args, reason);
	vsnprintf(text, sizeof(text), reason, args);
	va_end(args);
	if (r->flight)
		request_file(r->flight, text);
}

static int on_hurry(void *context, struct kerf_err *err UNUSED)
{
	struct flight *f = context;
	eventfd_t count;
	eventfd_read(f->hurry.fd, &count);
	f->recorder->settle_ns = f->recorder->wanted_ns = recorder_now(f->recorder);
	return 0;
}

static void catch_up(struct flight *f)
{
	int64_t asked_ns = recorder_now(f->recorder);
	eventfd_write(f->hurry.fd, 1);
	while (store_floor(&f->store) < asked_ns && !f->is_closing &&
	       recorder_now(f->recorder) - asked_ns < CATCH_UP_NS)
		usleep(CATCH_UP_STEP_US);
}

/* Under a name that a folder's readers pass over, until no more will be written. */
static int write_file(struct flight *f, const char *path, const char *reason, struct kerf_err *err)
{
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	AUTO_FREE char *hidden = NULL;
	uint64_t bytes = 0;
	if (asprintf(&hidden, "%.*s.%s", (int)(name - path), path, name) < 0)
		return kerf_no_memory(err);
	int fd = shelf_create(hidden);
	if (fd < 0)
		return kerf_fail(err, errno, "%s", paths_why());
	int r = store_write(&f->store, 0, reason, fd, &bytes, err);
	if ((close(fd) < 0 || (bytes ? paths_rename(hidden, path) : paths_unlink(hidden)) < 0) &&
	    r == 0)
		return kerf_fail(err, errno, "%m");
	if (r < 0 && bytes)
		return kerf_fail(err, -r, "%s; what was written before can be read", err->message);
	return r;
}

static void serve_pending(struct flight *f)
{
	struct kerf_err reason, why;
	const char *path = "a snapshot";

	/* What is asked for later may lie past what the store has by the end of the wait. */
	pthread_mutex_lock(&f->lock);
	struct request request = TAKE(f->pending, (struct request){ 0 });
	f->next_ns = recorder_now(f->recorder) + f->options->gap_ns;
	pthread_mutex_unlock(&f->lock);
	if (!request.count)
		return;
	catch_up(f);

	error_describe(&reason, 0, "a snapshot, because %s", request.reason);
	if (request.count > 1)
		error_describe(&reason, 0, "%s; it was asked for %u more time%s", reason.message,
			       request.count - 1, request.count > 2 ? "s" : "");
	if (shelf_name(&f->shelf, wall_now_ns(), &path, &why) < 0 ||
	    write_file(f, path, reason.message, &why) < 0) {
		error_describe(&why, EIO, "cannot write %s: %s", path, why.message);
		message_error(&why);
		f->has_failed = true;
	} else {
		message_say("%s is %s", path, reason.message);
	}
	shelf_tidy(&f->shelf);
}

static void serve_caller(struct flight *f)
{
	int64_t last_ns;
	uint64_t bytes;
	struct kerf_err why;
	AUTO_CLOSE int fd = hatch_accept(f->hatch, &last_ns);
	if (fd < 0)
		return;
	catch_up(f);
	if (store_write(&f->store, last_ns, NULL, fd, &bytes, &why) < 0)
		message_say("a caller at %s did not take its snapshot: %s", f->options->socket,
			    why.message);
}

static void *serve(void *context)
{
	struct flight *f = context;
	while (!f->is_closing) {
		struct pollfd fds[] = { { f->bell, POLLIN, 0 }, { f->hatch, POLLIN, 0 } };
		eventfd_t count;
		pthread_mutex_lock(&f->lock);
		bool is_pending = f->pending.count;
		int64_t wait_ns = f->next_ns - recorder_now(f->recorder);
		pthread_mutex_unlock(&f->lock);
		if (is_pending && wait_ns <= 0)
			serve_pending(f);
		else
			poll(fds, COUNT_OF(fds),
			     is_pending ? (int)MIN(wait_ns / NS_PER_MS + 1, INT_MAX) : -1);
		eventfd_read(f->bell, &count);
		if (fds[1].revents)
			serve_caller(f);
	}
	return NULL;
}

static enum sink_need need(struct block_sink *sink, int64_t floor_ns)
{
	return store_wants_stretch(&((struct flight *)sink)->store, floor_ns) ? SINK_WANTS_PART
									      : SINK_TAKES_EVENTS;
}

static int put(struct block_sink *sink, const struct piece *piece, struct kerf_err *err)
{
	struct flight *f = (struct flight *)sink;
	TRY(store_put(&f->store, piece, err));
	if (f->store.bytes > f->store.most_bytes && !TAKE(f->has_warned, true))
		message_say(
			"--ring is too small for two checkpoints and their events, and takes %s",
			units_show(f->store.bytes, "bytes").text);
	return 0;
}

static int watch(struct block_sink *sink, const struct kerf_batch *batch, struct kerf_err *err)
{
	struct flight *f = (struct flight *)sink;
	return slow_spans_take(&f->spans, batch, f->store.floor_ns, err);
}

static int start(struct outlet *outlet, struct kerf_err *err)
{
	struct flight *f = (struct flight *)outlet;
	TRY(loop_add(f->recorder->loop, &f->hurry, err));
	int code = thread_start(&f->thread, serve, f);
	f->has_thread = !code;
	return code ? kerf_fail(err, code, "cannot start a thread: %m") : 0;
}

static int close_flight(struct outlet *outlet, bool has_run, uint64_t *ret_bytes,
			struct kerf_err *err)
{
	AUTO_FREE struct flight *f = (struct flight *)outlet;
	f->is_closing = true;
	eventfd_write(f->bell, 1);
	if (f->has_thread)
		pthread_join(f->thread, NULL);
	if (f->hatch >= 0)
		paths_unlink(f->options->socket);
	serve_pending(f);

	*ret_bytes = f->store.bytes;
	int r = has_run && f->final_fd >= 0
			? store_write(&f->store, 0, NULL, f->final_fd, ret_bytes, err)
			: 0;
	if (r == 0 && f->has_failed)
		r = kerf_fail(err, ECANCELED, "a snapshot could not be written whole");
	f->recorder->flight = NULL;
	cleanup_close(&f->hatch);
	cleanup_close(&f->bell);
	cleanup_close(&f->hurry.fd);
	slow_spans_free(&f->spans);
	shelf_close(&f->shelf);
	store_free(&f->store);
	return r;
}

int flight_open(struct recorder *r, int fd, struct outlet **ret, struct kerf_err *err)
{
	const struct keeping *options = &r->options->keeping;
	struct flight *f = r->flight = calloc(1, sizeof(*f));
	if (!f)
		return kerf_no_memory(err);
	f->outlet =
		(struct outlet){ { need, put, options->limits ? watch : NULL, .makes_parts = true },
				 start,
				 close_flight };
	f->recorder = r;
	f->options = options;
	f->store = STORE((uint64_t)options->ring_bytes);
	f->spans.limits = options->limits;
	f->spans.tell = request_file;
	f->spans.context = f;
	f->final_fd = fd;
	f->hatch = -1;
	f->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	f->hurry = (struct watch){ eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), on_hurry, f };
	pthread_mutex_init(&f->lock, NULL);
	*ret = &f->outlet;

	/* Beside a pipe or a device there is no place for files. */
	const char *output =
		destination_is_stream(r->options->output) ? "trace" : r->options->output;
	TRY(shelf_open(&f->shelf, output, options->keep ?: USUAL_SNAPSHOTS, err));
	if (options->socket)
		TRY(f->hatch = hatch_open(options->socket, err));
	return 0;
}
