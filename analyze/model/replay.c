#include "analyze/model/replay.h"

#include <inttypes.h>
#include <stdio.h>

#include "analyze/model/counter_reads.h"
#include "analyze/model/delivery.h"
#include "analyze/model/hosts.h"
#include "analyze/model/resumption.h"
#include "analyze/model/stream.h"
#include "format/cleanup.h"
#include "libtrace/emit/protocol.h"
#include "libtrace/reader.h"
#include "libtrace/tape.h"

#define MAX_DAMAGE_NOTES 10
/* A row that comes later is of a new process with that pid, whose start was lost. */
#define POSTHUMOUS_NS NS_PER_S
#define WAKE_NS (100 * NS_PER_MS)
/* A stream that is over by then is answered as a file is. */
#define FIRST_WAKE_NS (400 * NS_PER_MS)

static int wait_for_stream(void *context, int fd)
{
	struct replay *r = context;
	enum stream_state state = STREAM_SILENT;
	while (state == STREAM_SILENT) {
		int64_t left_ns = r->wake_ns - monotonic_ns();
		for (struct consumer *c = r->consumers; c && left_ns <= 0 && r->result == 0;
		     c = c->next)
			r->result = c->waiting ? c->waiting(c->context,
							    kerf_reader_totals(r->reader)->end_ns)
					       : 0;
		TRY(r->result);
		if (left_ns <= 0)
			r->wake_ns = monotonic_ns() + (left_ns = WAKE_NS);
		state = stream_wait(fd, (int)(left_ns / NS_PER_MS) + 1);
	}
	return state == STREAM_INTERRUPTED;
}

int replay_open(struct input *input, struct trace *trace, struct replay **ret, struct kerf_err *err)
{
	struct replay *r = *ret = calloc(1, sizeof(*r));
	if (!r)
		return kerf_no_memory(err);
	r->input = input;
	r->trace = trace;
	r->err = err;
	r->start_ns = INT64_MIN;
	r->until_ns = r->stop_ns = r->mark_ns = INT64_MAX;
	r->last_consumer = &r->consumers;
	TRY(trace_open(trace, &r->reader, err));
	r->wake_ns = monotonic_ns() + FIRST_WAKE_NS;
	if (trace->offset < 0)
		reader_set_wait(r->reader, wait_for_stream, r);
	return 0;
}

void replay_close(struct replay *r)
{
	if (!r)
		return;
	scopes_free(&r->scopes);
	process_release(r->just_ended);
	processes_free(&r->processes);
	assigner_free(&r->assigner);
	kerf_reader_close(r->reader);
	free(r->routes);
	arena_free(&r->arena);
	free(r);
}

void replay_add(struct replay *r, struct consumer *consumer)
{
	consumer->next = NULL;
	*r->last_consumer = consumer;
	r->last_consumer = &consumer->next;
}

struct process *replay_process(const struct replay *r, int32_t pid)
{
	struct process *process = processes_find(&r->processes, pid);
	return !process && r->just_ended && r->just_ended->pid == pid ? r->just_ended : process;
}

bool replay_is_posthumous(const struct replay *r, const struct run *event)
{
	int32_t pid = run_origin(event)->pid;
	const struct ending *ending = &r->endings[(uint32_t)pid % REPLAY_ENDINGS];
	const char *name = event->group->type->name;
	return pid > 0 && ending->pid == pid && run_time(event) >= ending->time_ns &&
	       run_time(event) - POSTHUMOUS_NS < ending->time_ns &&
	       !processes_find(&r->processes, pid) &&
	       (!strcmp(name, "proc:sample") || !strcmp(name, "thread:sample") ||
		!strcmp(name, COUNTER_TYPE));
}

struct kerf_value replay_fact(const struct replay *r, const char *name)
{
	const struct kerf_value *fact = kerf_reader_fact(r->reader, name);
	return fact ? *fact : VALUE_ABSENT;
}

bool replay_is_part(const struct replay *r)
{
	struct kerf_value start = replay_fact(r, PART_START_FACT);
	return value_integer(&start, 0) > 0;
}

bool replay_has_birth(const struct replay *r, const struct process *process)
{
	if (!process || process->start_ns >= 0 || process->start_ns == TIME_UNKNOWN)
		return process && process->start_ns >= 0;
	struct kerf_value interval = replay_fact(r, "interval_ns");
	return process->start_ns / 2 >= -MAX(value_integer(&interval, 0), 0);
}

struct kerf_value replay_user(const struct replay *r, struct kerf_value uid)
{
	char fact[32];
	if (!value_is_integer(&uid))
		return VALUE_ABSENT;
	snprintf(fact, sizeof(fact), "user:%" PRIu64, uid.u);
	struct kerf_value name = replay_fact(r, fact);
	return name.kind == KERF_STRING ? name : uid;
}

static int take_damage(struct replay *r)
{
	const struct kerf_damage *damage = kerf_reader_damage(r->reader);
	const struct voice *voice = r->input->voice;
	r->input->damaged = r->trace->is_damaged = true;
	if (!r->trace->surveyed && r->damage_count++ < MAX_DAMAGE_NOTES)
		voice->note("%s %s", r->trace->name, r->err->message);
	if (!damage->events || damage->kind == KERF_DAMAGE_UNFINISHED)
		return 0;

	TRY(delivery_pass_marks(r, damage->until_ns));
	r->now_ns = MAX(r->now_ns, damage->from_ns);
	return delivery_gap(r, &(struct gap){ damage->from_ns, damage->until_ns, damage->events,
					      KERF_UNKNOWN, KERF_UNKNOWN, "", true });
}

static bool stands_in(const struct replay *r, const struct kerf_batch *checkpoint)
{
	struct omitted omitted = checkpoint_omitted(checkpoint);
	return checkpoint->checkpoint && !r->trace->hosts && omitted.loss_until_ns < r->start_ns &&
	       !(r->needs_variables && (omitted.variables || omitted.loss_until_ns != INT64_MIN)) &&
	       !(r->needs_processes && omitted.processes);
}

/* 1 if a consumer does. */
static int needs_past(const struct replay *r, const struct kerf_reader *probe,
		      const struct kerf_batch *checkpoint)
{
	AUTO(variables_free) struct variables set;
	variables_init(&set, SCOPES_MAX_VARIABLES);
	if (r->needs_variables)
		TRY(checkpoint_restore_variables(checkpoint, ALL_PIDS, &set, r->err));
	for (const struct consumer *c = r->consumers; c; c = c->next)
		if (c->needs_past && c->needs_past(c->context, probe, &set))
			return 1;
	return 0;
}

/* Seeks, if the checkpoint there lacks nothing that is needed, and hides no loss that matters. */
static int skip_ahead(struct replay *r)
{
	const struct kerf_batch *batch;
	AUTO(reader_closep) struct kerf_reader *probe = NULL;
	if (r->start_ns <= 0 || r->trace->offset < 0)
		return 0;
	TRY(trace_open(r->trace, &probe, r->err));
	if (kerf_reader_seek(probe, r->start_ns, NULL) <= 0 ||
	    kerf_reader_next_batch(probe, &batch, NULL) <= 0 || !stands_in(r, batch))
		return 0;
	int is_needed = needs_past(r, probe, batch);
	r->has_leapt = !is_needed && kerf_reader_seek(r->reader, r->start_ns, NULL) > 0;
	return MIN(is_needed, 0);
}

int replay_start(struct replay *r)
{
	r->needs_processes |= r->scopes.each_process;
	r->scopes.each_host = trace_mixes_hosts(r->trace) && !r->scopes.each_process;
	r->processes.changed = delivery_process;
	r->processes.context = r;
	scopes_init(&r->scopes);
	TRY(skip_ahead(r));
	kerf_reader_select(r->reader, delivery_wants, r);
	reader_set_digest(r->reader, column_digests_make, &r->digest_orders);
	kerf_reader_window(r->reader, INT64_MIN, r->until_ns);
	r->file_bytes = trace_bytes(r->trace);
	return 0;
}

int replay_step(struct replay *r)
{
	const struct kerf_batch *batch;
	struct kerf_err why;
	int result = kerf_reader_next_batch(r->reader, &batch, &why);
	if (r->result < 0 || result == 0)
		return r->result;
	if (result < 0)
		*r->err = why;
	if (result < 0 && result != -EBADMSG)
		return kerf_fail(r->err, -result, "%s %s", r->trace->name, why.message);
	TRY(result < 0 ? take_damage(r) : delivery_batch(r, batch));
	if (r->file_bytes)
		r->input->voice->progress(r->trace->name, kerf_reader_totals(r->reader)->bytes,
					  r->file_bytes);
	return 1;
}

int replay_finish(struct replay *r)
{
	const struct voice *voice = r->input->voice;
	struct trace *trace = r->trace;
	voice->progress(trace->name, 0, 0);
	if (r->damage_count > MAX_DAMAGE_NOTES)
		voice->note("%s is damaged in %u more places; 'kerf check' lists them", trace->name,
			    r->damage_count - MAX_DAMAGE_NOTES);
	if (!TAKE(trace->surveyed, true))
		trace->end_ns = kerf_reader_totals(r->reader)->end_ns;
	TRY(delivery_pass_marks(r, INT64_MAX));
	r->now_ns = trace->end_ns;
	TELL_ALL(r, end);
	return 0;
}

int replay_run(struct replay *r)
{
	int result;
	TRY(replay_start(r));
	if (r->trace->offset < 0)
		stream_catch_interrupt();
	while ((result = replay_step(r)) > 0)
		continue;
	stream_release_interrupt();
	if (result < 0)
		r->input->voice->progress(r->trace->name, 0, 0);
	return result < 0 ? result : replay_finish(r);
}

int replay_survey(struct input *input, struct trace *trace, struct kerf_err *err)
{
	AUTO(replay_closep) struct replay *replay = NULL;
	if (trace->surveyed)
		return 0;
	TRY(input_keep(input, err));
	TRY(replay_open(input, trace, &replay, err));
	return replay_run(replay);
}

void replay_note_skipped(const struct replay *r)
{
	const struct assigner *assigner = &r->assigner;
	if (assigner->skipped)
		r->input->voice->note(
			"%s: %" PRIu64 " assignment%s had no effect; the first was %s",
			r->trace->name, assigner->skipped, assigner->skipped == 1 ? "" : "s",
			assigner->first_skipped.message);
}
