#include "libtrace/damage.h"

#include <inttypes.h>

#include "format/buffer.h"
#include "format/cleanup.h"

static void put_cause(struct buffer *out, const struct kerf_damage *damage, const char *detail)
{
	static const char *const what[] = {
		[KERF_DAMAGE_CORRUPT] = "cannot be read",
		[KERF_DAMAGE_DOUBLED] = "repeat earlier blocks or are out of place",
		[KERF_DAMAGE_FOREIGN] = "belong to another recording and were not read",
	};
	if (damage->kind == KERF_DAMAGE_UNFINISHED)
		buffer_text(out,
			    "is unfinished (cut short, or its recorder was killed or still runs)");
	else if (damage->kind == KERF_DAMAGE_MISSING)
		buffer_printf(out, "is damaged: blocks are missing at offset %" PRIu64,
			      damage->offset);
	else
		buffer_printf(out, "is damaged: %" PRIu64 " bytes at offset %" PRIu64 " %s",
			      damage->bytes, damage->offset, what[damage->kind]);
	if (*detail)
		buffer_printf(out, " (%s)", detail);
}

static void put_cost(struct buffer *out, const struct kerf_damage *damage)
{
	bool from_start = damage->from_ns == -KERF_MAX_TIME_NS;
	double from_s = (double)damage->from_ns / 1e9, until_s = (double)damage->until_ns / 1e9;

	if (damage->events == 0) {
		buffer_text(out, "no event is lost");
	} else if (damage->until_ns == INT64_MAX) {
		if (from_start)
			buffer_text(out, "it holds no whole block of events");
		else
			buffer_printf(out, "whatever came after %.6f s is missing", from_s);
	} else {
		if (damage->events > 0)
			buffer_printf(out, "%" PRId64 " ", damage->events);
		buffer_text(out, damage->events == 1 ? "event is lost " : "events are lost ");
		if (from_start)
			buffer_printf(out, "between the start and %.6f s", until_s);
		else
			buffer_printf(out, "between %.6f s and %.6f s", from_s, until_s);
	}
}

int damage_describe(const struct kerf_damage *damage, const char *detail, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer text = { 0 };
	put_cause(&text, damage, detail);
	if (damage->events || damage->kind != KERF_DAMAGE_FOREIGN) {
		buffer_text(&text, "; ");
		put_cost(&text, damage);
	}
	return kerf_fail(err, EBADMSG, "%s", buffer_string(&text));
}
