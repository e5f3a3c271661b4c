/*
 * CTF, through libbabeltrace2's own writer. That pulls, and a replay pushes: so the source has a
 * queue, and its graph runs whenever that is full.
 */
#include "analyze/export/export.h"

#ifdef HAVE_BABELTRACE
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "analyze/export/ctf_classes.h"
#include "analyze/import/ctf/library.h"
#include "format/text.h"

#define QUEUE_MESSAGES 256
#define PACKET_EVENTS 8192

/* One for each CPU, and one for what happened on none that is known. */
struct cpu_stream {
	bt_stream *stream;
	bt_packet *packet; /* NULL between two */
	uint32_t events;   /* in it */
};

struct writing {
	struct export *export;
	bt_graph *graph;
	bt_self_component *source;
	bt_self_message_iterator *iterator;
	bt_trace *trace;
	struct ctf_classes classes;
	struct slots lanes;
	const bt_message *queue[QUEUE_MESSAGES];
	size_t queued, sent;
	bool is_over;
	int64_t origin_ns, now_ns; /* the first is the trace's time at which the clock has 0 */
	uint64_t moved;
};

static bt_message_iterator_class_next_method_status hand_over(bt_self_message_iterator *self,
							      bt_message_array_const messages,
							      uint64_t capacity, uint64_t *count)
{
	struct writing *w = bt_self_message_iterator_get_data(self);
	for (*count = 0; *count < capacity && w->sent < w->queued;)
		messages[(*count)++] = w->queue[w->sent++];
	return *count	    ? BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_OK
	       : w->is_over ? BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_END
			    : BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_AGAIN;
}

static bt_message_iterator_class_initialize_method_status
start_iterator(bt_self_message_iterator *self,
	       bt_self_message_iterator_configuration *configuration UNUSED,
	       bt_self_component_port_output *port UNUSED)
{
	struct writing *w =
		bt_self_component_get_data(bt_self_message_iterator_borrow_component(self));
	bt_self_message_iterator_set_data(w->iterator = self, w);
	return BT_MESSAGE_ITERATOR_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

static bt_component_class_initialize_method_status
start_source(bt_self_component_source *self,
	     bt_self_component_source_configuration *configuration UNUSED,
	     const bt_value *settings UNUSED, void *context)
{
	struct writing *w = context;
	bt_self_component_set_data(w->source = bt_self_component_source_as_self_component(self), w);
	return bt_self_component_source_add_output_port(self, "out", NULL, NULL)
		       ? BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_ERROR
		       : BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

static int fail(struct writing *w)
{
	ctf_fail(w->export->err);
	return kerf_fail(w->export->err, EIO, "cannot write the CTF trace: %s",
			 w->export->err->message);
}

static int drain(struct writing *w)
{
	int status = bt_graph_run(w->graph);
	if (status < 0)
		return fail(w);
	w->queued = w->sent = 0;
	return 0;
}

static int send(struct writing *w, const bt_message *message)
{
	if (!message)
		return fail(w);
	w->queue[w->queued++] = message;
	return w->queued == QUEUE_MESSAGES ? drain(w) : 0;
}

static int make_graph(struct writing *w)
{
	const bt_plugin *plugin;
	const bt_component_source *source;
	const bt_component_sink *sink;
	char path[PATH_MAX];
	TRY(ctf_load_plugin(&plugin, w->export->err));
	snprintf(path, sizeof(path), "%s/trace", w->export->folder);
	bt_message_iterator_class *iterator = bt_message_iterator_class_create(hand_over);
	bt_component_class_source *class =
		iterator && !bt_message_iterator_class_set_initialize_method(iterator,
									     start_iterator)
			? bt_component_class_source_create("kerf", iterator)
			: NULL;
	bt_value *settings = bt_value_map_create();
	bool is_made =
		class && settings && (w->graph = bt_graph_create(0)) &&
		!bt_component_class_source_set_initialize_method(class, start_source) &&
		!bt_value_map_insert_string_entry(settings, "path", path) &&
		!bt_value_map_insert_bool_entry(settings, "assume-single-trace", BT_TRUE) &&
		!bt_value_map_insert_bool_entry(settings, "quiet", BT_TRUE) &&
		!bt_graph_add_source_component_with_initialize_method_data(
			w->graph, class, "kerf", NULL, w, BT_LOGGING_LEVEL_NONE, &source) &&
		!bt_graph_add_sink_component(
			w->graph, bt_plugin_borrow_sink_component_class_by_name_const(plugin, "fs"),
			"ctf", settings, BT_LOGGING_LEVEL_NONE, &sink) &&
		!bt_graph_connect_ports(
			w->graph, bt_component_source_borrow_output_port_by_index_const(source, 0),
			bt_component_sink_borrow_input_port_by_index_const(sink, 0), NULL);
	bt_value_put_ref(settings);
	bt_component_class_source_put_ref(class);
	bt_message_iterator_class_put_ref(iterator);
	bt_plugin_put_ref(plugin);
	return is_made ? drain(w) : fail(w);
}

static bt_field_class *make_id(struct writing *w)
{
	bt_field_class *class = bt_field_class_integer_signed_create(w->classes.trace);
	if (class)
		bt_field_class_integer_set_field_value_range(class, 32);
	return class;
}

static bool set_clock(struct writing *w)
{
	const struct replay *replay = export_replay(w->export);
	struct kerf_value wall = replay_fact(replay, "wall_ns"),
			  start = replay_fact(replay, "start_ns");
	int64_t offset_ns =
		MAX(value_integer(wall.kind == KERF_ABSENT ? &start : &wall, 0) + w->origin_ns, 0);
	bt_clock_class *clock = bt_clock_class_create(w->source);
	if (!clock)
		return false;
	bt_clock_class_set_offset(clock, offset_ns / NS_PER_S, (uint64_t)(offset_ns % NS_PER_S));
	bt_clock_class_set_origin_is_unix_epoch(clock, wall.kind != KERF_ABSENT);
	bool is_set = !bt_clock_class_set_name(clock, "monotonic") &&
		      !bt_stream_class_set_default_clock_class(w->classes.stream, clock);
	bt_clock_class_put_ref(clock);
	return is_set;
}

static bool set_contexts(struct writing *w)
{
	bt_stream_class *stream = w->classes.stream;
	bt_field_class *packet = bt_field_class_structure_create(w->classes.trace),
		       *event = bt_field_class_structure_create(w->classes.trace);
	bt_stream_class_set_supports_packets(stream, BT_TRUE, BT_TRUE, BT_TRUE);
	bool is_set =
		ctf_add_member(packet, "cpu_id", make_id(w)) &&
		ctf_add_member(event, "pid", make_id(w)) &&
		ctf_add_member(event, "tid", make_id(w)) &&
		ctf_add_member(event, "procname", bt_field_class_string_create(w->classes.trace)) &&
		!bt_stream_class_set_packet_context_field_class(stream, packet) &&
		!bt_stream_class_set_event_common_context_field_class(stream, event);
	bt_field_class_put_ref(packet);
	bt_field_class_put_ref(event);
	return is_set;
}

static int make_trace(struct writing *w)
{
	static const char *const facts[][2] = { { "host", "hostname" },
						{ "kernel", "kernel_release" },
						{ "arch", "machine" },
						{ "imported", "imported" } };
	bool is_made = (w->classes.trace = bt_trace_class_create(w->source)) &&
		       (w->classes.stream = bt_stream_class_create(w->classes.trace)) &&
		       set_clock(w) && set_contexts(w) &&
		       (w->trace = bt_trace_create(w->classes.trace)) &&
		       !bt_trace_set_environment_entry_string(w->trace, "tracer_name", "kerf");
	for (size_t i = 0; is_made && i < COUNT_OF(facts); i++) {
		struct kerf_value fact = replay_fact(export_replay(w->export), facts[i][0]);
		w->classes.text.len = 0;
		if (fact.kind == KERF_STRING)
			text_escape(&w->classes.text, fact.text, fact.size, "");
		is_made = !w->classes.text.len ||
			  !bt_trace_set_environment_entry_string(w->trace, facts[i][1],
								 buffer_string(&w->classes.text));
	}
	return is_made ? 0 : fail(w);
}

static uint64_t clock_now(const struct writing *w)
{
	return (uint64_t)(w->now_ns - w->origin_ns);
}

static int end_packet(struct writing *w, struct cpu_stream *lane)
{
	bt_packet *packet = TAKE_PTR(lane->packet);
	const bt_message *end = packet ? bt_message_packet_end_create_with_default_clock_snapshot(
						 w->iterator, packet, clock_now(w))
				       : NULL;
	bt_packet_put_ref(packet);
	return packet ? send(w, end) : 0;
}

static int find_lane(struct writing *w, int32_t cpu, struct cpu_stream **ret)
{
	const struct slot *slot = slots_find(&w->lanes, hash_word(0, (uint32_t)cpu));
	struct cpu_stream *lane = *ret = slot ? slot->item : calloc(1, sizeof(*lane));
	char name[24];
	if (!slot) {
		if (!lane || !slots_add(&w->lanes, hash_word(0, (uint32_t)cpu), lane)) {
			free(lane);
			return kerf_no_memory(w->export->err);
		}
		snprintf(name, sizeof(name), cpu == KERF_UNKNOWN ? "any_cpu" : "cpu_%" PRId32, cpu);
		if (!(lane->stream = bt_stream_create(w->classes.stream, w->trace)) ||
		    bt_stream_set_name(lane->stream, name))
			return fail(w);
		TRY(send(w, bt_message_stream_beginning_create(w->iterator, lane->stream)));
	}
	if (lane->packet && lane->events++ < PACKET_EVENTS)
		return 0;
	TRY(end_packet(w, lane));
	lane->events = 1;
	if (!(lane->packet = bt_packet_create(lane->stream)))
		return fail(w);
	bt_field_integer_signed_set_value(bt_field_structure_borrow_member_field_by_index(
						  bt_packet_borrow_context_field(lane->packet), 0),
					  cpu);
	return send(w, bt_message_packet_beginning_create_with_default_clock_snapshot(
			       w->iterator, lane->packet, clock_now(w)));
}

static int put_event(void *context, const struct run *event)
{
	struct writing *w = context;
	const struct kerf_origin *origin = run_origin(event);
	struct cpu_stream *lane;
	if (!w->trace) {
		w->now_ns = w->origin_ns = MIN(run_time(event), 0);
		TRY(make_trace(w));
	}
	w->moved += run_time(event) < w->now_ns;
	w->now_ns = MAX(w->now_ns, run_time(event));
	TRY(find_lane(w, origin->cpu, &lane));
	bt_event_class *class = ctf_class_of(&w->classes, event);
	bt_message *message =
		class ? bt_message_event_create_with_packet_and_default_clock_snapshot(
				w->iterator, class, lane->packet, clock_now(w))
		      : NULL;
	if (!message)
		return fail(w);
	bt_event *own = bt_message_event_borrow_event(message);
	bt_field *common = bt_event_borrow_common_context_field(own);
	bt_field_integer_signed_set_value(
		bt_field_structure_borrow_member_field_by_index(common, 0), origin->pid);
	bt_field_integer_signed_set_value(
		bt_field_structure_borrow_member_field_by_index(common, 1), origin->tid);
	if (!ctf_set_text(&w->classes, bt_field_structure_borrow_member_field_by_index(common, 2),
			  process_part(replay_process(export_replay(w->export), origin->pid),
				       IMAGE_COMM)) ||
	    !ctf_fill(&w->classes, bt_event_borrow_payload_field(own), event))
		BT_MESSAGE_PUT_REF_AND_RESET(message);
	w->export->count++;
	return send(w, message);
}

static int on_bind(void *context, const struct kerf_type *type, bool *fields)
{
	return export_wants(((struct writing *)context)->export, type, fields);
}

static int on_run(void *context, const struct run *run)
{
	struct writing *w = context;
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event)) {
		struct subject subject = subject_of(&event);
		if (export_keeps(w->export, &subject))
			TRY(put_event(w, &event));
	}
	return 0;
}

static int on_gap(void *context, const struct gap *gap)
{
	return export_damage(((struct writing *)context)->export, gap, put_event, context);
}

static int finish(struct writing *w)
{
	struct cpu_stream *lane;
	size_t at = 0;
	if (!w->trace) /* without a stream, there would be no metadata */
		TRY(make_trace(w) ?: find_lane(w, KERF_UNKNOWN, &lane));
	while ((lane = slots_next(&w->lanes, &at)))
		TRY(end_packet(w, lane)
			    ?: send(w, bt_message_stream_end_create(w->iterator, lane->stream)));
	w->is_over = true;
	if (w->moved)
		w->export->input->voice->note("CTF takes no late events, so %" PRIu64
					      " have the time of the event before",
					      w->moved);
	return drain(w);
}

/*
 * The library writes the metadata when the graph is given back, and aborts if it cannot. After a
 * failure, giving it back crashes. So only a child does that, and only after a success.
 */
static int write_metadata(struct writing *w)
{
	int status = -1;
	signal(SIGCHLD, SIG_DFL);
	pid_t pid = fork();
	if (!pid) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		close(STDERR_FILENO);
		bt_graph_put_ref(w->graph);
		_exit(0);
	}
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		return kerf_fail(w->export->err, errno, "cannot write the CTF trace: %m");

	/* It does not tell if its last bytes find no room. */
	char path[PATH_MAX], tail[6] = "";
	snprintf(path, sizeof(path), "%s/trace/metadata", w->export->folder);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	return !status && fd >= 0 && pread(fd, tail, 5, lseek(fd, -5, SEEK_END)) == 5 &&
			       !strcmp(tail, "\n};\n\n")
		       ? 0
		       : kerf_fail(w->export->err, EIO,
				   "cannot write the CTF trace's metadata; is the disk full?");
}

/* The library makes its folder itself. */
static int lift_files(struct export *e)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/trace", e->folder);
	AUTO_CLOSE int outer = open(e->folder, O_PATH | O_CLOEXEC);
	DIR *inner = opendir(path);
	int result = inner ? 0 : -1;
	for (const struct dirent *entry; result == 0 && (entry = readdir(inner));)
		result = *entry->d_name == '.'
				 ? 0
				 : renameat(dirfd(inner), entry->d_name, outer, entry->d_name);
	result = result || rmdir(path) ? kerf_fail(e->err, errno, "cannot write the CTF trace: %m")
				       : 0;
	if (inner)
		closedir(inner);
	return result;
}

static int write_ctf(struct export *e)
{
	static struct writing w; /* lasts as long as the process, as the graph does */
	struct consumer consumer = { .bind = on_bind, .run = on_run, .gap = on_gap, .context = &w };
	w.export = e;
	TRY(export_open(e));
	TRY(make_graph(&w));
	replay_add(export_replay(e), &consumer);
	TRY(replay_run(export_replay(e)));
	TRY(finish(&w));
	return write_metadata(&w) ?: lift_files(e);
}
#else
static int write_ctf(struct export *e)
{
	return kerf_fail(e->err, ENOTSUP,
			 "to write CTF, Kerf must be built with libbabeltrace2-dev installed");
}
#endif

const struct exporter ctf_exporter = { "ctf", true, .write = write_ctf };
