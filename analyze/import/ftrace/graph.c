/*
 * The function graph tracer. Its durations are finer than its times, and it may have no times at
 * all, so each thread has a clock that the durations move on.
 */
#include "analyze/import/ftrace/reading.h"
#include "analyze/import/text_source.h"

#define MOST_DEPTH 1024

/* Of a thread; or of a CPU, which also has the thread that runs on it. */
struct lane {
	int64_t now_ns;
	int32_t tid;
	struct frame {
		const char *name;
		int64_t begin_ns;
	} * frames;
	size_t count, capacity;
};

void graph_free(struct ftrace_reading *r)
{
	size_t at = 0;
	for (struct lane *lane; (lane = slots_next(&r->lanes, &at));)
		free(lane->frames);
	slots_free(&r->lanes);
	slots_free(&r->names);
}

static int find_lane(struct ftrace_reading *r, int32_t tid, int32_t cpu, struct lane **ret)
{
	uint64_t hash = hash_word(0, tid > 0 ? (uint64_t)tid : (uint64_t)(uint32_t)cpu << 32);
	const struct slot *slot = slots_find(&r->lanes, hash);
	if ((*ret = slot ? slot->item : NULL))
		return 0;
	if (!(*ret = ARENA_NEW(&r->sink->arena, struct lane, 1)) ||
	    !slots_add(&r->lanes, hash, *ret))
		return kerf_no_memory(r->sink->err);
	(*ret)->tid = KERF_UNKNOWN;
	return 0;
}

/* NULL when memory ran out. */
static const char *keep_name(struct ftrace_reading *r, struct kerf_value name)
{
	uint64_t hash = value_hash(0, &name);
	const struct slot *slot = slots_find(&r->names, hash);
	char *kept = slot ? slot->item : arena_text(&r->sink->arena, name.text, name.size);
	return slot || (kept && slots_add(&r->names, hash, kept)) ? kept : NULL;
}

static int put(struct ftrace_reading *r, struct line *line, const char *type,
	       struct kerf_value name, int64_t duration_ns, unsigned flags)
{
	r->shape.count = 0;
	shape_add(r->sink, &r->shape, "func", name);
	shape_add(r->sink, &r->shape, "duration_ns", value_if_known(duration_ns));
	return ftrace_put(r, line, type, flags) ?: 1;
}

static int enter(struct ftrace_reading *r, struct line *line, struct lane *lane, const char *code,
		 int64_t duration_ns)
{
	struct kerf_value name = value_text(code, strcspn(code, " ("));
	TRY(put(r, line, "funcgraph_entry", name, duration_ns, 0));
	if (!strchr(code, '{')) {
		line->time_ns = lane->now_ns += MAX(duration_ns, 0);
		return put(r, line, "funcgraph_exit", name, duration_ns, IS_BOOKKEEPING);
	}
	if (lane->count == MOST_DEPTH)
		memmove(lane->frames, lane->frames + 1, --lane->count * sizeof(*lane->frames));
	if (!ARRAY_RESERVE(lane->frames, lane->capacity, lane->count + 1) ||
	    !(lane->frames[lane->count].name = keep_name(r, name)))
		return kerf_no_memory(r->sink->err);
	lane->frames[lane->count++].begin_ns = line->time_ns;
	return 1;
}

/* The kernel names the function in a comment where it has not shown its entry. */
static int leave(struct ftrace_reading *r, struct line *line, struct lane *lane, char *code,
		 int64_t duration_ns, int64_t earliest_ns)
{
	const char *comment = strstr(code, "/* ");
	struct kerf_value name = comment && comment[3] != '='
					 ? value_text(comment + 3, strcspn(comment + 3, " "))
					 : VALUE_ABSENT;
	const struct frame *frame = lane->count ? &lane->frames[lane->count - 1] : NULL;
	if (frame && (name.kind == KERF_ABSENT || value_is_text(&name, frame->name))) {
		name = value_string(frame->name);
		lane->count--;
		if (duration_ns >= 0)
			line->time_ns = lane->now_ns =
				MAX(frame->begin_ns + duration_ns, earliest_ns);
	}
	return put(r, line, "funcgraph_exit", name, duration_ns, 0);
}

static int take_comment(struct ftrace_reading *r, const struct line *line, char *text)
{
	char *end = strstr(text, "*/");
	if (end)
		*end = '\0';
	bool has_name = name_length(text) && strchr(":(", text[name_length(text)] ?: ' ');
	const char *name = has_name ? fields_read(r, text) : NULL;
	if (!name) {
		r->shape.count = 0;
		shape_add(r->sink, &r->shape, "buf",
			  value_text(text, strlen(text) - (*text && end && end[-1] == ' ')));
	}
	return ftrace_put(r, line, name ?: "print", 0) ?: 1;
}

/* "a-1 => b-2". Until the first, a CPU's thread is unknown, and its functions are in its own lane.
 */
static int take_switch(struct ftrace_reading *r, struct line *line, struct lane *cpu, char *arrow)
{
	if (cpu->tid == KERF_UNKNOWN)
		cpu->count = 0;
	if (!line_read_task(arrow + 4, strchr(arrow + 4, '\0'), line))
		return 0;
	cpu->tid = line->origin.tid;
	return threads_suggest(r->sink, cpu->tid, value_string(line->comm)) ?: 1;
}

int graph_take(struct ftrace_reading *r, struct line *line)
{
	struct lane *cpu, *lane;
	char *bar = strchr(line->rest, '|'), *arrow = strstr(line->rest, " => ");
	int64_t duration_ns = -1;
	TRY(find_lane(r, 0, line->origin.cpu, &cpu));
	if (!bar)
		return arrow ? take_switch(r, line, cpu, arrow) : 0;
	if (line->origin.tid == KERF_UNKNOWN)
		line->origin.tid = cpu->tid;
	TRY(find_lane(r, line->origin.tid, line->origin.cpu, &lane));
	if (line->time_ns == NO_TIME)
		TRY(sink_note(
			r->sink, "clock",
			"its function graph has no times, so each thread's functions follow each other without a pause"));
	int64_t earliest_ns = lane->now_ns;
	line->time_ns = lane->now_ns = MAX(line->time_ns, lane->now_ns);
	if (!text_read_scaled(line->rest + strspn(line->rest, " +!#*@$"), 3, &duration_ns) ||
	    duration_ns >= KERF_MAX_TIME_NS - lane->now_ns)
		duration_ns = -1;

	char *code = skip_blanks(bar + 1);
	if (skip_words(&code, "/* "))
		return take_comment(r, line, code);
	if (*code == '}')
		return leave(r, line, lane, code, duration_ns, earliest_ns);
	return !*code ? 1 : strchr(code, '(') ? enter(r, line, lane, code, duration_ns) : 0;
}
