#include "analyze/commands/rows.h"
#include "analyze/view/call_lines.h"
#include "analyze/view/event_line.h"
#include "format/text.h"

#define PRINT_BYTES (64u << 10)
#define WHO_WIDTH 28

enum {
	OPT_RAW = OWN_OPTION
};

struct dumped_type {
	struct event_layout layout;
	bool is_selected, is_call; /* the second: of a system call or a function */
};

struct dump {
	struct call *call;
	struct replay *replay;
	struct dumped_type *types; /* by id */
	size_t type_capacity;
	struct call_lines lines;
	bool joins_calls, has_entry;
	uint32_t types_asked; /* whether they are selected entries */
	struct arena arena;
	struct buffer out;
	bool any_type, any_event;

	/* The last event's origin as text. */
	struct buffer who;
	struct kerf_origin origin;
	bool who_is_stale;
	struct kerf_value fields[2 * KERF_MAX_FIELDS];
};

static void dump_free(struct dump *d)
{
	free(d->types);
	call_lines_free(&d->lines);
	arena_free(&d->arena);
	buffer_free(&d->out);
	buffer_free(&d->who);
}

static bool selects_an_entry(struct dump *d)
{
	const struct kerf_reader *reader = d->replay->reader;
	enum pair_side side;
	while (!d->has_entry && d->types_asked < kerf_reader_type_count(reader)) {
		const struct kerf_type *type = kerf_reader_type(reader, d->types_asked++);
		d->has_entry = type && selection_has_type(&d->call->query.selection, type) &&
			       (calls_begin_with(NULL, type) ||
				nests_kind_of(type, &side) == NEST_FUNCTION);
	}
	return d->has_entry;
}

/* An exit ends the line of its entry, selected or not. */
static int on_bind(void *context, const struct kerf_type *type, bool *fields)
{
	struct dump *d = context;
	if (!ARRAY_RESERVE(d->types, d->type_capacity, type->id + 1))
		return kerf_no_memory(&d->call->err);
	struct dumped_type *own = &d->types[type->id];
	int is_call = d->joins_calls ? call_lines_bind(&d->lines, type, fields) : 0;
	TRY(is_call);
	own->is_call = is_call;
	own->is_selected = selection_has_type(&d->call->query.selection, type) &&
			   (d->call->query.selection.types || !type_attribute(type, "bookkeeping"));
	if (!own->is_selected && !(is_call && selects_an_entry(d)))
		return 0;
	memset(fields, true, type->field_count);
	d->any_type |= own->is_selected;
	TRY(event_layout_make(type, &d->arena, &own->layout, &d->call->err));
	return 1;
}

static int on_gap(void *context, const struct gap *gap)
{
	struct dump *d = context;
	if (strcmp(gap->source, "app") != 0)
		call_lines_forget(&d->lines, &d->out);
	return 0;
}

static int on_process(void *context, struct process *process UNUSED,
		      enum process_change change UNUSED, const struct run *event UNUSED)
{
	((struct dump *)context)->who_is_stale = true;
	return 0;
}

/* "make 4711/4713 [2]": the name, the pid, any other tid, and the CPU. */
static void describe_origin(struct dump *d, const struct kerf_origin *origin)
{
	struct kerf_value comm = process_part(replay_process(d->replay, origin->pid), IMAGE_COMM);
	struct buffer *who = &d->who;
	who->len = 0;
	buffer_text(who, "  ");
	if (comm.kind != KERF_ABSENT) {
		render_readable(who, &comm, NULL);
		buffer_byte(who, ' ');
	}
	if (origin->pid != KERF_UNKNOWN)
		render_signed(who, origin->pid);
	if (origin->tid == 0 && origin->pid == KERF_UNKNOWN) {
		buffer_text(who, "(idle)");
	} else if (origin->tid != KERF_UNKNOWN && origin->tid != origin->pid) {
		buffer_byte(who, '/');
		render_signed(who, origin->tid);
	}
	if (origin->cpu != KERF_UNKNOWN) {
		buffer_text(who, who->len > 2 ? " [" : "[");
		render_signed(who, origin->cpu);
		buffer_byte(who, ']');
	}
	buffer_repeat(who, " ",
		      WHO_WIDTH + 2 - MIN(terminal_width(who->data, who->len), WHO_WIDTH));
	d->origin = *origin;
	d->who_is_stale = false;
}

static void put_line(struct dump *d, const struct run *event, enum call_step step)
{
	const struct trace *trace = d->replay->trace;
	const struct kerf_origin *origin = run_origin(event);
	struct buffer *out = &d->out;
	int64_t time_ns = run_time(event);
	if (d->lines.is_open)
		call_lines_break(&d->lines, out);
	if (d->call->input.is_folder) {
		text_escape_string(out, trace->path);
		buffer_byte(out, ' ');
	}
	if (d->call->query.selection.wall && trace->wall.count) {
		buffer_text(out, wall_show(&trace->wall, time_ns).text);
	} else {
		buffer_add(out, "  ",
			   time_ns < 0 ? 0
				       : (time_ns < 10 * NS_PER_S) + (time_ns < 100 * NS_PER_S));
		render_seconds(out, time_ns);
	}
	if (d->who_is_stale || memcmp(origin, &d->origin, sizeof(*origin)) != 0)
		describe_origin(d, origin);
	buffer_add(out, d->who.data, d->who.len);
	if (step == STEP_OWN) {
		call_lines_put(&d->lines, event, out);
		return;
	}
	event_line_put(out, &d->types[event->group->type->id].layout, event->group, event->event);
	buffer_text(out, event->row < event->batch->late ? " (late)\n" : "\n");
}

static void put_row(struct dump *d, const struct run *event)
{
	struct table *table = &d->call->table;
	const struct kerf_type *type = event->group->type;
	const struct kerf_origin *origin = run_origin(event);
	for (size_t i = 0; i < type->field_count; i++) {
		d->fields[2 * i] = value_string(type->fields[i].name);
		d->fields[2 * i + 1] = group_value(event->group, (int)i, event->event);
	}
	if (d->call->input.is_folder)
		table_put(table, value_string(d->replay->trace->path), NULL);
	rows_put_time(d->call, d->replay->trace, run_time(event));
	table_put(table, value_string(type->name), NULL);
	table_put(table, value_if_known(origin->pid), NULL);
	table_put(table, value_if_known(origin->tid), NULL);
	table_put(table, value_if_known(origin->cpu), NULL);
	table_put(table, process_part(replay_process(d->replay, origin->pid), IMAGE_COMM), NULL);
	table_put(table,
		  (struct kerf_value){
			  .kind = KERF_NESTED, .size = 2 * type->field_count, .items = d->fields },
		  NULL);
	if (event->row < event->batch->late)
		table_put(table, value_bool(true), NULL);
	else
		table_skip(table);
}

static int on_run(void *context, const struct run *run)
{
	struct dump *d = context;
	struct call *call = d->call;
	struct selection *selection = &call->query.selection;
	bool is_text = call->table.format == TABLE_TEXT,
	     tests = selection->where || selection->during;
	const struct dumped_type *type = &d->types[run->group->type->id];
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event)) {
		struct reading reading;
		int step = type->is_call ? call_lines_step(&d->lines, &event, &d->out) : STEP_PLAIN;
		TRY(step);
		if (step == STEP_DONE || !type->is_selected ||
		    !selection_has_time(selection, run_time(&event)))
			continue;
		if (tests) {
			struct subject subject = subject_of(&event);
			if (!selection_keeps(selection, &subject, NULL, &reading))
				continue;
		}
		if (is_text)
			put_line(d, &event, step);
		else
			put_row(d, &event);
		d->any_event = true;
		if (d->out.len >= PRINT_BYTES)
			TRY(terminal_print(&d->out, &call->err));
	}
	return table_check(&call->table, &call->err);
}

/* What has come through a pipe is shown before the next block is waited for. */
static int on_batch_end(void *context)
{
	struct dump *d = context;
	return terminal_print(d->call->table.format == TABLE_TEXT ? &d->out : &d->call->table.out,
			      &d->call->err);
}

static int dump_trace(struct dump *d, struct trace *trace)
{
	struct call *call = d->call;
	struct selection *selection = &call->query.selection;
	struct consumer consumer = { .bind = on_bind,
				     .run = on_run,
				     .process = on_process,
				     .gap = on_gap,
				     .batch_end = on_batch_end,
				     .context = d };
	TRY(selection_open(selection, &call->input, trace, &call->err));
	call_lines_free(&d->lines);
	d->types_asked = d->has_entry = false;
	d->replay = d->lines.calls.replay = d->lines.nests.replay = selection->replay;
	d->replay->needs_processes = d->who_is_stale = true;
	d->replay->until_ns = selection->to_ns;
	selection_allow_seek(selection, INT64_MAX);
	replay_add(d->replay, &consumer);
	TRY(replay_run(d->replay));
	call_lines_break(&d->lines, &d->out);
	TRY(terminal_print(&d->out, &call->err));
	TRY(selection_review(selection, false));
	if (!selection_is_empty(selection) && d->any_type)
		rows_note_losses(trace, NULL, selection->from_ns, selection->to_ns);
	return survey_glance(&call->query.known, d->replay);
}

static int run(struct call *call)
{
	static const char *const keys[] = { "type", "pid", "tid", "cpu", "comm", "fields", "late" };
	AUTO(dump_free) struct dump d = { .call = call };
	d.joins_calls = call->table.format == TABLE_TEXT && !call_option(call, OPT_RAW);
	if (call->input.is_folder)
		table_column(&call->table, "file", NULL, 0);
	rows_time_columns(call, "time_ns", NULL);
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		table_column(&call->table, keys[i], NULL, 0);

	for (size_t i = 0; i < call->input.count; i++)
		TRY(dump_trace(&d, &call->input.traces[i]));
	TRY(selection_diagnose(&call->query.selection, &call->query.known, call->input.voice,
			       &call->err));
	if (!d.any_event)
		TRY(rows_explain_silence(call, d.any_type));
	return call->table.format == TABLE_TEXT ? 0 : table_finish(&call->table, &call->err);
}

static const struct option options[] = {
	{ "raw", no_argument, NULL, OPT_RAW },
	{ 0 },
};

const struct command dump_command = {
	.name = "dump",
	.usage = "[OPTIONS] FILE",
	.summary = "every event, in time order",
	.help = "Prints a line for each event: its time in seconds, its process, thread and [CPU], and the\n"
		"event. A field that is unknown is left out, or null in JSON. A system call is printed as by\n"
		"strace, with its result and <duration>, and functions are indented within each other.\n\n"
		"  --raw               each entry and exit on a line of its own, with the fields' names\n"
		"\nExamples:\n"
		"  kerf dump trace.kerf --type 'proc:*'\n"
		"  kerf dump trace.kerf --where 'event == exit && exit_code != 0' --json\n"
		"  kerf dump trace.kerf --during 'span where name == request && duration > 50ms'\n",
	.takes = TAKES_FOLLOW | TAKES_FORMAT | TAKES_SELECTION,
	.options = options,
	.run = run,
};
