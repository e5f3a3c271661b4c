#include "analyze/model/delivery.h"

#include <stdio.h>

#include "analyze/model/hosts.h"
#include "analyze/model/resumption.h"
#include "format/cleanup.h"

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

int delivery_process(void *context, struct process *process, enum process_change change,
		     const struct run *event)
{
	struct replay *r = context;
	if (change == PROCESS_STARTED)
		TRY(scopes_started(&r->scopes, process, r->err));
	TELL_ALL(r, process, process, change, event);
	if (change != PROCESS_ENDED)
		return 0;
	r->endings[(uint32_t)process->pid % REPLAY_ENDINGS] =
		(struct ending){ process->pid, r->now_ns };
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

bool delivery_wants(void *context, const struct kerf_type *type, int field)
{
	struct replay *r = context;
	if (field < 0 && r->result == 0)
		r->result = make_route(r, type);
	if (r->result < 0)
		return false;
	const struct route *route = &r->routes[type->id];
	return route->state != TO_NO_STATE || (field < 0 ? route->count > 0 : route->fields[field]);
}

int delivery_gap(struct replay *r, const struct gap *gap)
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
	return delivery_gap(r, &gap);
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

int delivery_pass_marks(struct replay *r, int64_t time_ns)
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
		TRY(delivery_pass_marks(r, run_time(&event)));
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
	TRY(delivery_pass_marks(r, checkpoint->floor_ns - 1));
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

int delivery_batch(struct replay *r, const struct kerf_batch *batch)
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
