/* KERF() events: keeping the workload's rings, and draining them in about the order of time. */
#include <fcntl.h>

#include "format/cleanup.h"
#include "record/outputs/outlet.h"
#include "record/sources/app/reach.h"
#include "record/sources/app/ring.h"

#define MAX_RINGS 16384
/* Rings that ring no bell are looked at this often. */
#define POLL_NS (50 * NS_PER_MS)
/* A write in progress holds up the trace for this long. Its event is then late. */
#define STALL_NS (100 * NS_PER_MS)
/* Covers an unfenced clock read, and a busy mark that has not left its core. */
#define SLACK_NS (200 * NS_PER_US)
/* Draining yields to the event loop after this long. */
#define TURN_NS NS_PER_MS
#define RETRY_NS NS_PER_MS

struct app {
	struct ring_context context;
	struct door door;
	struct reach reach;
	struct ring **rings;
	size_t ring_count, ring_capacity;
	struct ring **heap; /* those with more to give, the earliest first */
	size_t heap_count, heap_capacity;
	int64_t looked_ns, reaped_ns;
	uint64_t counted_missed;
	uint32_t counted_snapshots;
};

static int on_greeted(void *context, pid_t pid, struct kerf_err *err)
{
	return reach_greeted(&((struct app *)context)->reach, pid, err);
}

static int on_ring(void *context, pid_t pid, pid_t own_pid, int fd, struct kerf_err *err)
{
	struct app *app = context;
	struct recorder *r = app->context.recorder;
	if (!ARRAY_RESERVE(app->rings, app->ring_capacity, app->ring_count + 1) ||
	    !ARRAY_RESERVE(app->heap, app->heap_capacity, app->ring_count + 1))
		return kerf_no_memory(err);

	struct ring *ring;
	struct kerf_err why = { "the workload has more than 16384 rings" };
	if (app->ring_count == MAX_RINGS ||
	    ring_open(fd, (uint64_t)r->options->ring_bytes, &ring, &why) < 0) {
		/* So that its thread does not wait for ever. Only memory is written to. */
		if (fcntl(fd, F_GET_SEALS) >= 0 &&
		    pwrite(fd, &(uint32_t){ 1 }, sizeof(uint32_t),
			   offsetof(struct ring_header, refused)) < 0)
			error_describe(&why, errno, "%s; %m", why.message);
		return door_lose(&app->door, pid, INT64_MAX, why.message, err);
	}
	ring->pid = pid;
	ring->own_pid = own_pid;
	ring->floor_ns = app->looked_ns - SLACK_NS;
	ring->is_followed = workload_member(&r->workload, pid);
	app->rings[app->ring_count++] = ring;
	r->settle_ns = MIN(r->settle_ns, recorder_now(r) + POLL_NS);
	return on_greeted(app, pid, err);
}

static bool is_earlier(const struct ring *a, const struct ring *b)
{
	return a->floor_ns < b->floor_ns;
}

static void sift_down(struct app *app, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < app->heap_count; at = child) {
		child += child + 1 < app->heap_count &&
			 is_earlier(app->heap[child + 1], app->heap[child]);
		if (!is_earlier(app->heap[child], app->heap[at]))
			break;
		struct ring *parent = app->heap[at];
		app->heap[at] = app->heap[child];
		app->heap[child] = parent;
	}
}

static int count_missed(struct app *app, int64_t now_ns, struct kerf_err *err)
{
	struct recorder *r = app->context.recorder;
	uint64_t missed = atomic_load(&app->door.lobby->missed);
	int64_t count = (int64_t)(missed - TAKE(app->counted_missed, missed));
	if (atomic_exchange(&app->door.lobby->closed, 0))
		TRY(door_lose(&app->door, KERF_UNKNOWN, app->looked_ns,
			      "a process has written over the page that all emitters share", err));
	if (!count)
		return 0;
	TRY(recorder_warn(r, "no ring",
			  "a thread could get no ring, so its KERF() events are lost: it may lack "
			  "descriptors or memory, have a small ulimit -f, or be in a sandbox",
			  err));
	return writer_add_loss(r->writer, APP_SOURCE, count > now_ns ? KERF_UNKNOWN : count,
			       MAX(app->looked_ns, r->floor_ns), now_ns, NULL, err);
}

/* Finds what each ring holds as of now_ns. */
static int look(struct app *app, int64_t now_ns, struct kerf_err *err)
{
	struct recorder *r = app->context.recorder;
	TRY(door_serve(&app->door, err));
	TRY(count_missed(app, now_ns, err));
	uint32_t snapshots = atomic_load(&app->door.lobby->snapshots);
	if (snapshots != TAKE(app->counted_snapshots, snapshots))
		flight_ask(r, "a program called kerf_snapshot()");
	bool reap = now_ns - app->reaped_ns > POLL_NS;
	if (reap)
		app->reaped_ns = now_ns;

	app->heap_count = 0;
	for (size_t i = 0; i < app->ring_count; i++) {
		struct ring *ring = app->rings[i];
		ring->ended |=
			reap && !ring->is_followed && kill(ring->pid, 0) < 0 && errno == ESRCH;
		ring_look(ring, now_ns);
		if (ring_has_more(ring))
			app->heap[app->heap_count++] = ring;
	}
	for (size_t i = app->heap_count / 2; i--;)
		sift_down(app, i);
	timebase_update(&app->context.timebase, r);
	app->looked_ns = now_ns;
	return 0;
}

/* Whether a ring that is drained still holds the trace back, with a write in progress. */
static bool is_awaited(const struct app *app, const struct ring *ring)
{
	return ring->busy && app->looked_ns - ring->stalled_ns < STALL_NS;
}

static int64_t awaited_floor(const struct app *app)
{
	int64_t floor_ns = app->looked_ns - SLACK_NS;
	for (size_t i = 0; i < app->ring_count; i++)
		if (is_awaited(app, app->rings[i]) && !ring_has_more(app->rings[i]))
			floor_ns = MIN(floor_ns, app->rings[i]->floor_ns);
	return floor_ns;
}

/* Losing others' events is worse than one event's lateness; making them wait is not. */
static bool stop_awaiting(struct app *app, int64_t floor_ns)
{
	struct recorder *r = app->context.recorder;
	bool any = false;
	if (r->options->wait_when_full || writer_output_is_full(r->writer))
		return false;
	for (size_t i = 0; i < app->ring_count; i++) {
		struct ring *ring = app->rings[i];
		if (is_awaited(app, ring) && ring->floor_ns <= floor_ns && !ring_has_more(ring)) {
			ring->stalled_ns = -STALL_NS;
			any = true;
		}
	}
	return any;
}

/* Drains until the deadline, or until the writer can take no more. Gives the floor. */
static int drain_rings(struct app *app, int64_t deadline_ns, int64_t *ret_floor_ns,
		       struct kerf_err *err)
{
	struct recorder *r = app->context.recorder;
	int64_t awaited_ns = awaited_floor(app);
	while (app->heap_count && recorder_now(r) < deadline_ns) {
		struct ring *ring = app->heap[0];
		TRY(kerf_writer_advance(
			r->writer, MIN(MIN(awaited_ns, ring->floor_ns), r->kernel_floor_ns), err));
		if (writer_is_behind(r->writer) && deadline_ns != INT64_MAX) {
			if (!stop_awaiting(app, ring->floor_ns))
				break;
			awaited_ns = awaited_floor(app);
			continue;
		}
		TRY(ring_drain(ring, &app->context, err));
		if (!ring_has_more(ring)) {
			app->heap[0] = app->heap[--app->heap_count];
			if (is_awaited(app, ring))
				awaited_ns = MIN(awaited_ns, ring->floor_ns);
		}
		sift_down(app, 0);
	}
	*ret_floor_ns = app->heap_count ? MIN(awaited_ns, app->heap[0]->floor_ns) : awaited_ns;
	return 0;
}

static void tidy(struct app *app)
{
	for (size_t i = app->ring_count; i--;) {
		struct ring *ring = app->rings[i];
		if (ring_has_more(ring))
			continue;
		if (!is_awaited(app, ring))
			ring->floor_ns = MAX(ring->floor_ns, app->looked_ns - SLACK_NS);
		if (ring->ended) {
			ring_close(ring);
			app->rings[i] = app->rings[--app->ring_count];
		}
	}
}

static int app_drain(void *source, int64_t now_ns, struct settled *settled, struct kerf_err *err)
{
	struct app *app = source;
	int64_t floor_ns;
	TRY(look(app, now_ns, err));
	TRY(drain_rings(app, recorder_now(app->context.recorder) + TURN_NS, &floor_ns, err));
	tidy(app);
	TRY(reach_drain(&app->reach, now_ns, err));

	int64_t pause_ns = POLL_NS;
	if (app->heap_count)
		pause_ns = writer_is_behind(app->context.recorder->writer) ? RETRY_NS : 0;
	settled->floor_ns = MIN(settled->floor_ns, floor_ns);
	if (app->ring_count)
		settled->again_ns = MIN(settled->again_ns, now_ns + pause_ns);
	return 0;
}

static int app_finish(void *source, struct kerf_err *err)
{
	struct app *app = source;
	int64_t floor_ns;
	TRY(look(app, recorder_now(app->context.recorder), err));
	for (size_t i = 0; i < app->ring_count; i++)
		app->rings[i]->busy = false;
	return drain_rings(app, INT64_MAX, &floor_ns, err);
}

static int app_changed(void *source, struct member *member, enum member_change change,
		       struct kerf_err *err)
{
	/* Without an engine, the command's exec is told when it may already have a ring. */
	struct app *app = source;
	bool is_over = change == MEMBER_ENDED ||
		       (change == MEMBER_EXECUTED && !app->context.recorder->engine->is_blind);
	bool has_news = member->data[SOURCE_APP] && (is_over || change == MEMBER_LEFT);
	for (size_t i = 0; i < app->ring_count && has_news; i++)
		if (app->rings[i]->pid == member->pid) {
			app->rings[i]->ended |= is_over;
			app->rings[i]->is_followed = false;
		}
	return reach_changed(&app->reach, member, change, err);
}

static void app_close(void *source)
{
	struct app *app = source;
	door_close(&app->door);
	for (size_t i = 0; i < app->ring_count; i++) {
		futex_wake(&app->rings[i]->header->waiting);
		ring_close(app->rings[i]);
	}
	reach_close(&app->reach);
	sites_free(&app->context.sites);
	free(app->rings);
	free(app->heap);
	free(app);
}

static int app_open(struct recorder *r, void **ret, struct kerf_err *err)
{
	if (r->options->no_app)
		return 0;
	if (r->procfs.is_foreign)
		return recorder_lack(r, "KERF() events", "--proc has other pids than the recorder",
				     err);
	struct app *app = calloc(1, sizeof(*app));
	if (!app)
		return kerf_no_memory(err);
	app->context.recorder = app->context.sites.recorder = r;
	timebase_init(&app->context.timebase);

	struct kerf_err why;
	struct door_handler handler = { on_greeted, on_ring, app };
	if (door_open(&app->door, r, &handler, app->context.timebase.use_counter, &why) < 0) {
		app_close(app);
		return recorder_lack(r, "KERF() events", why.message, err);
	}
	reach_open(&app->reach, &app->door);
	*ret = app;
	return 0;
}

static int app_start(void *source, struct kerf_err *err UNUSED)
{
	struct app *app = source;
	timebase_start(&app->context.timebase, app->context.recorder);
	return 0;
}

const struct source_ops app_source = {
	.open = app_open,
	.start = app_start,
	.changed = app_changed,
	.drain = app_drain,
	.finish = app_finish,
	.close = app_close,
};
