/* From one of Chrome's events to the sink's. Its phase gives its type, and its arguments are
 * fields. */
#ifdef HAVE_JSON
#include <json.h>
#include <stdio.h>

#include "analyze/import/chrome/chrome.h"
#include "analyze/import/text_source.h"

/* Text, and numbers past 31 bits, are given ids from here on. */
#define FIRST_MADE_ID (1 << 30)

static const struct phase {
	const char *letters, *type;
	unsigned flags;
} phases[] = {
	{ "X", "chrome:complete", OPENS_SPAN },
	{ "B", "chrome:begin", OPENS_SPAN },
	{ "E", "chrome:end", CLOSES_SPAN },
	{ "bS", "chrome:async_begin", OPENS_SPAN },
	{ "eF", "chrome:async_end", CLOSES_SPAN },
	{ "nTp", "chrome:async_step", 0 },
	{ "iI", "chrome:instant", 0 },
	{ "R", "chrome:mark", 0 },
	{ "C", "chrome:counter", 0 },
	{ "s", "chrome:flow_begin", 0 },
	{ "t", "chrome:flow_step", 0 },
	{ "f", "chrome:flow_end", 0 },
	{ "P", "chrome:sample", 0 },
	{ "N", "chrome:object_new", 0 },
	{ "O", "chrome:object_snapshot", 0 },
	{ "D", "chrome:object_end", 0 },
	{ "M", "chrome:metadata", 0 },
	{ NULL, "chrome:other", 0 },
};

/* One event, as far as it has been read. */
struct taking {
	struct chrome_events *events;
	struct sink *sink;
	struct json_object *object, *args;
	char letter;
	struct kerf_value name;
	struct arrival arrival;
};

static struct kerf_value list_of(struct json_object *object, int depth, struct arena *arena)
{
	bool is_array = json_object_is_type(object, json_type_array);
	size_t size = is_array ? json_object_array_length(object)
			       : 2 * (size_t)json_object_object_length(object);
	struct kerf_value *items = ARENA_ARRAY(arena, struct kerf_value, size + 1), *next = items;
	if (!items)
		return VALUE_ABSENT;
	for (size_t i = 0; is_array && i < size; i++)
		items[i] = chrome_value(json_object_array_get_idx(object, i), depth + 1, arena);
	if (!is_array) {
		json_object_object_foreach(object, key, member)
		{
			*next++ = value_string(key);
			*next++ = chrome_value(member, depth + 1, arena);
		}
	}
	return (struct kerf_value){ is_array ? KERF_ARRAY : KERF_NESTED, (uint32_t)size,
				    .items = items };
}

/* What lies deeper than a value can stays JSON, as text. */
struct kerf_value chrome_value(struct json_object *object, int depth, struct arena *arena)
{
	switch (json_object_get_type(object)) {
	case json_type_null:
		return VALUE_ABSENT;
	case json_type_boolean:
		return value_bool(json_object_get_boolean(object));
	case json_type_double:
		return value_float(json_object_get_double(object));
	case json_type_int:
		return json_object_get_uint64(object) > INT64_MAX
			       ? value_unsigned(json_object_get_uint64(object))
			       : value_signed(json_object_get_int64(object));
	case json_type_string:
		return value_text(json_object_get_string(object),
				  (size_t)json_object_get_string_len(object));
	default:
		return depth < KERF_MAX_NESTING - 2 ? list_of(object, depth, arena)
						    : value_string(json_object_to_json_string_ext(
							      object, JSON_C_TO_STRING_PLAIN));
	}
}

static struct json_object *member_of(const struct taking *t, const char *key)
{
	return json_object_object_get(t->object, key);
}

static struct kerf_value value_of(const struct taking *t, struct json_object *object)
{
	return chrome_value(object, 0, &t->sink->scratch);
}

/* json-c keeps a number's own digits, which a double could not. False for what is no time. */
static bool read_microseconds(struct json_object *object, int64_t *ret_ns)
{
	if (json_object_is_type(object, json_type_int))
		return !__builtin_mul_overflow(json_object_get_int64(object), 1000, ret_ns) &&
		       *ret_ns > -KERF_MAX_TIME_NS && *ret_ns < KERF_MAX_TIME_NS;
	const char *end = text_read_scaled(json_object_get_string(object) ?: "", 3, ret_ns);
	return end && !*end;
}

static int add_own(struct taking *t, const char *type, const char *names, int64_t time_ns,
		   struct kerf_origin origin, struct kerf_value *values)
{
	struct arrival event = { NULL, time_ns, origin, values };
	return shape_keep_books(t->sink, type, 0, names, &event) ?: sink_add(t->sink, &event);
}

/* A process or a thread has its first name from the start. */
static int give_name(struct taking *t, bool is_thread, struct kerf_value name)
{
	struct kerf_origin origin = t->arrival.origin;
	origin.tid = is_thread ? origin.tid : KERF_UNKNOWN;
	uint64_t hash = hash_word(0, (uint64_t)(uint32_t)origin.pid << 32 | (uint32_t)origin.tid);
	if (name.kind != KERF_STRING || origin.pid == KERF_UNKNOWN ||
	    slots_find(&t->events->named, hash))
		return 0;
	if (!slots_add_number(&t->events->named, hash, 1))
		return kerf_no_memory(t->sink->err);
	return add_own(t, is_thread ? "thread:present" : "proc:present", "comm", AT_START, origin,
		       &name);
}

/* 1 for one that is given a number, and so keeps its own as a field. */
static int read_id(struct taking *t, const char *key, int32_t *ret)
{
	struct json_object *object = member_of(t, key);
	const char *text = json_object_is_type(object, json_type_string)
				   ? json_object_get_string(object)
				   : NULL;
	int64_t id = json_object_get_int64(object);
	bool is_number = text ? *text && !text[strspn(text, "0123456789")]
			      : json_object_is_type(object, json_type_int) ||
					 (json_object_is_type(object, json_type_double) &&
					  json_object_get_double(object) == (double)id);
	*ret = object ? (int32_t)id : KERF_UNKNOWN;
	if (!object || (is_number && id >= 0 && id < FIRST_MADE_ID))
		return 0;
	struct slots *ids = &t->events->ids;
	struct kerf_value value = value_of(t, object);
	const struct slot *slot = slots_find(ids, value_hash(0, &value));
	size_t number = slot ? slot->number : ids->count + 1;
	*ret = (int32_t)(FIRST_MADE_ID + number % FIRST_MADE_ID);
	return slot || slots_add_number(ids, value_hash(0, &value), number)
		       ? 1
		       : kerf_no_memory(t->sink->err);
}

static uint64_t hash_member(const struct taking *t, uint64_t seed, struct json_object *object)
{
	struct kerf_value value = value_of(t, object);
	return value_hash(seed, &value);
}

/* An id holds within its process, unless it is global or of the old phases S and F. */
static struct kerf_value key_of(const struct taking *t)
{
	const struct kerf_origin *origin = &t->arrival.origin;
	struct json_object *second = member_of(t, "id2"),
			   *global = json_object_object_get(second, "global");
	if (t->letter == 'X')
		return value_unsigned(++t->sink->span_count);
	if (t->letter == 'B' || t->letter == 'E')
		return spans_key(hash_word(0, (uint64_t)(uint32_t)origin->pid << 32 |
						      (uint32_t)origin->tid));
	uint64_t hash =
		global || (!second && t->letter < 'a') ? 0 : hash_word(2, (uint32_t)origin->pid);
	hash = hash_member(t, hash_member(t, hash, member_of(t, "cat")), member_of(t, "scope"));
	return spans_key(hash_member(t, hash, global ?: second ?: member_of(t, "id")));
}

static bool is_read_apart(const char *key)
{
	static const char *const keys[] = { "name", "ph", "ts", "dur", "pid", "tid", "args" };
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (!strcmp(key, keys[i]))
			return true;
	return false;
}

static void add_fields(struct taking *t)
{
	struct shape *shape = &t->events->shape;
	{
		json_object_object_foreach(t->object, key, member) if (!is_read_apart(key))
			shape_add(t->sink, shape, key, value_of(t, member));
	}
	if (!json_object_is_type(t->args, json_type_object)) {
		shape_add(t->sink, shape, "args", value_of(t, t->args));
		return;
	}
	json_object_object_foreach(t->args, key, member)
	{
		char *own = json_object_object_get_ex(t->object, key, NULL) || is_read_apart(key) ||
					    !strcmp(key, "span")
				    ? arena_take(&t->sink->scratch, strlen(key) + sizeof("arg_"))
				    : NULL;
		if (own)
			stpcpy(stpcpy(own, "arg_"), key);
		shape_add(t->sink, shape, own ?: key, value_of(t, member));
	}
}

static int add_counts(struct taking *t)
{
	struct json_object *id = member_of(t, "id");
	AUTO(buffer_free) struct buffer name = { 0 };
	buffer_add(&name, t->name.text, t->name.size);
	if (id)
		buffer_printf(&name, "[%s]", json_object_get_string(id));
	TRY(buffer_check(&name, t->sink->err));
	json_object_object_foreach(t->args, key, member)
	{
		struct arrival event = t->arrival;
		bool is_lone = json_object_object_length(t->args) == 1 && !strcmp(key, "value");
		struct kerf_value values[] = { value_text(buffer_string(&name), name.len),
					       value_string(is_lone ? NULL : key),
					       value_of(t, member) };
		if (value_is_number(&values[2]))
			TRY(messages_count(t->sink, values, &event) ?: sink_add(t->sink, &event));
	}
	return 0;
}

/* As Kerf's export has it. */
static int add_life(struct taking *t, int64_t end_ns)
{
	struct kerf_value parent = value_of(t, json_object_object_get(t->args, "parent_pid")),
			  pid = value_signed(t->arrival.origin.pid);
	struct kerf_value image[] = { t->name,
				      value_of(t, json_object_object_get(t->args, "argv")) };
	struct kerf_value status[] = { value_of(t, json_object_object_get(t->args, "exit_code")),
				       value_of(t, json_object_object_get(t->args, "signal")),
				       value_of(t, json_object_object_get(t->args, "cpu_ns")),
				       value_of(t,
						json_object_object_get(t->args, "max_rss_bytes")) };
	int32_t parent_pid =
		(int32_t)MIN(MAX(value_integer(&parent, KERF_UNKNOWN), KERF_UNKNOWN), INT32_MAX);
	slots_add_number(&t->events->named, hash_word(0, (uint64_t)pid.u << 32 | UINT32_MAX), 1);
	TRY(add_own(t, "proc:fork", "child_pid child_tid", t->arrival.time_ns,
		    (struct kerf_origin){ parent_pid, parent_pid, KERF_UNKNOWN },
		    (struct kerf_value[]){ pid, pid }));
	TRY(add_own(t, "proc:exec", "comm argv", t->arrival.time_ns, t->arrival.origin, image));
	return json_object_object_get(t->args, "running")
		       ? 0
		       : add_own(t, "proc:exit", "exit_code signal cpu_ns max_rss_bytes", end_ns,
				 t->arrival.origin, status);
}

static int add_loss(struct taking *t)
{
	struct kerf_value count = value_of(t, json_object_object_get(t->args, "count")),
			  until = value_of(t, json_object_object_get(t->args, "until_ns"));
	return sink_lose(t->sink, MAX(value_integer(&count, KERF_UNKNOWN), KERF_UNKNOWN),
			 t->arrival.time_ns, value_integer(&until, INT64_MAX), KERF_UNKNOWN);
}

static int add_meaning(struct taking *t, struct kerf_value span, int64_t duration_ns)
{
	struct kerf_value category = value_of(t, member_of(t, "cat")),
			  given = value_of(t, json_object_object_get(t->args, "name"));
	struct arrival end = { NULL, t->arrival.time_ns + MAX(duration_ns, 0), t->arrival.origin,
			       (struct kerf_value[]){ t->name, span } };
	if (t->letter == 'M' &&
	    (value_is_text(&t->name, "process_name") || value_is_text(&t->name, "thread_name")))
		return give_name(t, *t->name.text == 't', given);
	if (t->letter == 'C' && json_object_is_type(t->args, json_type_object))
		return add_counts(t);
	if (value_is_text(&category, CHROME_LOSS))
		return add_loss(t);
	if (t->letter != 'X' || duration_ns < 0)
		return 0;
	if (value_is_text(&category, CHROME_PROCESS))
		return add_life(t, end.time_ns);
	return span.kind == KERF_ABSENT ? 0
					: shape_keep_books(t->sink, "span:end", CLOSES_SPAN, "name span", &end) ?: sink_add(t->sink, &end);
}

static int add_origin(struct taking *t)
{
	static const char *const keys[][2] = { { "pid", "source_pid" }, { "tid", "source_tid" } };
	for (int i = 0; i < 2; i++) {
		int is_made =
			read_id(t, keys[i][0], i ? &t->arrival.origin.tid : &t->arrival.origin.pid);
		TRY(is_made);
		struct kerf_value own =
			is_made ? value_of(t, member_of(t, keys[i][0])) : VALUE_ABSENT;
		shape_add(t->sink, &t->events->shape, keys[i][1], own);
		TRY(give_name(t, i, own));
	}
	struct kerf_origin *origin = &t->arrival.origin;
	if (origin->pid == SYSTEM_PID || origin->pid == CPUS_PID) {
		bool is_cpu = origin->pid == CPUS_PID, is_own = origin->tid == origin->pid;
		*origin = (struct kerf_origin){ KERF_UNKNOWN,
						is_cpu || is_own ? KERF_UNKNOWN : origin->tid,
						is_cpu && !is_own ? origin->tid : KERF_UNKNOWN };
	}
	return 0;
}

int chrome_take(struct chrome_events *c, struct json_object *object)
{
	struct taking t = { c, c->sink, object, json_object_object_get(object, "args"),
			    .arrival = {
				    NULL, AT_START, { .cpu = KERF_UNKNOWN }, c->shape.values } };
	struct json_object *time = member_of(&t, "ts"), *length = member_of(&t, "dur");
	const char *letters = json_object_get_string(member_of(&t, "ph")),
		   *category = json_object_get_string(member_of(&t, "cat")) ?: "";
	const struct phase *phase = phases;
	int64_t duration_ns = -1;
	if (!letters || !*letters)
		return !json_object_object_length(
			object); /* an empty one often stands before the last bracket */
	t.letter = letters[1] ? '?' : *letters;
	if ((t.letter != 'M' && time && !read_microseconds(time, &t.arrival.time_ns)) ||
	    (length && !read_microseconds(length, &duration_ns)))
		return 0;
	c->without_time += t.letter != 'M' && !time;
	while (phase->letters && !strchr(phase->letters, t.letter))
		phase++;

	unsigned flags =
		time && strncmp(category, CHROME_OWN, strlen(CHROME_OWN)) != 0 ? phase->flags : 0;
	arena_reset(&c->sink->scratch);
	c->shape.count = 0;
	t.name = value_string(json_object_get_string(member_of(&t, "name")) ?: "");
	shape_add(c->sink, &c->shape, "name", t.name);
	shape_add(c->sink, &c->shape, "span", flags ? value_unsigned(0) : VALUE_ABSENT);
	shape_add(c->sink, &c->shape, "ph",
		  phase->letters && !phase->letters[1] ? VALUE_ABSENT : value_string(letters));
	shape_add(c->sink, &c->shape, "dur_ns", length ? value_signed(duration_ns) : VALUE_ABSENT);
	TRY(add_origin(&t));
	struct kerf_value span = flags ? c->shape.values[1] = key_of(&t) : VALUE_ABSENT;
	add_fields(&t);
	TRY(shape_type(c->sink, phase->type, flags, &c->shape, &t.arrival.type));
	TRY(sink_add(c->sink, &t.arrival));
	return add_meaning(&t, span, time ? duration_ns : -1) ?: 1;
}
#endif
