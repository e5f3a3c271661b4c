/* trace-cmd's files. */
#include "analyze/import/import.h"

#ifdef HAVE_TRACECMD
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <trace-cmd.h>

#include "analyze/import/heap.h"
#include "analyze/import/sink.h"
#include "libtrace/tracepoint/layout.h"

#define MOST_FRAMES 256

/* The library has these, but its header lacks them. */
const char *tracecmd_get_uname(struct tracecmd_input *handle) __attribute__((weak));
const char *tracecmd_get_trace_clock(struct tracecmd_input *handle) __attribute__((weak));

/* One CPU of one instance. */
struct stream {
	struct tracecmd_input *handle;
	const char *instance; /* NULL for the top one */
	int cpu;
	struct tep_record *next;
	int64_t last_ns;
};

/* Fields that are worked out; -1 for none. */
struct plan {
	struct layout layout;
	const struct imported_type *type;
	int instance, text, stack, function, caller;
	int name, caller_name, names;
};

struct reading {
	struct sink *sink;
	struct tep_handle *formats;
	struct stream *streams;
	size_t count, capacity;
	bool has_instances;
	struct slots plans;
	struct arena arena; /* for one event */
	struct trace_seq text;
	struct kerf_value values[KERF_MAX_FIELDS];
	uint64_t unknown;
};

/* In the place of the arguments that only the format makes sense of. */
static int add_text(struct layout *layout)
{
	layout_drop_fields(layout, "buf");
	return layout_add_field(layout, "buf", KERF_STRING);
}

static void plan_tracer(struct plan *p, const char *name)
{
	struct layout *l = &p->layout;
	if (!strcmp(name, "bprint") || !strcmp(name, "bputs")) {
		p->text = add_text(l);
	} else if (strstr(name, "_stack") && (p->stack = type_field(&l->type, "caller")) >= 0) {
		l->fields[p->stack].kind = KERF_STACK;
		p->names = *name == 'k' ? layout_add_field(l, "functions", KERF_ARRAY) : -1;
	} else if (!strncmp(name, "func", 4) &&
		   (p->function = type_any_field(&l->type, "func ip")) >= 0) {
		p->name = layout_add_field(l, "name", KERF_STRING);
		if ((p->caller = type_field(&l->type, "parent_ip")) >= 0)
			p->caller_name = layout_add_field(l, "caller", KERF_STRING);
	}
}

static int make_plan(struct reading *r, struct tep_event *event, struct plan *p)
{
	*p = (struct plan){
		.instance = -1, .text = -1, .stack = -1, .function = -1, .caller = -1, .names = -1
	};
	if (event->format.nr_fields > KERF_MAX_FIELDS - LAYOUT_SPARE)
		return kerf_fail(r->sink->err, E2BIG, "%.100s has too many fields", event->name);
	TRY(layout_make(event, &r->sink->arena, &p->layout, r->sink->err));
	if (!strcmp(event->system, "ftrace"))
		plan_tracer(p, event->name);
	if (r->has_instances && type_field(&p->layout.type, "instance") < 0)
		p->instance = layout_add_field(&p->layout, "instance", KERF_STRING);
	return sink_declare(r->sink, &p->layout.type, HAS_THREADS, &p->type);
}

static struct kerf_value symbol_at(const struct reading *r, uint64_t address)
{
	return value_string(tep_find_function(r->formats, address));
}

/* Its format has room for eight frames, and the record for all that there were. */
static int read_stack(struct reading *r, const struct plan *p, const struct tep_record *record)
{
	const struct part *part = &p->layout.parts[p->stack];
	int word = part->item_size == 4 || part->item_size == 8 ? part->item_size
								: tep_get_long_size(r->formats);
	int told = type_field(&p->layout.type, "size");
	int64_t most = MIN((record->size - part->offset) / MAX(word, 4), MOST_FRAMES);
	uint64_t *frames = ARENA_ARRAY(&r->arena, uint64_t, MOST_FRAMES);
	struct kerf_value *names = ARENA_ARRAY(&r->arena, struct kerf_value, MOST_FRAMES);
	uint32_t count = 0;
	if (!frames || !names)
		return kerf_no_memory(r->sink->err);
	for (most = told < 0 ? most : MIN(most, value_integer(&r->values[told], 0)); count < most;
	     count++) {
		frames[count] = tep_read_number(
			r->formats, (char *)record->data + part->offset + (size_t)count * word,
			word);
		if (!frames[count] || frames[count] == UINT64_MAX >> (64 - 8 * word))
			break;
		names[count] = symbol_at(r, frames[count]);
	}
	r->values[p->stack] = (struct kerf_value){ KERF_STACK, count, .frames = frames };
	if (p->names >= 0)
		r->values[p->names] = value_array(names, count);
	return 0;
}

/* The library prints it as "FUNCTION: TEXT". */
static struct kerf_value read_text(struct reading *r, struct tep_record *record)
{
	trace_seq_reset(&r->text);
	tep_print_event(r->formats, &r->text, record, "%s", TEP_PRINT_INFO);
	trace_seq_terminate(&r->text);
	const char *colon = strstr(r->text.buffer ?: "", ": ");
	return value_string(colon ? colon + 2 : r->text.buffer);
}

static int complete(struct reading *r, const struct plan *p, const struct stream *stream)
{
	if (p->instance >= 0)
		r->values[p->instance] = value_string(stream->instance);
	if (p->text >= 0)
		r->values[p->text] = read_text(r, stream->next);
	if (p->function >= 0)
		r->values[p->name] = symbol_at(r, r->values[p->function].u);
	if (p->caller >= 0)
		r->values[p->caller_name] = symbol_at(r, r->values[p->caller].u);
	return p->stack >= 0 ? read_stack(r, p, stream->next) : 0;
}

static int take(struct reading *r, struct stream *stream)
{
	struct tep_record *record = stream->next;
	struct sink *sink = r->sink;
	int64_t time_ns = (int64_t)record->ts, last_ns = TAKE(stream->last_ns, time_ns);
	if (record->missed_events)
		TRY(sink_lose(sink, MAX(record->missed_events, KERF_UNKNOWN), last_ns, time_ns,
			      stream->cpu));
	struct tep_event *event =
		record->size >= 8 ? tep_find_event_by_record(r->formats, record) : NULL;
	if (!event) {
		r->unknown++;
		return sink_lose(sink, 1, time_ns, time_ns, stream->cpu);
	}

	uint64_t hash = hash_word(0, (uint32_t)event->id);
	const struct slot *slot = slots_find(&r->plans, hash);
	struct plan *plan = slot ? slot->item : ARENA_ARRAY(&sink->arena, struct plan, 1);
	if (!slot)
		TRY(plan && slots_add(&r->plans, hash, plan) ? make_plan(r, event, plan)
							     : kerf_no_memory(sink->err));
	int32_t tid = MAX(tep_data_pid(r->formats, record), KERF_UNKNOWN);
	if (tep_is_pid_registered(r->formats, tid))
		TRY(threads_suggest(sink, tid,
				    value_string(tep_data_comm_from_pid(r->formats, tid))));
	arena_reset(&r->arena);
	layout_read(&plan->layout, record, &r->arena, r->values);
	TRY(complete(r, plan, stream));
	return sink_add(
		sink, &(struct arrival){
			      plan->type, time_ns, { KERF_UNKNOWN, tid, stream->cpu }, r->values });
}

/* The library ends a stream that it cannot read as it ends any other, but for a warning. */
static int advance(struct reading *r, struct stream *stream)
{
	struct stat log = { 0 };
	tracecmd_free_record(stream->next);
	if ((stream->next = tracecmd_read_data(stream->handle, stream->cpu)))
		return 1;
	fflush(stderr);
	fstat(STDERR_FILENO, &log);
	if (!log.st_size || ftruncate(STDERR_FILENO, 0) < 0)
		return 0;
	TRY(sink_damage(r->sink, "stream",
			"the events of CPU %d are cut or damaged, and read up to there",
			stream->cpu));
	return sink_lose(r->sink, KERF_UNKNOWN, stream->last_ns, INT64_MAX, stream->cpu);
}

static int add_streams(struct reading *r, struct tracecmd_input *handle, const char *instance)
{
	if (!handle)
		return kerf_fail(r->sink->err, EBADMSG, "its instance '%.100s' is cut or damaged",
				 instance);
	for (int cpu = 0; cpu < tep_get_cpus(r->formats); cpu++) {
		if (!ARRAY_RESERVE(r->streams, r->capacity, r->count + 1))
			return kerf_no_memory(r->sink->err);
		r->streams[r->count++] = (struct stream){ handle, instance, cpu, NULL, AT_START };
	}
	return 0;
}

/* Its uname is "Linux HOST RELEASE MACHINE". */
static int set_facts(struct reading *r, struct tracecmd_input *top)
{
	static const char *const names[] = { "system", "host", "kernel", "arch" };
	const char *rest = (tracecmd_get_uname ? tracecmd_get_uname(top) : NULL) ?: "";
	const char *clock = tracecmd_get_trace_clock ? tracecmd_get_trace_clock(top) : NULL;
	for (size_t i = 0, len; i < COUNT_OF(names) && (len = strcspn(rest, " "));
	     i++, rest += len + !!rest[len])
		TRY(i ? sink_set_fact(r->sink, names[i], value_text(rest, len)) : 0);
	if (clock && (strstr(clock, "counter") || strstr(clock, "uptime") ||
		      !strcmp(clock, "x86-tsc") || !strcmp(clock, "ppc-tb")))
		TRY(sink_note(
			r->sink, "clock",
			"its clock, %.40s, does not count ns; each of its steps is shown as one",
			clock));
	TRY(sink_set_fact(r->sink, "clock", value_string(clock)));
	return sink_set_fact(r->sink, "cpus", value_unsigned((uint64_t)tep_get_cpus(r->formats)));
}

static int check_version(int fd, struct kerf_err *err)
{
	char version[8] = "";
	if (pread(fd, version, sizeof(version) - 1, 10) > 0 && strtol(version, NULL, 10) > 7)
		return kerf_fail(
			err, ENOTSUP,
			"it has the version %.3s, and Kerf reads 6 and 7; try 'trace-cmd convert --file-version 7'",
			version);
	return 0;
}

static int open_file(struct reading *r, const struct foreign *source, struct kerf_err *err)
{
	TRY(check_version(source->fd, err));
	tracecmd_set_loglevel(TEP_LOG_WARNING);
	tep_set_loglevel(TEP_LOG_NONE);
	lseek(source->fd, 0, SEEK_SET);
	struct tracecmd_input *top = tracecmd_open_fd(source->fd, TRACECMD_FL_LOAD_NO_PLUGINS);
	if (!top)
		return kerf_fail(err, EBADMSG,
				 "libtracecmd refuses it; the file is probably cut or damaged");
	r->formats = tracecmd_get_tep(top);
	TRY(add_streams(r, top, NULL));
	for (int i = 0; i < tracecmd_buffer_instances(top); i++)
		TRY(add_streams(r, tracecmd_buffer_instance_handle(top, i),
				tracecmd_buffer_instance_name(top, i)));
	r->has_instances = tracecmd_buffer_instances(top) > 0;
	return set_facts(r, top);
}

static int read_tracedat(const struct foreign *source, struct sink *sink, struct kerf_err *err)
{
	static struct reading r;
	AUTO(heap_free) struct heap heap = { 0 };
	r.sink = sink;
	trace_seq_init(&r.text);
	TRY(open_file(&r, source, err));
	for (size_t i = 0; i < r.count; i++) {
		int has_any = advance(&r, &r.streams[i]);
		TRY(has_any > 0 ? heap_add(&heap, (int64_t)r.streams[i].next->ts, i, err)
				: has_any);
	}
	while (heap.count) {
		struct stream *stream = &r.streams[heap.entries[0].place];
		int has_more = take(&r, stream) ?: advance(&r, stream);
		TRY(has_more);
		heap_step(&heap, has_more, has_more ? (int64_t)stream->next->ts : 0);
	}
	return r.unknown ? sink_damage(sink, "formats",
				       "%" PRIu64
				       " event(s) are of no format that it has, and left out",
				       r.unknown)
			 : 0;
}
#else
#define read_tracedat NULL
#endif

const struct importer tracedat_importer = { "trace.dat", true, read_tracedat, "libtracecmd-dev" };
