/* What a message can stand for: an assignment, or one of atrace's spans and counters. */
#include <fnmatch.h>

#include "analyze/import/sink.h"
#include "libtrace/state/statement.h"

int messages_field(const struct kerf_type *type)
{
	static const char *const names[][2] = {
		{ "?(ftrace:)@(print|bprint|bputs|tracing_mark_write)", "buf" },
		{ "@(lttng_ust_tracef:event|lttng_ust_tracelog:*|lttng_logger)", "msg" },
	};
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (fnmatch(names[i][0], type->name, FNM_EXTMATCH) == 0)
			return type_field(type, names[i][1]);
	return -1;
}

int messages_count(struct sink *s, struct kerf_value values[3], struct arrival *event)
{
	static const char *const formats[2][2] = {
		{ "#counters[%s][%s] = %ld", "#counters[%s][%s] = %f" },
		{ "#counters[%s] = %ld", "#counters[%s] = %f" },
	};
	bool is_lone = values[1].kind == KERF_ABSENT, is_real = values[2].kind == KERF_FLOAT;
	if (is_lone)
		values[1] = values[2];
	event->values = values;
	return shape_keep_books(s, formats[is_lone][is_real], 0,
				is_lone ? "*name value" : "*name *series value", event);
}

static int take_counter(struct sink *s, struct arrival event, struct kerf_value name,
			struct kerf_value text)
{
	char digits[400] = "", *end; /* room for any double, as %f has it */
	if (text.size >= sizeof(digits))
		return 0;
	memcpy(digits, text.text, text.size);
	errno = 0;
	struct kerf_value values[] = { name, VALUE_ABSENT,
				       value_signed(strtoll(digits, &end, 10)) };
	if (errno && values[2].i > 0) {
		errno = 0;
		values[2] = value_unsigned(strtoull(digits, &end, 10));
	}
	if (*end || errno)
		values[2] = value_float(strtod(digits, &end));
	if (*end || end == digits)
		return 0;
	TRY(messages_count(s, values, &event));
	return sink_write(s, &event);
}

static int take_span(struct sink *s, struct arrival event, unsigned role, struct kerf_value name,
		     uint64_t key, bool is_async)
{
	static const char *const names[2][2] = { { "span:end", "span:begin" },
						 { "span:async_end", "span:async_begin" } };
	event.values = (struct kerf_value[]){ name, spans_key(key) };
	TRY(shape_keep_books(s, names[is_async][role == OPENS_SPAN], role, "name span", &event));
	TRY(spans_number(s, &event));
	return sink_write(s, &event);
}

/* "B|PID|NAME", "E", "C|PID|NAME|VALUE", and "S" and "F" with "|PID|NAME|COOKIE". */
static int take_atrace(struct sink *s, const struct arrival *event, struct kerf_value text)
{
	const char *end = text.text + text.size,
		   *pid_end = memchr(text.text + MIN(text.size, 2), '|',
				     text.size - MIN(text.size, 2));
	uint64_t thread = hash_word(1, (uint32_t)event->origin.tid);
	if (*text.text == 'E')
		return take_span(s, *event, CLOSES_SPAN, value_text("", 0), thread, false);
	if (!pid_end)
		return 0;
	struct kerf_value name = value_text(pid_end + 1, (size_t)(end - pid_end - 1));
	if (*text.text == 'B')
		return take_span(s, *event, OPENS_SPAN, name, thread, false);

	const char *bar = memchr(name.text, '|', name.size);
	if (!bar)
		return 0;
	name.size = (uint32_t)(bar++ - name.text);
	const char *last = memchr(bar, '|', (size_t)(end - bar)) ?: end;
	if (*text.text == 'C')
		return take_counter(s, *event, name, value_text(bar, (size_t)(last - bar)));
	struct kerf_value key = value_text(text.text + 1, (size_t)(last - text.text - 1));
	return take_span(s, *event, *text.text == 'S' ? OPENS_SPAN : CLOSES_SPAN, name,
			 value_hash(0, &key), true);
}

int messages_take(struct sink *s, const struct arrival *event)
{
	struct kerf_value text = event->values[event->type->message];
	while (text.kind == KERF_STRING && text.size && text.text[text.size - 1] == '\n')
		text.size--;
	if (text.kind != KERF_STRING || !text.size)
		return 0;
	if (*text.text && strchr("BECSF", *text.text) && (text.size == 1 || text.text[1] == '|'))
		return take_atrace(s, event, text);
	if (*text.text != '#')
		return 0;
	struct arrival statement = { NULL, event->time_ns, event->origin, &text };
	TRY(shape_keep_books(s, STATEMENT_TYPE, 0, "text", &statement));
	return sink_write(s, &statement);
}
