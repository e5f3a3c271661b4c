#include "record/recorder.h"

#include <stdarg.h>
#include <stdio.h>

#include "format/cleanup.h"
#include "format/text.h"
#include "libtrace/emit/protocol.h"

int64_t recorder_now(const struct recorder *recorder)
{
	return monotonic_ns() - recorder->origin_ns;
}

int recorder_add_type(struct recorder *recorder, const char *source, const char *name,
		      const struct kerf_field *fields, size_t field_count, uint32_t keyed_by,
		      const struct kerf_type **ret, struct kerf_err *err)
{
	struct kerf_type type = {
		.name = name,
		.fields = fields,
		.field_count = (uint32_t)field_count,
		.keyed_by = keyed_by,
		.attributes = &(struct kerf_attribute){ "source", source },
		.attribute_count = 1,
	};
	return kerf_writer_add_type(recorder->writer, &type, ret, err);
}

int recorder_set_fact(struct recorder *recorder, const char *name, struct kerf_value value,
		      struct kerf_err *err)
{
	return kerf_writer_set_fact(recorder->writer, name, &value, err);
}

int recorder_lack(struct recorder *recorder, const char *what, const char *why,
		  struct kerf_err *err)
{
	/* Things that lack for one reason share it: "a, b (why); c (why)". */
	struct buffer *line = &recorder->unavailable;
	if (line->len && !strcmp(why, recorder->last_reason)) {
		line->len -= strlen(why) + strlen(" ()");
		buffer_text(line, ", ");
	} else if (line->len) {
		buffer_text(line, "; ");
	}
	buffer_printf(line, "%s (%s)", what, why);
	snprintf(recorder->last_reason, sizeof(recorder->last_reason), "%s", why);
	TRY(buffer_check(line, err));

	char name[128];
	snprintf(name, sizeof(name), "unavailable:%s", what);
	return recorder_set_fact(recorder, name, value_string(why), err);
}

void recorder_say_unavailable(struct recorder *recorder)
{
	if (recorder->unavailable.len)
		recorder_say(recorder, "not recorded: %s", buffer_string(&recorder->unavailable));
	buffer_free(&recorder->unavailable);
}

void recorder_say(const struct recorder *recorder, const char *format, ...)
{
	if (recorder->options->quiet)
		return;

	char text[sizeof(struct kerf_err)];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	AUTO(buffer_free) struct buffer safe = { 0 };
	text_escape_string(&safe, text);
	fprintf(stderr, "kerf: %s\n", buffer_string(&safe));
}

int recorder_warn(struct recorder *recorder, const char *name, const char *text,
		  struct kerf_err *err)
{
	char fact[128];
	snprintf(fact, sizeof(fact), "note:%s", name);
	if (writer_has_fact(recorder->writer, fact))
		return 0;
	recorder_say(recorder, "%s", text);
	return recorder_set_fact(recorder, fact, value_string(text), err);
}
