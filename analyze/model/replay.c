#include "analyze/model/replay.h"

#include <inttypes.h>
#include <stdio.h>

#include "analyze/model/hosts.h"
#include "analyze/model/resumption.h"
#include "analyze/model/stream.h"
#include "format/cleanup.h"
#include "libtrace/emit/protocol.h"
#include "libtrace/reader.h"
#include "libtrace/tape.h"

#define MAX_DAMAGE_NOTES 10
#define WAKE_NS (100 * NS_PER_MS)
/* A stream that is over by then is answered as a file is. */
#define FIRST_WAKE_NS (400 * NS_PER_MS)

/* Where the events of one type go. */
struct route {
	enum {
		TO_NO_STATE,
		TO_PROCESSES,
		TO_VARIABLES,
		TO_LOSSES,
		TO_WALL,
		TO_CHECKPOINT
	} state;
	bool *fields;
	struct consumer **consumers;
	size_t count;
};

#define TELL_ALL(replay, callback, ...)                                \
	for (struct consumer *c = (replay)->consumers; c; c = c->next) \
		if (c->callback)                                       \
	TRY(c->callback(c->context, ##__VA_ARGS__))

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

static int on_process(void *context, struct process *process, enum process_change change,
		      const struct run *event)
{
	struct replay *r = context;
	if (change == PROCESS_STARTED)
		TRY(scopes_started(&r->scopes, process, r->err));
	TELL_ALL(r, process, process, change, event);
	if (change != PROCESS_ENDED)
		return 0;
	process_release(TAKE(r->just_ended, process_hold(process)));
	return scopes_ended(&r->scopes, process, r->err);
}

static int choose_state(const struct replay *r, const struct kerf_type *type)
{
	if (checkpoint_owns(type))
		return r->needs_processes || r->needs_variables ? TO_CHECKPOINT : TO_NO_STATE;
	if (r->needs_processes && processes_wants(type))
		return TO_PROCESSES;
	if (r->needs_variables && assigner_wants(type))
		return TO_VARIABLES;
	if (!strcmp(type->name, "kerf:loss"))
		return TO_LOSSES;
	return strcmp(type->name, "kerf:clock") != 0 || host_of_type(type) >= 0 ? TO_NO_STATE
										: TO_WALL;
}

static int make_route(struct replay *r, const struct kerf_type *type)
{
	size_t most = 0;
	for (const struct consumer *c = r->consumers; c; c = c->next)
		most++;
	if (!ARRAY_RESERVE(r->routes, r->route_capacity, type->id + 1))
		return kerf_no_memory(r->err);
	struct route *route = &r->routes[type->id];
	bool is_others = r->trace->has_chosen_host && host_of_type(type) >= 0 &&
			 host_of_type(type) != r->trace->host;
	route->state = is_others ? TO_NO_STATE : choose_state(r, type);
	route->fields = ARENA_NEW(&r->arena, bool, type->field_count);
	route->consumers = ARENA_ARRAY(&r->arena, struct consumer *, most);
	if (!route->fields || !route->consumers)
		return kerf_no_memory(r->err);

	for (struct consumer *c = checkpoint_owns(type) || is_others ? NULL : r->consumers; c;
	     c = c->next) {
		int wanted = c->bind ? c->bind(c->context, type, route->fields) : 0;
		if (wanted < 0)
			return wanted;
		if (wanted)
			route->consumers[route->count++] = c;
	}
	return 0;
}

static bool wants(void *context, const struct kerf_type *type, int field)
{
	struct replay *r = context;
	if (field < 0 && r->result == 0)
		r->result = make_route(r, type);
	if (r->result < 0)
		return false;
	const struct route *route = &r->routes[type->id];
	return route->state != TO_NO_STATE || (field < 0 ? route->count > 0 : route->fields[field]);
}

static int open_gap(struct replay *r, const struct gap *gap)
{
	if (!r->trace->surveyed)
		TRY(losses_add(&r->trace->losses, gap, r->err));
	TELL_ALL(r, gap, gap);
	return 0;
}

static struct kerf_value field_of(const struct run *event, const char *name)
{
	return group_value(event->group, type_field(event->group->type, name), event->event);
}

static int take_loss(struct replay *r, const struct run *event)
{
	struct kerf_value source = field_of(event, "source"), count = field_of(event, "count");
	struct kerf_value until = field_of(event, "until_ns");
	struct gap gap = {
		.from_ns = run_time(event),
		.until_ns = MAX(run_time(event), value_integer(&until, INT64_MIN)),
		.count = MAX(value_integer(&count, KERF_UNKNOWN), KERF_UNKNOWN),
		.pid = run_origin(event)->pid,
		.tid = run_origin(event)->tid,
	};
	if (source.kind == KERF_STRING && !value_is_text(&source, "output"))
		snprintf(gap.source, sizeof(gap.source), "%.*s", (int)source.size, source.text);
	return open_gap(r, &gap);
}

static int take_assignments(struct replay *r, const struct run *run)
{
	if (r->scopes.each_process) {
		int32_t pid = run_origin(run)->pid;
		struct process *process = replay_process(r, pid);
		if (!process && pid != KERF_UNKNOWN)
			TRY(processes_start(&r->processes, pid, NULL, TIME_UNKNOWN, NULL, &process,
					    r->err));
		r->heir = run;
		TRY(scopes_enter(&r->scopes, process, r->err));
		r->heir = NULL;
	} else if (r->scopes.each_host) {
		TRY(scopes_enter_host(&r->scopes, host_of(run->group->type, run_origin(run)->pid),
				      r->err));
	}
	r->assigning = true;
	TRY(assigner_run(&r->assigner, r->scopes.current, run, r->err));
	r->assigning = false;
	if (r->assigner.refused)
		return kerf_fail(r->err, E2BIG,
				 "%s has more than %u variables at once; remove old ones with nil",
				 r->trace->name, SCOPES_MAX_VARIABLES);
	return 0;
}

static int deliver(struct replay *r, const struct route *route, const struct run *run)
{
	r->now_ns = run_time(run);
	if (route->state == TO_VARIABLES) {
		TRY(take_assignments(r, run));
	} else if (route->state == TO_PROCESSES) {
		TRY(processes_run(&r->processes, run, r->err));
	} else if (route->state == TO_LOSSES) {
		TRY(take_loss(r, run));
	} else if (route->state == TO_WALL) {
		struct kerf_value wall = field_of(run, "wall_ns");
		TRY(wall_add(&r->trace->wall, r->now_ns, value_integer(&wall, -1), r->err));
	}
	for (size_t i = 0; i < route->count; i++)
		if (!route->consumers[i]->has_batch)
			TRY(route->consumers[i]->run(route->consumers[i]->context, run));
	return 0;
}

static int pass_marks(struct replay *r, int64_t time_ns)
{
	while (UNLIKELY(time_ns >= r->mark_ns) && r->mark_ns != INT64_MAX) {
		r->now_ns = TAKE(r->mark_ns, INT64_MAX);
		TELL_ALL(r, marked);
	}
	return 0;
}

/* A run is never copied whole: a wide load of what was just stored in parts stalls. */
static int take_run(struct replay *r, const struct run *whole, bool assigned)
{
	struct route bare, *route = &r->routes[whole->group->type->id];
	if (assigned && route->state == TO_VARIABLES) {
		bare = *route;
		bare.state = TO_NO_STATE;
		route = &bare;
	}
	if (!whole->group->columns || route->state == TO_CHECKPOINT)
		return 0;
	struct run run = run_first(whole);
	run.count = whole->count;
	while (run.count && run.batch->times_ns[run.row + run.count - 1] > r->stop_ns)
		run.count--;

	bool is_plain = route->state == TO_NO_STATE ||
			(route->state == TO_VARIABLES && !r->scopes.each_process);
	if (is_plain && run.count && !r->one_by_one &&
	    run.batch->times_ns[run.row + run.count - 1] < r->mark_ns)
		return deliver(r, route, &run);
	for (struct run event = run_first(&run); run_has(&run, &event); run_step(&event)) {
		TRY(pass_marks(r, run_time(&event)));
		TRY(deliver(r, route, &event));
	}
	return 0;
}

static int recall(struct replay *r, const struct run *run)
{
	const struct route *route = &r->routes[run->group->type->id];
	for (struct run event = run_first(run); route->state == TO_LOSSES && run_has(run, &event);
	     run_step(&event))
		TRY(take_loss(r, &event));
	for (size_t i = 0; i < route->count; i++)
		if (route->consumers[i]->recall)
			TRY(route->consumers[i]->recall(route->consumers[i]->context, run));
	return 0;
}

static int take_checkpoint(struct replay *r, const struct kerf_batch *checkpoint)
{
	TRY(pass_marks(r, checkpoint->floor_ns - 1));
	if ((r->now_ns = checkpoint->floor_ns) > r->stop_ns)
		return 0;
	r->resuming = checkpoint->resumes;
	TRY(resumption_restore(r, checkpoint));
	runs_start(&r->runs, checkpoint);
	for (const struct run *run; checkpoint->resumes && (run = runs_next(&r->runs));)
		TRY(run->group->columns ? recall(r, run) : 0);
	r->resuming = false;
	TELL_ALL(r, resumed, checkpoint);
	return 0;
}

/* Whether its types are independent of each other, which a loss or a process's end is not. */
static bool is_steady(const struct replay *r, const struct kerf_batch *batch)
{
	if (r->one_by_one || batch->late ||
	    batch->times_ns[batch->rows - 1] > MIN(r->stop_ns, r->mark_ns - 1))
		return false;
	for (uint32_t i = 0; i < batch->group_count; i++) {
		const struct route *route = &r->routes[batch->groups[i].type->id];
		if (route->state == TO_PROCESSES || route->state == TO_LOSSES)
			return false;
	}
	return true;
}

static int offer_batch(struct replay *r, const struct kerf_batch *batch)
{
	for (struct consumer *c = r->consumers; c; c = c->next) {
		int taken = c->batch && is_steady(r, batch) ? c->batch(c->context, batch) : 0;
		TRY(taken);
		c->has_batch = taken;
	}
	return 0;
}

/* 1 if the batch's assignments were taken all at once. */
static int take_steady(struct replay *r, const struct kerf_batch *batch)
{
	if (scopes_are_apart(&r->scopes) || !is_steady(r, batch))
		return 0;
	int taken = assigner_resolve(&r->assigner, &r->scopes.shared, batch, r->err);
	if (taken > 0 && r->take_steady)
		taken = r->take_steady(r->scopes.listener.context, batch);
	if (taken > 0)
		TRY(assigner_conclude(&r->assigner, batch, r->err));
	return taken;
}

static bool has_work(const struct replay *r, const struct kerf_batch *batch, bool assigned)
{
	for (uint32_t i = 0; i < batch->group_count; i++) {
		const struct route *route = &r->routes[batch->groups[i].type->id];
		if (route->state != TO_NO_STATE && !(assigned && route->state == TO_VARIABLES))
			return true;
		for (size_t c = 0; c < route->count; c++)
			if (!route->consumers[c]->has_batch)
				return true;
	}
	return false;
}

static int take_batch(struct replay *r, const struct kerf_batch *batch)
{
	if (batch->checkpoint)
		return take_checkpoint(r, batch);
	/* A file that is still growing must give each pass the same events. */
	if (r->trace->surveyed && batch->floor_ns > r->trace->end_ns)
		return 0;

	int steady = 0;
	r->floor_ns = batch->floor_ns;
	r->batch_is_late = batch->late;
	if (r->needs_variables) {
		TRY(assigner_start(&r->assigner, batch, r->err));
		TRY(steady = take_steady(r, batch));
	}
	TRY(offer_batch(r, batch));
	if (has_work(r, batch, steady)) {
		runs_start(&r->runs, batch);
		for (const struct run *run; (run = runs_next(&r->runs));)
			TRY(take_run(r, run, steady));
	}
	TELL_ALL(r, batch_end);
	return 0;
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

	TRY(pass_marks(r, damage->until_ns));
	r->now_ns = MAX(r->now_ns, damage->from_ns);
	return open_gap(r, &(struct gap){ damage->from_ns, damage->until_ns, damage->events,
					  KERF_UNKNOWN, KERF_UNKNOWN, "", true });
}

static bool stands_in(const struct replay *r, const struct kerf_batch *checkpoint)
{
	struct omitted omitted = checkpoint_omitted(checkpoint);
	return checkpoint->checkpoint && !r->trace->hosts && omitted.loss_until_ns < r->start_ns &&
	       !(r->needs_variables && (omitted.variables || omitted.loss_until_ns != INT64_MIN)) &&
	       !(r->needs_processes && omitted.processes);
}

/* Seeks, if the checkpoint there lacks nothing that is needed, and hides no loss that matters. */
static int skip_ahead(struct replay *r)
{
	const struct kerf_batch *batch;
	AUTO(reader_closep) struct kerf_reader *probe = NULL;
	if (r->start_ns <= 0 || r->trace->offset < 0)
		return 0;
	TRY(trace_open(r->trace, &probe, r->err));
	bool whole = kerf_reader_seek(probe, r->start_ns, NULL) > 0 &&
		     kerf_reader_next_batch(probe, &batch, NULL) > 0 && stands_in(r, batch);
	r->has_leapt = whole && kerf_reader_seek(r->reader, r->start_ns, NULL) > 0;
	return 0;
}

int replay_start(struct replay *r)
{
	r->needs_processes |= r->scopes.each_process;
	r->scopes.each_host = trace_mixes_hosts(r->trace) && !r->scopes.each_process;
	r->processes.changed = on_process;
	r->processes.context = r;
	scopes_init(&r->scopes);
	TRY(skip_ahead(r));
	kerf_reader_select(r->reader, wants, r);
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
	TRY(result < 0 ? take_damage(r) : take_batch(r, batch));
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
	TRY(pass_marks(r, INT64_MAX));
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
