/* CTF. The library's muxer stops where time steps back, so the streams are merged here. */
#include "analyze/import/import.h"

#ifdef HAVE_BABELTRACE
#include <inttypes.h>
#include <stdio.h>

#include "analyze/import/ctf/events.h"
#include "analyze/import/ctf/folders.h"
#include "analyze/import/ctf/salvage.h"
#include "analyze/import/heap.h"

struct stream {
	const bt_port_output *port;
	bt_message_iterator *iterator;
	bt_message_array_const messages;
	uint64_t count, used;
	int64_t time_ns; /* of its next event, or else of its last */
	int32_t cpu;
	bool has_clock, is_shortened;
};

struct reading {
	struct sink *sink;
	struct ctf_events events;
	const bt_component_class_source *class;
	bt_graph *graph;
	struct stream *streams;
	size_t count, capacity;
	const bt_clock_class *clock; /* the first */
	struct salvage salvage;
	struct kerf_err refusal; /* the last */
	bool has_sources;
	int result;
};

static int set_facts(struct sink *sink, const bt_trace *trace)
{
	static const char *const names[][2] = {
		{ "hostname", "host" },	 { "host", "host" },	{ "kernel_release", "kernel" },
		{ "release", "kernel" }, { "machine", "arch" }, { "tracer_name", "recorder" },
	};
	for (uint64_t i = 0; i < MIN(bt_trace_get_environment_entry_count(trace), 200); i++) {
		const char *name;
		const bt_value *value;
		char fact[200];
		bt_trace_borrow_environment_entry_by_index_const(trace, i, &name, &value);
		snprintf(fact, sizeof(fact), "source:%s", name);
		TRY(sink_set_fact(sink, fact, ctf_setting(trace, name)));
	}
	for (size_t i = 0; i < COUNT_OF(names); i++)
		TRY(sink_set_fact(sink, names[i][1], ctf_setting(trace, names[i][0])));
	return 0;
}

static bool share_origin(const bt_clock_class *a, const bt_clock_class *b)
{
	bt_uuid one = bt_clock_class_get_uuid(a), other = bt_clock_class_get_uuid(b);
	return a == b || (one && other && !memcmp(one, other, 16)) ||
	       (bt_clock_class_origin_is_unix_epoch(a) && bt_clock_class_origin_is_unix_epoch(b));
}

static int begin_stream(struct reading *r, struct stream *stream, const bt_stream *own)
{
	const bt_clock_class *clock =
		bt_stream_class_borrow_default_clock_class_const(bt_stream_borrow_class_const(own));
	const bt_trace *trace = bt_stream_borrow_trace_const(own);
	struct kerf_value tracer = ctf_setting(trace, "tracer_name");
	stream->is_shortened = salvage_has_shortened(&r->salvage, own);
	if (!(stream->has_clock = clock))
		return sink_note(r->sink, "clock",
				 "its events have no times, and all stand at the start");
	if (r->clock)
		return share_origin(r->clock, clock)
			       ? 0
			       : sink_note(
					 r->sink, "clocks",
					 "it has clocks that need not agree; each is taken from its own origin");

	/* perf calls its clock absolute, though it starts with the machine. */
	bt_clock_class_get_ref(r->clock = clock);
	r->sink->is_wall_time =
		bt_clock_class_origin_is_unix_epoch(clock) && !value_is_text(&tracer, "perf");
	int64_t origin_ns;
	if (value_is_text(&tracer, "kerf") &&
	    !bt_clock_class_cycles_to_ns_from_origin(clock, 0, &origin_ns))
		r->sink->start_ns = origin_ns;
	return set_facts(r->sink, trace);
}

static int64_t time_of(const bt_clock_snapshot *snapshot)
{
	int64_t time_ns;
	if (bt_clock_snapshot_get_ns_from_origin(snapshot, &time_ns) == 0)
		return time_ns;
	bt_current_thread_clear_error();
	return INT64_MAX;
}

static int take_lost_events(struct reading *r, const struct stream *stream, const bt_message *m)
{
	uint64_t count;
	bool has_times = bt_stream_class_discarded_events_have_default_clock_snapshots(
		bt_stream_borrow_class_const(bt_message_discarded_events_borrow_stream_const(m)));
	return sink_lose(
		r->sink,
		bt_message_discarded_events_get_count(m, &count) && count <= INT64_MAX
			? (int64_t)count
			: KERF_UNKNOWN,
		has_times
			? time_of(bt_message_discarded_events_borrow_beginning_default_clock_snapshot_const(
				  m))
			: stream->time_ns,
		has_times
			? time_of(bt_message_discarded_events_borrow_end_default_clock_snapshot_const(
				  m))
			: stream->time_ns,
		stream->cpu);
}

static int take_lost_packets(struct reading *r, const struct stream *stream, const bt_message *m)
{
	bool has_times = bt_stream_class_discarded_packets_have_default_clock_snapshots(
		bt_stream_borrow_class_const(bt_message_discarded_packets_borrow_stream_const(m)));
	return sink_lose(
		r->sink, KERF_UNKNOWN,
		has_times
			? time_of(bt_message_discarded_packets_borrow_beginning_default_clock_snapshot_const(
				  m))
			: stream->time_ns,
		has_times
			? time_of(bt_message_discarded_packets_borrow_end_default_clock_snapshot_const(
				  m))
			: stream->time_ns,
		stream->cpu);
}

static int take_other(struct reading *r, struct stream *stream, const bt_message *m)
{
	switch (bt_message_get_type(m)) {
	case BT_MESSAGE_TYPE_STREAM_BEGINNING:
		/* Plans go by addresses. */
		bt_stream_get_ref(bt_message_stream_beginning_borrow_stream_const(m));
		return begin_stream(r, stream, bt_message_stream_beginning_borrow_stream_const(m));
	case BT_MESSAGE_TYPE_PACKET_BEGINNING:
		stream->cpu = ctf_cpu_of(bt_message_packet_beginning_borrow_packet_const(m));
		return 0;
	case BT_MESSAGE_TYPE_STREAM_END:
		return stream->is_shortened ? sink_lose(r->sink, KERF_UNKNOWN, stream->time_ns,
							INT64_MAX, stream->cpu)
					    : 0;
	case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
		return take_lost_events(r, stream, m);
	case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
		return take_lost_packets(r, stream, m);
	default:
		return 0;
	}
}

static int give_up(struct reading *r, const struct stream *stream)
{
	struct kerf_err why;
	const char *name = bt_port_get_name(bt_port_output_as_port_const(stream->port));
	ctf_fail(&why);
	TRY(sink_damage(r->sink, "stream",
			"the stream %.200s is cut or damaged, and read up to there; %s",
			(strrchr(name, '|') ?: name - 2) + 2, why.message));
	return sink_lose(r->sink, KERF_UNKNOWN, stream->time_ns, INT64_MAX, stream->cpu);
}

/* Goes on to its next event; 0 where there is none. */
static int advance(struct reading *r, struct stream *stream)
{
	for (;; bt_message_put_ref(stream->messages[stream->used++])) {
		if (stream->used == stream->count) {
			int status = bt_message_iterator_next(stream->iterator, &stream->messages,
							      &stream->count);
			if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
				return status < 0 ? give_up(r, stream) : 0;
			stream->used = 0;
		}
		const bt_message *m = stream->messages[stream->used];
		if (LIKELY(bt_message_get_type(m) == BT_MESSAGE_TYPE_EVENT)) {
			if (stream->has_clock)
				stream->time_ns = time_of(
					bt_message_event_borrow_default_clock_snapshot_const(m));
			return 1;
		}
		TRY(take_other(r, stream, m));
	}
}

static int merge(struct reading *r, bt_self_component_sink *self)
{
	AUTO(heap_free) struct heap heap = { 0 };
	for (size_t i = 0; i < r->count; i++) {
		struct stream *stream = &r->streams[i];
		int has_any =
			bt_message_iterator_create_from_sink_component(
				self, bt_self_component_sink_borrow_input_port_by_index(self, i),
				&stream->iterator)
				? give_up(r, stream)
				: advance(r, stream);
		TRY(has_any > 0 ? heap_add(&heap, stream->time_ns, i, r->sink->err) : has_any);
	}
	while (heap.count) {
		struct stream *stream = &r->streams[heap.entries[0].place];
		const bt_message *m = stream->messages[stream->used++];
		TRY(ctf_events_take(&r->events, bt_message_event_borrow_event_const(m),
				    stream->time_ns, stream->cpu));
		bt_message_put_ref(m);
		int has_more = advance(r, stream);
		TRY(has_more);
		heap_step(&heap, has_more, stream->time_ns);
	}
	return 0;
}

static bt_component_class_sink_consume_method_status consume(bt_self_component_sink *self)
{
	struct reading *r =
		bt_self_component_get_data(bt_self_component_sink_as_self_component(self));
	r->result = merge(r, self);
	return BT_COMPONENT_CLASS_SINK_CONSUME_METHOD_STATUS_END;
}

static bt_component_class_initialize_method_status
add_ports(bt_self_component_sink *self, bt_self_component_sink_configuration *configuration UNUSED,
	  const bt_value *settings UNUSED, void *context)
{
	const struct reading *r = context;
	bt_self_component_set_data(bt_self_component_sink_as_self_component(self), context);
	for (size_t i = 0; i < r->count; i++) {
		char name[24];
		snprintf(name, sizeof(name), "%zu", i);
		if (bt_self_component_sink_add_input_port(self, name, NULL, NULL))
			return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_ERROR;
	}
	return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

/* The rotated parts of a trace have one UUID, which the library gives as their group. */
static int add_to_group(struct reading *r, const char *folder, bt_value *groups)
{
	bt_value *question = bt_value_map_create(), *members = NULL;
	const bt_value *answer = NULL, *group = NULL;
	if (!question || bt_value_map_insert_string_entry(question, "input", folder) ||
	    bt_value_map_insert_string_entry(question, "type", "directory"))
		return kerf_no_memory(r->sink->err);
	bt_query_executor *executor = bt_query_executor_create(
		bt_component_class_source_as_component_class_const(r->class),
		"babeltrace.support-info", question);
	if (executor && !bt_query_executor_query(executor, &answer) && bt_value_is_map(answer))
		group = bt_value_map_borrow_entry_value_const(answer, "group");
	bt_current_thread_clear_error();
	const char *name = group && bt_value_is_string(group) ? bt_value_string_get(group) : folder;
	if (!(members = bt_value_map_borrow_entry_value(groups, name)))
		bt_value_map_insert_empty_array_entry(groups, name, &members);
	return members && !bt_value_array_append_string_element(members, folder)
		       ? 0
		       : kerf_no_memory(r->sink->err);
}

static int add_streams(struct reading *r, const char *name, const bt_value *folders)
{
	const bt_component_source *source = ctf_add_source(r->graph, r->class, name, folders);
	if (!source)
		return ctf_fail(r->sink->err);
	r->has_sources = true;
	for (uint64_t i = 0; i < bt_component_source_get_output_port_count(source); i++) {
		if (!ARRAY_RESERVE(r->streams, r->capacity, r->count + 1))
			return kerf_no_memory(r->sink->err);
		r->streams[r->count++] = (struct stream){
			bt_component_source_borrow_output_port_by_index_const(source, i),
			.time_ns = AT_START, .cpu = KERF_UNKNOWN
		};
	}
	return 0;
}

static const char *folder_at(const bt_value *folders, uint64_t place)
{
	return bt_value_string_get(bt_value_array_borrow_element_by_index_const(folders, place));
}

/* A refused trace spoils its graph, so each is first tried in another. */
static int add_source(struct reading *r, const char *name, const bt_value *folders)
{
	if (salvage_is_needless(&r->salvage, folders))
		return add_streams(r, name, folders);
	ctf_fail(&r->refusal);
	bt_value *stand_ins = bt_value_array_create();
	uint64_t count = bt_value_array_get_length(folders);
	TRY(stand_ins ? 0 : kerf_no_memory(r->sink->err));
	for (uint64_t i = 0; i < count; i++)
		TRY(salvage_folder(&r->salvage, folder_at(folders, i), stand_ins));
	bool is_taken = salvage_is_needless(&r->salvage, stand_ins);
	bt_current_thread_clear_error();
	if (!is_taken || bt_value_array_get_length(stand_ins) < count) {
		TRY(sink_damage(r->sink, "part", "%s%.200s is cut or damaged, and left out; %s",
				is_taken ? "a part that goes with " : "", folder_at(folders, 0),
				r->refusal.message));
		TRY(sink_lose(r->sink, KERF_UNKNOWN, AT_START, AT_START, KERF_UNKNOWN));
	}
	return is_taken ? add_streams(r, name, stand_ins) : 0;
}

static bt_value_map_foreach_entry_const_func_status
add_group(const char *name, const bt_value *folders, void *context)
{
	struct reading *r = context;
	return (r->result = add_source(r, name, folders)) < 0
		       ? BT_VALUE_MAP_FOREACH_ENTRY_CONST_FUNC_STATUS_INTERRUPT
		       : BT_VALUE_MAP_FOREACH_ENTRY_CONST_FUNC_STATUS_OK;
}

static int add_sources(struct reading *r, const char *top)
{
	AUTO(buffer_free) struct buffer folders = { 0 }, unread = { 0 };
	bt_value *groups = bt_value_map_create();
	ctf_list_folders(top, &folders, &unread);
	TRY(groups ? buffer_check(&folders, r->sink->err) : kerf_no_memory(r->sink->err));
	if (unread.len) {
		TRY(sink_damage(r->sink, "unread",
				"%.200s or its metadata cannot be read, and is left out",
				buffer_string(&unread)));
		TRY(sink_lose(r->sink, KERF_UNKNOWN, AT_START, AT_START, KERF_UNKNOWN));
	}
	for (const char *folder = folders.data; folder < folders.data + folders.len;
	     folder += strlen(folder) + 1) {
		if (ctf_version_in(folder) == 2)
			return kerf_fail(
				r->sink->err, ENOTSUP,
				"it is CTF 2, and Kerf reads CTF 1.8; nothing converts it, but babeltrace2 2.1 prints it");
		TRY(add_to_group(r, folder, groups));
	}
	bt_value_map_foreach_entry_const(groups, add_group, r);
	TRY(r->result);
	return r->has_sources ? 0
			      : kerf_fail(r->sink->err, EBADMSG,
					  "its metadata is cut or damaged; %s", r->refusal.message);
}

static int run_graph(struct reading *r, const char *top, struct kerf_err *err)
{
	const bt_plugin *plugin;
	const bt_component_sink *merger;
	TRY(ctf_load_plugin(&plugin, err));
	r->class = r->salvage.class =
		bt_plugin_borrow_source_component_class_by_name_const(plugin, "fs");
	bt_component_class_sink *class = bt_component_class_sink_create("kerf", consume);
	if (!class || !(r->graph = bt_graph_create(0)) ||
	    bt_component_class_sink_set_initialize_method(class, add_ports))
		return kerf_no_memory(err);
	TRY(add_sources(r, top));
	if (bt_graph_add_sink_component_with_initialize_method_data(
		    r->graph, class, "kerf", NULL, r, BT_LOGGING_LEVEL_NONE, &merger))
		return ctf_fail(err);
	for (size_t i = 0; i < r->count; i++)
		if (bt_graph_connect_ports(
			    r->graph, r->streams[i].port,
			    bt_component_sink_borrow_input_port_by_index_const(merger, i), NULL))
			return ctf_fail(err);
	return bt_graph_run(r->graph) ? ctf_fail(err) : r->result;
}

static int read_ctf(const struct foreign *source, struct sink *sink, struct kerf_err *err)
{
	static struct reading r;
	r.sink = r.events.sink = r.salvage.sink = sink;
	int result = run_graph(&r, source->path, err);
	salvage_close(&r.salvage);
	return result;
}
#else
#define read_ctf NULL
#endif

const struct importer ctf_importer = { "CTF", true, read_ctf, "libbabeltrace2-dev" };
