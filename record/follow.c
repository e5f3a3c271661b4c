#include "record/follow.h"

#include <unistd.h>

#include "libtrace/emit/protocol.h"
#include "libtrace/thread.h"
#include "record/census.h"
#include "record/command.h"
#include "record/life.h"

/* Without events, a reader is told the time once in so many flushes. */
#define IDLE_FLUSHES 2
#define HURRY_NS (5 * NS_PER_MS)
#define RENEW_NS (750 * NS_PER_MS)
/* The kernel stamps an event a moment before an engine can have it. */
#define ENGINE_LAG_NS (20 * NS_PER_MS)

static void begin_running(struct following *f)
{
	struct kerf_err why;
	f->stage = RUNNING;
	if (destination_commit(f->destination, &why) < 0)
		message_say("%s", why.message);
	recorder_say_unavailable(f->recorder);
}

static int check_launch(void *context, struct kerf_err *err)
{
	struct following *f = context;
	struct recorder *r = f->recorder;
	int outcome = f->stage == RELEASED ? launcher_outcome(&r->launcher, err) : 0;
	if (outcome < 0)
		f->stage = CANNOT_RUN;
	if (outcome <= 0)
		return outcome;

	loop_remove(r->loop, &f->launch);
	begin_running(f);
	return r->engine->launched ? r->engine->launched(r->engine_state, err) : 0;
}

static int settle(struct following *f, int64_t now_ns, bool flush, struct kerf_err *err)
{
	struct recorder *r = f->recorder;
	struct settled settled = { .floor_ns = now_ns, .again_ns = INT64_MAX };
	if (r->engine->poll_ns) {
		TRY(r->engine->collect(r->engine_state, err));
		settled.floor_ns -= ENGINE_LAG_NS;
		settled.again_ns = MIN(settled.again_ns, now_ns + r->engine->poll_ns);
	}
	if (now_ns >= f->renewed_ns + RENEW_NS) {
		f->renewed_ns = now_ns;
		TRY(census_renew(r, err));
	}
	TRY(sources_drain(r, now_ns, &settled, err));
	r->floor_ns = MAX(r->floor_ns, settled.floor_ns);

	/* The wait for a flush starts with the first event, which keeps a sweep in one block. */
	int64_t idle_until_ns = f->flushed_ns + IDLE_FLUSHES * r->options->flush_ns;
	bool is_wanted = r->wanted_ns && settled.floor_ns >= r->wanted_ns &&
			 !writer_output_is_full(r->writer);
	if (is_wanted)
		r->wanted_ns = 0;
	if (r->wanted_ns)
		settled.again_ns = MIN(settled.again_ns, now_ns + HURRY_NS);
	if (writer_is_empty(r->writer) && now_ns < idle_until_ns && !is_wanted) {
		f->flush_ns = MIN(now_ns + r->options->flush_ns, idle_until_ns);
	} else if (flush || is_wanted) {
		/* A flush that a full output would pass over is tried again soon. */
		f->flushed_ns = now_ns;
		f->flush_ns = now_ns + (writer_output_is_full(r->writer) ? 10 * NS_PER_MS
									 : r->options->flush_ns);
		TRY(kerf_writer_flush(r->writer, settled.floor_ns, err));
	}
	r->settle_ns = MIN(settled.again_ns, f->flush_ns);
	return kerf_writer_advance(r->writer, settled.floor_ns, err);
}

static int take_turn(struct following *f, struct kerf_err *err)
{
	struct recorder *r = f->recorder;
	struct signals *signals = f->signals;
	int64_t until_ns = signals->children_changed ? 0 : MIN(r->settle_ns, signals->deadline_ns);
	TRY(loop_turn(r->loop, until_ns - recorder_now(r), err));
	TRY(check_launch(f, err));

	int64_t now_ns = recorder_now(r);
	if (signals->children_changed || now_ns >= f->flush_ns) {
		bool was_running = command_runs(r);
		int more = r->engine->stops ? r->engine->collect(r->engine_state, err)
					    : command_collect(r, err);
		if (more < 0)
			return more;
		signals->children_changed = more;
		if (was_running && !command_runs(r)) /* it did not heed the signal */
			signals->stop = 0;
	}
	bool stopping = signals->stop && (r->workload.stopped || !command_runs(r));
	if (stopping || now_ns >= r->settle_ns)
		TRY(settle(f, now_ns, stopping || now_ns >= f->flush_ns, err));
	if (stopping)
		signals_stop(signals);
	return 0;
}

static int finish(struct following *f, struct kerf_err *err)
{
	struct recorder *r = f->recorder;
	TRY(check_launch(f, err));
	writer_start_waiting(r->writer);
	TRY(engine_catch_up(r, err));
	TRY(census_drop_gone(r, err));
	TRY(sources_finish(r, err));
	for (struct member *member = r->workload.members; member; member = member->hh.next)
		TRY(sources_changed(r, member, MEMBER_LEFT, err));
	f->end_ns = recorder_now(r);
	return 0;
}

static int begin(struct following *f, struct kerf_err *err)
{
	struct recorder *r = f->recorder;
	f->launch = (struct watch){ r->launcher.fd, check_launch, f };
	if (r->launcher.pid)
		TRY(loop_add(r->loop, &f->launch, err));
	TRY(life_open(r, err));
	TRY(engine_open(r, err));
	TRY(sources_open(r, err));

	/* Only now, as the kernel can take many ms to turn its counters on. */
	r->origin_ns = monotonic_ns();
	struct outlet *outlet = f->destination->outlet;
	TRY(outlet && outlet->start ? outlet->start(outlet, err) : 0);
	TRY(census_take(r, err));
	TRY(sources_start(r, err));

	/* An output that takes nothing, as a full disk does, is known before the command starts. */
	TRY(kerf_writer_flush(r->writer, 0, err));
	TRY(writer_await_output(r->writer, err));
	f->flush_ns = recorder_now(r) + r->options->flush_ns;
	if (r->launcher.pid) {
		TRY(life_forked(r, when_now(r), NULL, r->launcher.pid, r->launcher.pid, err));
		f->stage = RELEASED;
		launcher_release(&r->launcher);
		return 0;
	}
	begin_running(f);
	if (!r->options->duration_ns && isatty(STDERR_FILENO))
		message_say("recording to %s; Ctrl-C ends it", f->destination->name);
	return 0;
}

static int record(struct following *f, struct kerf_err *err)
{
	struct recorder *r = f->recorder;
	bool is_endless = r->scope.whole_system && !r->launcher.pid;
	TRY(begin(f, err));
	if (r->options->duration_ns)
		f->signals->deadline_ns = r->options->duration_ns;
	while ((r->workload.awaited_count || is_endless) &&
	       recorder_now(r) < f->signals->deadline_ns)
		TRY(take_turn(f, err));
	return finish(f, err);
}

static void *run(void *context)
{
	struct following *f = context;
	f->result = record(f, &f->err);
	sources_close(f->recorder);
	if (f->recorder->engine)
		f->recorder->engine->close(f->recorder->engine_state);
	return NULL;
}

bool follow(struct following *f)
{
	pthread_t thread;
	int code = thread_start(&thread, run, f);
	if (code)
		f->result = kerf_fail(&f->err, code, "cannot start a thread: %m");
	return code || signals_join(f->signals, thread, f->destination->fd);
}
