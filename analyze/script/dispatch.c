/* Reads a trace, and calls a script's handlers. */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "analyze/script/record.h"
#include "analyze/view/terminal.h"
#include "format/text.h"

static const char *const pair_names[] = { "time_ns", "end_ns", "duration_ns", "pid", "tid",
					  "cpu",     "comm",   "name",	      "key", "args" };
static const char *const loss_names[] = { "time_ns", "until_ns", "pid", "tid", "source", "count" };

struct bound_type {
	struct layout *layout;
	int *functions; /* ends with 0 */
};

static bool is_like(const char *form, const void *glob)
{
	return !strcmp(glob, form) || !fnmatch(glob, form, 0);
}

static bool handles(const struct handler *h, const struct kerf_type *type)
{
	for (size_t i = 0; i < h->glob_count; i++)
		if (type_answers(type->name, strlen(type->name), is_like, h->globs[i]) &&
		    (!type_attribute(type, "bookkeeping") || strcmp(h->globs[i], "*") != 0))
			return true;
	return false;
}

static int call(struct script *s, int function, int count)
{
	TRY(script_call(s, function, count));
	return s->is_stopped ? -ECANCELED : 0;
}

static const struct layout *layout_for(struct script *s, const struct kerf_type *type)
{
	return s->types[type->id].layout ?: (s->types[type->id].layout = layout_of_type(s, type));
}

static int on_bind(void *context, const struct kerf_type *type, bool *fields)
{
	struct script *s = context;
	size_t count = 0;
	for (const struct handler *h = s->events; h; h = h->next)
		count += handles(h, type);
	if (!ARRAY_RESERVE(s->types, s->type_capacity, type->id + 1))
		return kerf_no_memory(s->err);
	if (!count || !selection_has_type(s->selection, type))
		return 0;
	int *next = s->types[type->id].functions = ARENA_NEW(&s->arena, int, count + 1);
	if (!next)
		return kerf_no_memory(s->err);
	for (const struct handler *h = s->events; h; h = h->next)
		if (handles(h, type))
			*next++ = h->function;
	memset(fields, true, type->field_count);
	sources_add(&s->sources, type);
	return 1;
}

static void push_event(struct script *s, const struct run *event)
{
	struct kerf_value fields[KERF_MAX_FIELDS];
	const struct kerf_origin *origin = run_origin(event);
	group_values(event->group, event->event, fields);
	record_push_event(
		s, layout_for(s, event->group->type), run_time(event), origin,
		process_part(replay_process(s->selection->replay, origin->pid), IMAGE_COMM),
		fields);
}

static int on_run(void *context, const struct run *run)
{
	struct script *s = context;
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event)) {
		struct subject subject = subject_of(&event);
		if (!selection_takes(s->selection, &subject))
			continue;
		s->now_ns = subject.time_ns;
		push_event(s, &event);
		for (const int *function = s->types[run->group->type->id].functions; *function;
		     function++)
			TRY(call(s, *function, 1));
		lua_pop(s->lua, 1);
	}
	return 0;
}

static uint32_t derived_of(const struct handler *h)
{
	return h->pairing->spec->builtin ? h->pairing->spec->builtin->fields & ~DERIVED(NAME) : 0;
}

static int on_pair(void *context, const struct whole_pair *pair)
{
	struct handler *h = context;
	struct script *s = h->script;
	const struct open *open = pair->open;
	if (!pair->end)
		return 0;
	struct kerf_value values[COUNT_OF(pair_names) + DERIVED_COUNT] = {
		value_signed(open->time_ns), pair->end_ns, pair->duration_ns, value_if_known(open->origin.pid),
		value_if_known(open->origin.tid), value_if_known(open->origin.cpu), pair->comm, pair->name,
		pair->reading->values[s->key_name], pair->reading->values[s->args_name],
	}, *next = values + COUNT_OF(pair_names);
	for (uint32_t bits = derived_of(h); bits; bits &= bits - 1)
		*next++ = pair->derived[__builtin_ctz(bits)];
	record_push(s, h->layout, values, 2);
	if (pair->type) {
		record_push_event(s, layout_for(s, pair->type), open->time_ns, &open->origin,
				  pair->comm, pair->fields);
		lua_setiuservalue(s->lua, -2, 1);
	}
	if (pair->end->event) {
		push_event(s, pair->end->event);
		lua_setiuservalue(s->lua, -2, 2);
	}
	s->now_ns = pair->end_ns.i;
	TRY(call(s, h->function, 1));
	lua_pop(s->lua, 1);
	return 0;
}

static int on_unmatched(void *context, enum pair_side side UNUSED, int group UNUSED,
			int64_t time_ns)
{
	struct handler *h = context;
	h->unmatched += selection_has_time(h->script->selection, time_ns);
	return 0;
}

static int on_gap(void *context, const struct gap *gap)
{
	struct script *s = context;
	const struct kerf_value values[] = {
		value_signed(gap->from_ns),
		gap->until_ns == INT64_MAX ? VALUE_ABSENT : value_signed(gap->until_ns),
		value_if_known(gap->pid),
		value_if_known(gap->tid),
		value_string(gap_source(gap)),
		value_if_known(gap->count),
	};
	if (!s->hooks[HOOK_LOSS] || gap->until_ns < s->selection->from_ns ||
	    gap->from_ns >= s->selection->to_ns)
		return 0;
	s->loss_layout = s->loss_layout ?: layout_of_names(s, loss_names, COUNT_OF(loss_names));
	record_push(s, s->loss_layout, values, 0);
	for (const struct handler *h = s->hooks[HOOK_LOSS]; h; h = h->next)
		TRY(call(s, h->function, 1));
	lua_pop(s->lua, 1);
	return 0;
}

static struct handler *next_timer(const struct script *s)
{
	struct handler *first = s->timers;
	for (struct handler *h = first; h; h = h->next)
		first = h->due_ns < first->due_ns ? h : first;
	return first && first->due_ns <= s->selection->to_ns ? first : NULL;
}

/* Calls the timers up to a time that the trace has reached, and marks the next. */
static int pass_time(struct script *s, int64_t time_ns)
{
	struct replay *replay = s->selection->replay;
	int64_t reached_ns = kerf_reader_totals(replay->reader)->end_ns;
	struct handler *h;
	for (; (h = next_timer(s)) && h->due_ns <= MIN(time_ns, reached_ns);
	     h->due_ns += h->period_ns) {
		lua_pushinteger(s->lua, s->now_ns = h->due_ns);
		TRY(call(s, h->function, 1));
		lua_pop(s->lua, 1);
	}
	replay->mark_ns = h && time_ns <= reached_ns ? h->due_ns : INT64_MAX;
	return 0;
}

static int on_marked(void *context)
{
	struct script *s = context;
	return pass_time(s, s->selection->replay->now_ns);
}

static int on_batch_end(void *context)
{
	return pass_time(context, INT64_MIN);
}

static int on_waiting(void *context, int64_t floor_ns)
{
	struct script *s = context;
	TRY(pass_time(s, floor_ns));
	TRY(printer_flush(s, true));
	return fflush(stdout) ? kerf_fail(s->err, errno, "cannot write the output: %m") : 0;
}

static int attach_pair(struct script *s, struct handler *h)
{
	const char *names[COUNT_OF(pair_names) + DERIVED_COUNT];
	unsigned count = COUNT_OF(pair_names);
	memcpy(names, pair_names, sizeof(pair_names));
	for (uint32_t bits = derived_of(h); bits; bits &= bits - 1)
		names[count++] = derived_fields[__builtin_ctz(bits)].name;
	h->layout = h->layout ?: layout_of_names(s, names, count);
	h->pairing->selection = s->selection;
	h->pairing->grouping = &s->grouping;
	h->pairing->context = h;
	h->pairing->reads_all = h->pairing->reads_events = true;
	h->pairing->whole = on_pair;
	h->pairing->unmatched = on_unmatched;
	return pairing_attach(h->pairing);
}

void dispatch_detach(struct script *s)
{
	for (struct handler *h = s->pairs; h; h = h->next)
		pairing_detach(h->pairing);
	for (size_t i = 0; i < s->type_capacity; i++) {
		if (s->types[i].layout)
			s->types[i].layout->type = NULL;
		s->types[i] = (struct bound_type){ 0 };
	}
}

static int open_trace(struct script *s, struct trace *trace)
{
	struct selection *selection = s->selection;
	struct names *names = &selection->syntax.names;
	dispatch_detach(s);
	if (s->pairs) {
		TRY(s->key_name =
			    names_add(names, "key", false, s->pairs->pairing->spec->place, s->err));
		TRY(s->args_name = names_add(names, "args", false, s->pairs->pairing->spec->place,
					     s->err));
	}
	TRY(selection_open(selection, s->input, trace, s->err));
	struct replay *replay = selection->replay;
	replay->needs_processes = true;
	replay->needs_variables |= s->keeps_variables;
	replay->one_by_one |= s->keeps_variables || s->pairs;
	s->consumer = (struct consumer){ on_bind,
					 on_run,
					 .gap = on_gap,
					 .marked = on_marked,
					 .waiting = on_waiting,
					 .batch_end = on_batch_end,
					 .context = s };
	for (struct handler *h = s->pairs; h; h = h->next)
		TRY(attach_pair(s, h));
	replay_add(replay, &s->consumer);
	if (!s->pairs) {
		replay->until_ns = selection->to_ns;
		replay->stop_ns = selection->to_ns - 1;
		selection_allow_seek(selection, INT64_MAX);
	}
	return 0;
}

int script_read(struct script *s, struct trace *trace)
{
	TRY(open_trace(s, trace));
	struct replay *replay = s->selection->replay;
	s->has_begun = true;
	s->now_ns = s->selection->from.kind ? s->selection->from_ns : 0;
	for (struct handler *h = s->timers; h; h = h->next)
		h->due_ns = s->now_ns + h->period_ns;
	lua_pushstring(s->lua, trace->path);
	for (const struct handler *h = s->hooks[HOOK_START]; h; h = h->next)
		TRY(script_call(s, h->function, 1));
	int result = s->is_stopped ? 0 : pass_time(s, INT64_MIN) ?: replay_run(replay);
	lua_settop(s->lua, 1);
	TRY(s->is_stopped && result == -ECANCELED ? 0 : result);
	if (!s->is_stopped)
		s->now_ns = MIN(trace->end_ns, s->selection->to_ns);

	for (uint32_t id = 0; id < kerf_reader_type_count(replay->reader); id++) {
		const struct kerf_type *type = kerf_reader_type(replay->reader, id);
		for (struct handler *h = type ? s->events : NULL; h; h = h->next)
			h->is_met |= handles(h, type);
		for (struct handler *h = type ? s->pairs : NULL; h; h = h->next) {
			const struct builtin_pair *kind = h->pairing->spec->builtin;
			h->is_met |= kind && kind->begins_with && kind->begins_with(kind, type);
		}
	}
	for (struct handler *h = s->pairs; h; h = h->next) {
		h->is_met |= h->pairing->begins || h->pairing->ends;
		sources_join(&s->sources, &h->pairing->sources);
	}
	return 0;
}

static void describe_lack(struct script *s, const struct handler *h, const char *advice,
			  struct kerf_err *ret)
{
	const struct kerf_reader *reader = s->selection->replay->reader;
	const struct builtin_pair *kind = h->pairing ? h->pairing->spec->builtin : NULL;
	struct nearest nearest = { .wanted = h->text };
	s->text.len = 0;
	for (uint32_t id = 0; id < kerf_reader_type_count(reader) && !h->pairing; id++) {
		const struct kerf_type *type = kerf_reader_type(reader, id);
		if (type && kerf_reader_type_events(reader, id))
			nearest_offer(&nearest,
				      strchr(h->text, ':')
					      ? type->name
					      : (strchr(type->name, ':') ?: type->name - 1) + 1);
	}
	if (*advice || kind)
		buffer_printf(&s->text, "; %s", *advice ? advice : kind->absence);
	else
		nearest_describe(&nearest, &s->text);
	error_describe(ret, ENOENT, "the trace has no %s '%.200s'%s",
		       h->pairing ? "pair" : "type of event", h->text, buffer_string(&s->text));
}

/* A script that has got nothing at all would print zeros that mean nothing. */
int dispatch_review(struct script *s, const char *advice)
{
	struct handler *const lists[] = { s->pairs, s->events };
	bool is_any_met = s->is_stopped;
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		for (const struct handler *h = lists[i]; h; h = h->next)
			is_any_met |= h->is_met;
	for (size_t i = 0; i < COUNT_OF(lists) && !s->is_stopped; i++)
		for (const struct handler *h = lists[i]; h; h = h->next) {
			if (h->unmatched)
				terminal_note("%s: %" PRIu64 " unmatched, which no handler gets",
					      h->text, h->unmatched);
			if (h->is_met)
				continue;
			describe_lack(s, h, advice, s->err);
			if (!is_any_met)
				return -ENOENT;
			terminal_note("%s", s->err->message);
		}
	return 0;
}
