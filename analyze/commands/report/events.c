/* A report's events. Rare types have all theirs, and the others share what room is left. */
#include "analyze/commands/report/page.h"
#include "analyze/view/event_line.h"

#define MOST_EVENTS 25000
#define TEXT_BYTES (3u << 20)
#define MOST_LINE_BYTES 2000

struct listing {
	struct selection *selection;
	struct listed_type {
		uint64_t count, seen;
		size_t place;
		struct event_layout layout;
	} * types; /* by id */
	size_t capacity, room;
	uint64_t share; /* the most of one type; 0 while they are being counted */
	struct buffer out, line;
	struct arena arena;
};

static void listing_free(struct listing *l)
{
	free(l->types);
	buffer_free(&l->out);
	buffer_free(&l->line);
	arena_free(&l->arena);
}

static int on_bind(void *context, const struct kerf_type *type, bool *fields)
{
	struct listing *l = context;
	struct kerf_err *err = l->selection->replay->err;
	if (!selection_has_type(l->selection, type) || type_attribute(type, "bookkeeping"))
		return 0;
	if (!ARRAY_RESERVE(l->types, l->capacity, type->id + 1))
		return kerf_no_memory(err);
	memset(fields, l->share != 0, l->share ? type->field_count : 0);
	TRY(event_layout_make(type, &l->arena, &l->types[type->id].layout, err));
	return 1;
}

static void put_event(struct listing *l, const struct listed_type *type, const struct run *event)
{
	const struct kerf_origin *origin = run_origin(event);
	l->line.len = 0;
	event_line_put(&l->line, &type->layout, event->group, event->event);
	if (l->line.len > l->room) {
		l->line.len = terminal_fit(l->line.data, l->room, l->room);
		buffer_text(&l->line, "…");
	}
	PAGE_ROW(&l->out, value_signed(run_time(event)), value_unsigned(type->place),
		 value_if_known(origin->pid), value_if_known(origin->tid),
		 page_cut(process_part(replay_process(l->selection->replay, origin->pid),
				       IMAGE_COMM),
			  32),
		 value_string(buffer_string(&l->line)));
}

static int on_run(void *context, const struct run *run)
{
	struct listing *l = context;
	struct listed_type *type = &l->types[run->group->type->id];
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event)) {
		struct subject subject = subject_of(&event);
		if (!selection_takes(l->selection, &subject))
			continue;
		/* As a line is drawn on pixels: share of every count, evenly. */
		if (!l->share) {
			type->count++;
		} else if ((type->seen += MIN(l->share, type->count)) >= type->count) {
			type->seen -= type->count;
			put_event(l, type, &event);
		}
	}
	return 0;
}

static int read_trace(struct call *call, struct listing *l)
{
	struct consumer consumer = { .bind = on_bind, .run = on_run, .context = l };
	TRY(selection_open(l->selection, &call->input, call->input.traces, &call->err));
	l->selection->replay->needs_processes |= l->share != 0;
	l->selection->replay->until_ns = l->selection->to_ns;
	selection_allow_seek(l->selection, INT64_MAX);
	replay_add(l->selection->replay, &consumer);
	return replay_run(l->selection->replay);
}

static uint64_t count_kept(const struct listing *l, uint64_t share)
{
	uint64_t kept = 0;
	for (size_t i = 0; i < l->capacity; i++)
		kept += MIN(l->types[i].count, share);
	return kept;
}

int report_events(struct call *call, const void *context UNUSED)
{
	AUTO(listing_free) struct listing l = { .selection = &call->query.selection };
	TRY(read_trace(call, &l));
	for (l.share = MOST_EVENTS; l.share > 1 && count_kept(&l, l.share) > MOST_EVENTS;)
		l.share -= l.share / 32 + 1;
	l.room = MIN(TEXT_BYTES / MAX(count_kept(&l, l.share), 1), MOST_LINE_BYTES);
	PAGE_ROW(&l.out, value_unsigned(count_kept(&l, UINT64_MAX)),
		 value_unsigned(count_kept(&l, l.share)));
	for (uint32_t id = 0, next = 0; id < l.capacity; id++)
		if (l.types[id].count) {
			l.types[id].place = next++;
			PAGE_ROW(&l.out,
				 page_cut(value_string(
						  kerf_reader_type(l.selection->replay->reader, id)
							  ->name),
					  200),
				 value_unsigned(l.types[id].count));
		}
	TRY(read_trace(call, &l));
	return terminal_print(&l.out, &call->err);
}
