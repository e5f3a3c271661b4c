#include "analyze/edit/excerpt.h"

#include <inttypes.h>

#include "analyze/edit/pace.h"
#include "analyze/edit/rehost.h"
#include "analyze/model/hosts.h"
#include "format/cleanup.h"
#include "libtrace/tape.h"

struct excerpt_plan {
	enum {
		IF_SELECTED,
		IF_PROCESS_KEPT,
		IF_SAMPLES_KEPT,
		ALWAYS
	} need;
	bool is_selected, is_level, is_assignment, is_sparse;
	int child_pid;
};

struct excerpt {
	struct excerpt_request *request;
	struct selection *selection;
	struct replay *replay;
	struct consumer consumer;
	struct excerpt_plan *plans; /* by type id */
	size_t plan_capacity;
	bool picks; /* among the events of its time */

	/* What a first reading has found, where it picks. */
	struct slots kept; /* the ids of processes */
	int64_t first_ns;
	bool has_samples;

	struct copy copy;
	struct rehost rehost;
	struct pace pace;
	bool has_begun, has_state;
	int64_t from_ns;
	struct levels levels;
	struct omitted omitted;
	uint64_t passed_assignments; /* since the state was last written */
};

static void excerpt_free(struct excerpt **excerpt)
{
	struct excerpt *x = *excerpt;
	if (!x)
		return;
	levels_free(&x->levels);
	copy_free(&x->copy);
	rehost_free(&x->rehost);
	slots_free(&x->kept);
	free(x->plans);
	free(x);
}

static int on_bind(void *context, const struct kerf_type *type, bool *fields)
{
	struct excerpt *x = context;
	if (!ARRAY_RESERVE(x->plans, x->plan_capacity, type->id + 1))
		return kerf_no_memory(x->replay->err);
	struct excerpt_plan *plan = &x->plans[type->id];
	*plan = (struct excerpt_plan){
		.is_selected = selection_has_type(x->selection, type),
		.is_level = levels_want(type),
		.is_assignment = assigner_wants(type),
		.is_sparse = type_attribute(type, "sparse"),
		.child_pid = strcmp(type->name, "proc:fork") ? -1 : type_field(type, "child_pid"),
	};
	if (processes_wants(type))
		plan->need = IF_PROCESS_KEPT;
	else if (!strcmp(type->name, "kerf:sweep"))
		plan->need = IF_SAMPLES_KEPT;
	else if (!strcmp(type->name, "kerf:loss") || !strcmp(type->name, "kerf:clock"))
		plan->need = ALWAYS;
	x->request->any_type |= plan->is_selected;
	if (!plan->is_selected && plan->need == IF_SELECTED && !plan->is_assignment)
		return 0;
	memset(fields, true, type->field_count);
	TRY(x->copy.edition && plan->is_selected ? copy_type(&x->copy, type) : 0);
	return 1;
}

static bool is_selected(struct excerpt *x, const struct run *event)
{
	struct subject subject = subject_of(event);
	struct reading reading;
	return x->plans[event->group->type->id].is_selected &&
	       (!x->picks || selection_keeps(x->selection, &subject, NULL, &reading));
}

/* A fork is about its child. */
static const struct process *process_of(const struct excerpt *x, const struct run *event)
{
	struct kerf_value child =
		group_value(event->group, x->plans[event->group->type->id].child_pid, event->event);
	return replay_process(x->replay, (int32_t)value_integer(&child, run_origin(event)->pid));
}

static bool is_kept(void *context, const struct process *process)
{
	const struct excerpt *x = context;
	return !x->picks || (process && slots_find(&x->kept, hash_word(0, process->id)));
}

static int foresee_run(void *context, const struct run *run)
{
	struct excerpt *x = context;
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event)) {
		if (!selection_has_time(x->selection, run_time(&event)) || !is_selected(x, &event))
			continue;
		x->first_ns = MIN(x->first_ns, run_time(&event));
		x->has_samples |= x->plans[run->group->type->id].is_sparse;
		for (const struct process *p = process_of(x, &event); p && !is_kept(x, p);
		     p = p->parent)
			if (!slots_add_number(&x->kept, hash_word(0, p->id), 1))
				return kerf_no_memory(x->replay->err);
	}
	return 0;
}

static int open_replay(struct excerpt *x, struct input *input, struct kerf_err *err)
{
	TRY(selection_open(x->selection, input, input->traces, err));
	x->replay = x->selection->replay;
	x->replay->until_ns = x->selection->to_ns;
	x->replay->needs_processes = true;
	replay_add(x->replay, &x->consumer);
	return 0;
}

static int foresee(struct excerpt *x, struct input *input, struct kerf_err *err)
{
	x->consumer = (struct consumer){ .bind = on_bind, .run = foresee_run, .context = x };
	TRY(input_keep(input, err));
	TRY(open_replay(x, input, err));
	return replay_run(x->replay);
}

static int put_state_row(void *context, const struct kerf_type *type, int64_t time_ns,
			 const struct kerf_origin *origin, struct kerf_value *values,
			 struct kerf_err *err UNUSED)
{
	return copy_state_row(&((struct excerpt *)context)->copy, type, time_ns, origin, values);
}

static int write_state_of(struct excerpt *x, const struct variables *variables,
			  struct pid_range about)
{
	struct edition *e = x->request->edition;
	struct state_view view = { &x->replay->processes,
				   variables,
				   &x->levels,
				   x->omitted,
				   MAX(x->replay->now_ns, x->from_ns),
				   put_state_row,
				   is_kept,
				   x };
	view.omitted.about = about;
	TRY(checkpoint_describe(&view, e->err));
	return edition_check(e, writer_resume(e->writer, view.time_ns + x->copy.shift_ns, e->err));
}

static int write_state(struct excerpt *x)
{
	struct scopes *scopes = &x->replay->scopes;
	for (int host = 0; scopes->each_host && host < (int)x->replay->trace->hosts; host++) {
		TRY(scopes_enter_host(scopes, host, x->replay->err));
		TRY(write_state_of(x, scopes->current, host_pids(host, 1)));
	}
	TRY(scopes->each_host ? 0 : write_state_of(x, &scopes->shared, ALL_PIDS));
	levels_free(&x->levels);
	x->passed_assignments = 0;
	return 0;
}

static int write_start(struct excerpt *x)
{
	const struct replay *r = x->replay;
	struct edition *e = x->request->edition;
	struct kerf_value start = replay_fact(r, "start_ns"),
			  within = replay_fact(r, PART_START_FACT);
	struct kerf_value whole = replay_fact(r, PART_OF_FACT);
	if (r->trace->wall.count)
		TRY(edition_fact(e, "wall_ns", value_signed(wall_at(&r->trace->wall, x->from_ns))));
	if (value_is_integer(&start))
		TRY(edition_fact(e, "start_ns",
				 value_signed((int64_t)(start.u + (uint64_t)x->from_ns))));
	TRY(edition_fact(e, PART_START_FACT,
			 value_signed((int64_t)((uint64_t)value_integer(&within, 0) +
						(uint64_t)x->from_ns))));
	if (!value_is_integer(&whole))
		whole = (struct kerf_value){ KERF_POINTER,
					     .u = kerf_reader_totals(r->reader)->recording };
	whole.u += r->trace->has_chosen_host ? (uint64_t)r->trace->host + 1 : 0;
	return edition_fact(e, PART_OF_FACT, whole);
}

/* The second mark gives the first selected event the variables that it had. */
static int on_marked(void *context)
{
	struct excerpt *x = context;
	if (TAKE(x->has_begun, true))
		return x->passed_assignments ? write_state(x) : 0;
	TRY(x->copy.is_moved ? write_start(x) : 0);
	x->replay->mark_ns = x->first_ns;
	return x->from_ns || x->has_state ? write_state(x) : 0;
}

static int on_recall(void *context, const struct run *run)
{
	struct excerpt *x = context;
	const struct excerpt_plan *plan = &x->plans[run->group->type->id];
	for (struct run event = run_first(run); plan->is_level && run_has(run, &event);
	     run_step(&event)) {
		if (!strcmp(run->group->type->name, "kerf:loss"))
			omitted_add_loss(&x->omitted, run->group, event.event);
		if (plan->need == ALWAYS || (plan->need == IF_SAMPLES_KEPT && x->has_samples) ||
		    is_selected(x, &event))
			TRY(levels_run(&x->levels, &x->replay->processes, &event, x->replay->err));
	}
	return 0;
}

static int on_resumed(void *context, const struct kerf_batch *checkpoint)
{
	struct excerpt *x = context;
	omitted_join(&x->omitted, checkpoint_omitted(checkpoint));
	x->has_state = true;
	return x->has_begun && checkpoint->floor_ns < x->selection->to_ns ? write_state(x) : 0;
}

static int take_event(struct excerpt *x, const struct run *event)
{
	const struct excerpt_plan *plan = &x->plans[event->group->type->id];
	bool selected = is_selected(x, event);
	x->request->any_event |= selected;
	if (!selected && plan->need != ALWAYS &&
	    !(plan->need == IF_SAMPLES_KEPT && x->has_samples) &&
	    !(plan->need == IF_PROCESS_KEPT && is_kept(x, process_of(x, event)))) {
		x->passed_assignments += plan->is_assignment;
		return 0;
	}
	TRY(x->pace.speed > 0 ? pace_await(&x->pace, run_time(event) + x->copy.shift_ns) : 0);
	return copy_event(&x->copy, event);
}

static int on_run(void *context, const struct run *run)
{
	struct excerpt *x = context;
	if (!x->has_begun)
		return on_recall(x, run);
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event))
		TRY(selection_has_time(x->selection, run_time(&event)) ? take_event(x, &event) : 0);
	return 0;
}

/* Other gaps are events already. */
static int on_gap(void *context, const struct gap *gap)
{
	struct excerpt *x = context;
	if (!gap->is_damage || gap->from_ns >= x->selection->to_ns)
		return 0;
	x->omitted.is_stale |= !x->has_begun;
	return x->has_begun ? copy_gap(&x->copy, gap->count,
				       MAX(gap->from_ns, x->selection->from_ns), gap->until_ns)
			    : 0;
}

static int note_selection(struct excerpt *x)
{
	struct kerf_err note;
	error_describe(&note, 0, "it has only the events of %s", x->request->selection_text);
	if (x->passed_assignments)
		error_describe(
			&note, 0,
			"%s; %" PRIu64
			" assignment%s left out, so a variable may lack a value or keep an old one",
			note.message, x->passed_assignments,
			x->passed_assignments == 1 ? " is" : "s are");
	if (x->passed_assignments && x->request->any_event)
		x->replay->input->voice->note("%s: %s", x->request->edition->name, note.message);
	return copy_fact(&x->copy, NULL, "note:selection", value_string(note.message));
}

static int start_copy(struct excerpt *x)
{
	const struct trace *trace = x->replay->trace;
	struct copy *c = &x->copy;
	x->from_ns = MAX(x->selection->from_ns, 0);
	x->replay->mark_ns = MAX(x->selection->from_ns, -KERF_MAX_TIME_NS);
	x->replay->needs_variables = true;
	x->pace = (struct pace){ .edition = x->request->edition, .speed = x->request->speed };
	c->edition = x->request->edition;
	c->reader = x->replay->reader;
	c->steps = x->request->steps;
	c->shift_ns = -x->from_ns;
	c->is_moved = !selection_is_empty(x->selection) || trace->has_chosen_host;
	if (trace->has_chosen_host) {
		rehost_prepare(&x->rehost, trace, -trace->host, false, c->edition->err);
		struct copy_step **last = &c->steps;
		while (*last)
			last = &(*last)->next;
		*last = &x->rehost.step;
	}
	TRY(x->picks ? edition_fact(c->edition, SELECTION_FACT, value_bool(true)) : 0);
	return copy_start(c);
}

int excerpt_write(struct excerpt_request *request, struct query *query, struct input *input)
{
	struct kerf_err *err = request->edition->err;
	struct selection *selection = &query->selection;
	AUTO(excerpt_free) struct excerpt *x = calloc(1, sizeof(*x));
	if (!x)
		return kerf_no_memory(err);
	x->request = request;
	x->selection = selection;
	x->picks = selection->where || selection->during;
	x->has_samples = !x->picks;
	x->first_ns = INT64_MAX;
	x->omitted = NOTHING_OMITTED;
	TRY(x->picks ? foresee(x, input, err) : 0);

	x->consumer = (struct consumer){ .bind = on_bind,
					 .run = on_run,
					 .gap = on_gap,
					 .recall = on_recall,
					 .resumed = on_resumed,
					 .marked = on_marked,
					 .context = x };
	TRY(open_replay(x, input, err));
	TRY(start_copy(x));
	TRY(replay_run(x->replay));
	TRY(selection_review(selection, false));
	TRY(survey_glance(&query->known, x->replay));
	TRY(selection_diagnose(selection, &query->known, input->voice, err));

	int64_t end_ns = MAX(MIN(input->traces->end_ns, selection->to_ns) - x->from_ns, 0);
	TRY(x->picks ? note_selection(x) : 0);
	TRY(copy_finish(&x->copy, input->damaged));
	TRY(request->speed > 0 ? pace_await(&x->pace, end_ns) : 0);
	return edition_finish(request->edition, end_ns);
}
