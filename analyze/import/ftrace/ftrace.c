/* The text of tracefs's trace file, of trace-cmd report, and of atrace. */
#include <inttypes.h>

#include "analyze/import/ftrace/reading.h"
#include "analyze/import/text_source.h"

#define MOST_LINE_BYTES (256 << 10)
#define MOST_FRAMES 256
#define SHOWN_BYTES 120
#define KEPT_CPUS 1024

struct text {
	struct ftrace_reading reading;
	struct buffer line, first_odd;
	uint64_t number, odd_count, first_odd_number;
	bool has_begun; /* what comes before is a preamble */

	/* A stack's frames follow it, a line each. */
	struct line stack;
	const char *stack_type; /* NULL where there is none */
	struct kerf_value frames[MOST_FRAMES];
	size_t frame_count;

	/* A loss is told before its CPU's next event. */
	struct cpu_gap {
		int64_t last_ns, count;
		bool has_last, is_open;
	} gaps[KEPT_CPUS];
	/* What full rings have overwritten is missing from before each CPU's first event. */
	int64_t overwritten, last_start_ns;
};

int ftrace_put(struct ftrace_reading *r, const struct line *line, const char *name, unsigned flags)
{
	struct arrival event = { NULL, line->time_ns, line->origin, r->shape.values };
	shape_add(r->sink, &r->shape, "instance", value_string(line->instance));
	TRY(shape_type(r->sink, name, flags | HAS_THREADS, &r->shape, &event.type));
	TRY(threads_suggest(r->sink, line->origin.tid, value_string(line->comm)));
	return sink_add(r->sink, &event);
}

static int end_stack(struct text *t)
{
	struct ftrace_reading *r = &t->reading;
	if (!t->stack_type)
		return 0;
	r->shape.count = 0;
	shape_add(r->sink, &r->shape, "functions", value_array(t->frames, TAKE(t->frame_count, 0)));
	return ftrace_put(r, &t->stack, TAKE_PTR(t->stack_type), 0);
}

static int begin_stack(struct text *t, const struct line *line)
{
	struct sink *sink = t->reading.sink;
	t->stack = *line;
	t->stack.comm = NULL;
	t->stack.instance =
		line->instance ? arena_text(&sink->scratch, line->instance, strlen(line->instance))
			       : NULL;
	t->stack_type = !strncmp(line->rest + (*line->rest == '<'), "user", 4) ? "user_stack"
									       : "kernel_stack";
	return threads_suggest(sink, line->origin.tid, value_string(line->comm)) ?: 1;
}

static int take_frame(struct text *t, const char *text)
{
	struct kerf_value frame = value_text(text, strcspn(text, " "));
	if (!value_keep(&frame, &t->reading.sink->scratch))
		return kerf_no_memory(t->reading.sink->err);
	if (t->frame_count < MOST_FRAMES)
		t->frames[t->frame_count++] = frame;
	return 1;
}

static int close_gap(struct text *t, int32_t cpu, int64_t time_ns)
{
	if (cpu < 0 || cpu >= KEPT_CPUS || time_ns == NO_TIME)
		return 0;
	struct cpu_gap gap = TAKE(t->gaps[cpu], ((struct cpu_gap){ time_ns, 0, true, false }));
	if (!gap.has_last)
		t->last_start_ns = MAX(t->last_start_ns, time_ns);
	return gap.is_open ? sink_lose(t->reading.sink, gap.count,
				       gap.has_last ? gap.last_ns : AT_START, time_ns, cpu)
			   : 0;
}

/* "CPU:3 [LOST 12 EVENTS]", "CPU:3 [12 EVENTS DROPPED]", and both without the number. */
static int take_loss(struct text *t, char *text)
{
	long cpu = strtol(text, &text, 10);
	if (!skip_words(&text, " [") || !strstr(text, "EVENTS"))
		return 0;
	skip_words(&text, "LOST ");
	int64_t count = MAX(strtoll(text, NULL, 10), 0) ?: KERF_UNKNOWN;
	if (cpu < 0 || cpu >= KEPT_CPUS || t->gaps[cpu].is_open)
		return sink_lose(t->reading.sink, count, AT_START, INT64_MAX, KERF_UNKNOWN) ?: 1;
	t->gaps[cpu].count = count;
	t->gaps[cpu].is_open = true;
	return 1;
}

static int take_heading(struct text *t, char *text)
{
	struct sink *sink = t->reading.sink;
	char *cpus = strstr(text, "#P:");
	t->has_begun |= skip_words(&text, "# tracer: ");
	if (!skip_words(&text, "# entries-in-buffer/entries-written: "))
		return 1;
	int64_t kept = strtoll(text, &text, 10),
		written = *text == '/' ? strtoll(text + 1, NULL, 10) : 0;
	if (cpus)
		TRY(sink_set_fact(sink, "cpus", value_signed(strtol(cpus + 3, NULL, 10))));
	if (kept >= 0 && written > kept)
		t->overwritten += MIN(written - kept, INT64_MAX - t->overwritten);
	return 1;
}

static int take_event(struct text *t, struct line *line)
{
	struct ftrace_reading *r = &t->reading;
	char *rest = line->rest;
	TRY(close_gap(t, line->origin.cpu, line->time_ns));
	if (line->counts_steps)
		TRY(sink_note(
			r->sink, "clock",
			"its clock does not count seconds; each of its steps is shown as 1 ns"));
	if (strstr(rest, "stack trace") && (*rest == '<' || skip_words(&rest, "kernel_stack:") ||
					    skip_words(&rest, "user_stack:")))
		return begin_stack(t, line);
	/* Without its plug-ins, trace-cmd has the first frame on this line. */
	char *frame = strstr(rest, "\t=> ");
	if (frame && (skip_words(&rest, "kernel_stack:") || skip_words(&rest, "user_stack:"))) {
		TRY(begin_stack(t, line));
		return take_frame(t, frame + strlen("\t=> "));
	}
	if (strchr(rest, '|') &&
	    (skip_words(&rest, "funcgraph_entry:") || skip_words(&rest, "funcgraph_exit:"))) {
		line->rest = rest;
		return graph_take(r, line);
	}
	const char *name = fields_read(r, rest);
	return name ? ftrace_put(r, line, name, 0) ?: 1 : 0;
}

static bool is_filler(char *text)
{
	return !text[strspn(text, "- ")] || skip_words(&text, "cpus=") ||
	       skip_words(&text, "version = ") ||
	       (skip_words(&text, "CPU ") && strstr(text, " is empty"));
}

/* 0 if it is not understood. */
static int take_line(struct text *t, char *text)
{
	struct line line;
	char *at = skip_blanks(text);
	if (!*at)
		return 1;
	if (t->stack_type && skip_words(&at, "=> "))
		return take_frame(t, skip_blanks(at));
	TRY(end_stack(t));
	arena_reset(&t->reading.sink->scratch);
	if (*text == '#')
		return take_heading(t, text);

	bool is_plain = line_read(text, &line) || line_read_latency(text, &line);
	if (is_plain || line_read_graph(text, &line)) {
		t->has_begun = true;
		return is_plain ? take_event(t, &line)
				: close_gap(t, line.origin.cpu, line.time_ns) ?: graph_take(&t->reading, &line);
	}
	char *loss = strstr(at, "CPU:");
	return (loss ? take_loss(t, loss + strlen("CPU:")) : 0) ?: !t->has_begun || is_filler(at);
}

static int read_lines(struct text *t, struct text_source *source)
{
	struct sink *sink = t->reading.sink;
	while (text_source_line(source, MOST_LINE_BYTES, &t->line)) {
		char *text = (char *)buffer_string(&t->line);
		TRY(buffer_check(&t->line, sink->err));
		t->number++;
		if (!t->odd_count) {
			t->first_odd.len = 0;
			buffer_add(&t->first_odd, skip_blanks(text),
				   strnlen(skip_blanks(text), SHOWN_BYTES));
			t->first_odd_number = t->number;
		}
		bool is_whole = t->line.len < MOST_LINE_BYTES && strlen(text) == t->line.len;
		int is_understood = is_whole ? take_line(t, text) : !t->has_begun;
		TRY(is_understood);
		t->odd_count += !is_understood;
	}
	return end_stack(t);
}

static void text_free(struct text *t)
{
	graph_free(&t->reading);
	buffer_free(&t->line);
	buffer_free(&t->first_odd);
}

int ftrace_read(int fd, struct sink *sink)
{
	AUTO(text_free) struct text t = { .reading.sink = sink, .last_start_ns = AT_START };
	AUTO(text_source_close) struct text_source source = { 0 };
	TRY(text_source_open(&source, fd, sink->err));
	TRY(read_lines(&t, &source));
	if (t.overwritten)
		TRY(sink_lose(sink, t.overwritten, AT_START, t.last_start_ns, KERF_UNKNOWN));
	for (int32_t cpu = 0; cpu < KEPT_CPUS; cpu++)
		TRY(close_gap(&t, cpu, INT64_MAX));
	if (text_source_flaw(&source))
		TRY(sink_cut_short(sink, text_source_flaw(&source)));
	if (!t.odd_count)
		return 0;
	return sink_damage(sink, "lines",
			   "%" PRIu64 " line%s not understood; the first is line %" PRIu64 ": %s",
			   t.odd_count, t.odd_count > 1 ? "s are" : " is", t.first_odd_number,
			   buffer_string(&t.first_odd));
}

static int read_text(const struct foreign *source, struct sink *sink, struct kerf_err *err UNUSED)
{
	return ftrace_read(source->fd, sink);
}

const struct importer ftrace_importer = { "ftrace text", false, read_text, NULL };
