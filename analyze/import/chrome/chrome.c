/* Finding each event in the JSON. json-c then reads it alone, so the whole is never in memory. */
#include "analyze/import/chrome/chrome.h"

#include <inttypes.h>
#include <stdio.h>

#include "analyze/import/ftrace/reading.h"
#include "analyze/import/text_source.h"
#include "libtrace/tape.h"

#define BLANKS " \t\r\n"
#define MOST_EVENT_BYTES (8 << 20)
#define MOST_FACT_BYTES (64 << 10)
#define MOST_DEPTH 512

/* What comes before it is a preamble. NULL if there is none. */
static const char *find_start(const char *text)
{
	for (const char *at = text; *at; at += strcspn(at, "\r\n")) {
		at += strspn(at, BLANKS);
		const char *next = *at ? at + 1 + strspn(at + 1, BLANKS) : at;
		if ((*at == '[' && *next == '{') || (*at == '{' && *next == '"'))
			return at;
	}
	return NULL;
}

bool chrome_is_in(const char *head)
{
	const char *start = find_start(head);
	return start && strstr(start, *start == '[' ? "\"ph\"" : "\"traceEvents\"");
}

#ifdef HAVE_JSON
#include <json.h>

struct scanning {
	struct text_source text;
	struct chrome_events events;
	struct json_tokener *tokener;
	struct buffer value;
	uint64_t count, odd_count, first_odd;
	bool is_cut;
};

static int peek_past(struct scanning *s, const char *letters)
{
	int next;
	while ((next = text_source_peek(&s->text)) > 0 && strchr(letters, next))
		s->text.at++;
	return next;
}

struct extent {
	size_t depth;
	bool is_quoted, is_escaped;
};

/* NULL if the value goes on. */
static const char *find_end(struct extent *e, const char *at, const char *end)
{
	for (; at < end; at++)
		if (e->is_quoted) {
			e->is_quoted = *at != '"' || e->is_escaped;
			e->is_escaped = *at == '\\' && !e->is_escaped;
			if (!e->is_quoted && !e->depth)
				return at + 1;
		} else if (*at == '"') {
			e->is_quoted = true;
		} else if ((*at | 0x20) == '{') {
			e->depth++;
		} else if ((*at | 0x20) == '}' || (*at == ',' && !e->depth)) {
			if (e->depth < 2)
				return at + e->depth;
			e->depth--;
		}
	return NULL;
}

/* *ret is NULL for one that is too large or no JSON. The caller gives it back. */
static int read_value(struct scanning *s, size_t most_bytes, struct json_object **ret)
{
	struct extent extent = { 0 };
	const char *end = NULL;
	s->value.len = 0;
	*ret = NULL;
	while (!end && text_source_peek(&s->text) >= 0) {
		const char *start = s->text.at;
		s->text.at = (end = find_end(&extent, start, s->text.end)) ?: s->text.end;
		if (s->value.len <= most_bytes)
			buffer_add(&s->value, start, (size_t)(s->text.at - start));
	}
	TRY(buffer_check(&s->value, s->events.sink->err));
	s->is_cut |= !end;
	json_tokener_reset(s->tokener);
	errno = 0;
	if (end && s->value.len <= most_bytes)
		*ret = json_tokener_parse_ex(s->tokener, buffer_string(&s->value),
					     (int)s->value.len + 1);
	/* json-c goes on without what it has found no memory for, and mostly leaves this behind. */
	if (errno == ENOMEM)
		memory_note_lack();
	return 0;
}

/* The format lets the closing bracket be missing. */
static int read_events(struct scanning *s)
{
	s->text.at++;
	for (int next; (next = peek_past(s, BLANKS ",")) >= 0 && next != ']';) {
		struct json_object *event = NULL;
		if (next == '}')
			s->text.at++;
		else
			TRY(read_value(s, MOST_EVENT_BYTES, &event));
		int is_event = json_object_is_type(event, json_type_object)
				       ? chrome_take(&s->events, event)
				       : 0;
		json_object_put(event);
		TRY(is_event);
		s->count++;
		if (!is_event && !s->is_cut && !s->odd_count++)
			s->first_odd = s->count;
	}
	s->text.at += text_source_peek(&s->text) == ']';
	return 0;
}

/* A string of ftrace's text, which may be large, so its escapes are undone a piece at a time. */
static int read_system_events(struct scanning *s)
{
	struct sink *sink = s->events.sink;
	AUTO_CLOSE int fd = import_scratch_file(sink->err);
	TRY(fd);
	s->text.at++;
	for (int next = 0; next != '"' && !s->is_cut;) {
		s->value.len = 0;
		buffer_byte(&s->value, '"');
		size_t whole_bytes = s->value.len;
		for (bool is_escaped = false; (next = text_source_peek(&s->text)) >= 0;
		     is_escaped = next == '\\' && !is_escaped) {
			s->text.at++;
			if (next == '"' && !is_escaped)
				break;
			buffer_byte(&s->value, (uint8_t)next);
			if (next == 'n' && is_escaped &&
			    (whole_bytes = s->value.len) > MOST_FACT_BYTES)
				break;
		}
		if ((s->is_cut = next < 0))
			s->value.len = whole_bytes;
		buffer_byte(&s->value, '"');
		struct json_object *piece = json_tokener_parse(buffer_string(&s->value));
		if (!piece)
			TRY(sink_damage(sink, "text",
					"malformed parts of its systemTraceEvents are left out"));
		int result = tape_write_to_fd(&fd, json_object_get_string(piece),
					      (size_t)json_object_get_string_len(piece), sink->err);
		json_object_put(piece);
		if (result < 0)
			return kerf_fail(sink->err, -result, "cannot write a temporary file: %m");
	}
	return ftrace_read(fd, sink);
}

static int read_member(struct scanning *s, const char *key)
{
	struct sink *sink = s->events.sink;
	struct json_object *value;
	char fact[128];
	int next = peek_past(s, BLANKS ":");
	if (next == '[' && !strcmp(key, "traceEvents"))
		return read_events(s);
	if (next == '"' && !strcmp(key, "systemTraceEvents"))
		return read_system_events(s);
	TRY(read_value(s, MOST_FACT_BYTES, &value));
	if (!strcmp(key, "samples") && s->value.len > strlen("[]"))
		TRY(sink_note(sink, "samples", "its list 'samples' is left out"));
	snprintf(fact, sizeof(fact), "source:%s", key);
	int result = sink_set_fact(sink, fact, chrome_value(value, 0, &sink->scratch));
	json_object_put(value);
	return result;
}

static int read_members(struct scanning *s)
{
	s->text.at++;
	for (struct json_object *key; peek_past(s, BLANKS ",") == '"';) {
		TRY(read_value(s, MOST_FACT_BYTES, &key));
		int result = read_member(s, json_object_get_string(key) ?: "");
		json_object_put(key);
		TRY(result);
	}
	s->is_cut |= text_source_peek(&s->text) != '}';
	s->text.at += !s->is_cut;
	return 0;
}

static int skip_preamble(struct scanning *s, struct kerf_err *err)
{
	text_source_peek(&s->text);
	buffer_add(&s->value, s->text.at, (size_t)(s->text.end - s->text.at));
	const char *start = find_start(buffer_string(&s->value));
	if (!start)
		return kerf_fail(err, EBADMSG, "its JSON does not start within 256 KiB");
	s->text.at += start - s->value.data;
	return 0;
}

static int tell_flaws(struct scanning *s)
{
	struct sink *sink = s->events.sink;
	bool has_more = peek_past(s, BLANKS) >= 0;
	const char *flaw = text_source_flaw(&s->text);
	if (s->is_cut || flaw)
		TRY(sink_cut_short(sink, flaw ?: "its JSON breaks off"));
	else if (has_more)
		TRY(sink_damage(sink, "rest", "what follows the end of its JSON is left out"));
	if (s->events.without_time)
		TRY(sink_note(sink, "untimed",
			      "%" PRIu64 " event(s) without a ts stand at the start",
			      s->events.without_time));
	if (!s->odd_count)
		return 0;
	TRY(sink_lose(sink, (int64_t)s->odd_count, AT_START, AT_START, KERF_UNKNOWN));
	return sink_damage(
		sink, "events",
		"%" PRIu64
		" event(s) are malformed or over 8 MiB, and left out; the first is number %" PRIu64,
		s->odd_count, s->first_odd);
}

static void scanning_free(struct scanning *s)
{
	if (s->tokener)
		json_tokener_free(s->tokener);
	text_source_close(&s->text);
	buffer_free(&s->value);
	slots_free(&s->events.ids);
	slots_free(&s->events.named);
}

static int read_chrome(const struct foreign *source, struct sink *sink, struct kerf_err *err)
{
	AUTO(scanning_free) struct scanning s = { .events.sink = sink };
	TRY((s.tokener = json_tokener_new_ex(MOST_DEPTH)) ? 0 : kerf_no_memory(err));
	TRY(text_source_open(&s.text, source->fd, err));
	TRY(skip_preamble(&s, err));
	TRY(*s.text.at == '[' ? read_events(&s) : read_members(&s));
	return tell_flaws(&s);
}
#else
#define read_chrome NULL
#endif

const struct importer chrome_importer = { "Chrome JSON", false, read_chrome, "libjson-c-dev" };
