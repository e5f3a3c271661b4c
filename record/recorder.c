#include "record/recorder.h"

#include <stdio.h>

#include "format/cleanup.h"
#include "libtrace/emit/protocol.h"

void recorder_close(struct recorder *recorder)
{
	workload_close(&recorder->workload);
	scope_close(&recorder->scope);
	procfs_close(&recorder->procfs);
	buffer_free(&recorder->unavailable);
	cleanup_close(&recorder->loop);
}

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
	/* The trace has the remedy too, and the line only the reason. */
	char name[128], reason[sizeof(recorder->last_reason)];
	snprintf(name, sizeof(name), "unavailable:%s", what);
	snprintf(reason, sizeof(reason), "%.*s", engine_reason_len(why), why);
	TRY(recorder_set_fact(recorder, name, value_string(why), err));

	/* Things that lack for one reason share it: "a, b (why); c (why)". */
	struct buffer *line = &recorder->unavailable;
	if (line->len && !strcmp(reason, recorder->last_reason)) {
		line->len -= strlen(reason) + strlen(" ()");
		buffer_text(line, ", ");
	} else if (line->len) {
		buffer_text(line, "; ");
	}
	buffer_printf(line, "%s (%s)", what, reason);
	memcpy(recorder->last_reason, reason, sizeof(reason));
	return buffer_check(line, err);
}

void recorder_say_unavailable(struct recorder *recorder)
{
	if (recorder->unavailable.len)
		message_say("not recorded: %s", buffer_string(&recorder->unavailable));
	buffer_free(&recorder->unavailable);
}

static int keep_note(struct recorder *recorder, const char *name, const char *text,
		     void (*tell)(const char *, ...), struct kerf_err *err)
{
	char fact[128];
	snprintf(fact, sizeof(fact), "note:%s", name);
	if (writer_has_fact(recorder->writer, fact))
		return 0;
	tell("%s", text);
	return recorder_set_fact(recorder, fact, value_string(text), err);
}

int recorder_warn(struct recorder *recorder, const char *name, const char *text,
		  struct kerf_err *err)
{
	return keep_note(recorder, name, text, message_say, err);
}

int recorder_note(struct recorder *recorder, const char *name, const char *text,
		  struct kerf_err *err)
{
	return keep_note(recorder, name, text, message_detail, err);
}
