#include "analyze/import/sink.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "libtrace/writer.h"

/* Of a source that is in order, so many events are held: they tell much about its start. */
#define PRELUDE_EVENTS 200000
/* An event that is too large keeps the values up to this size. */
#define KEPT_BYTES 512

enum {
	LOSS_COUNT,
	LOSS_UNTIL,
	LOSS_FIELDS
};

int sink_set_fact(struct sink *s, const char *name, struct kerf_value value)
{
	return value.kind == KERF_ABSENT ? 0
					 : kerf_writer_set_fact(s->writer, name, &value, s->err);
}

int sink_tell(struct sink *s, bool is_damage, const char *topic, const char *format, ...)
{
	char fact[64], text[NOTE_BYTES], *notes = s->report->notes;
	va_list args;
	snprintf(fact, sizeof(fact), "note:%s", topic);
	if (writer_has_fact(s->writer, fact))
		return 0;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	text[strcspn(text, "\n")] = '\0';
	if (is_damage && !*s->report->flaw)
		memcpy(s->report->flaw, text, sizeof(text));
	snprintf(notes + strlen(notes), sizeof(s->report->notes) - strlen(notes), "%s\n", text);
	return sink_set_fact(s, fact, value_string(text));
}

int sink_declare(struct sink *s, const struct kerf_type *description, unsigned flags,
		 const struct imported_type **ret)
{
	struct kerf_attribute attributes[KERF_MAX_FIELDS + 3];
	struct kerf_type type = *description;
	for (uint32_t i = 0; i < type.attribute_count; i++)
		attributes[i] = type.attributes[i];
	if (flags & IS_BOOKKEEPING)
		attributes[type.attribute_count++] = (struct kerf_attribute){ "bookkeeping", "" };
	if (flags & (OPENS_SPAN | CLOSES_SPAN)) {
		attributes[type.attribute_count++] =
			(struct kerf_attribute){ flags & OPENS_SPAN ? "begins" : "ends", "" };
		attributes[type.attribute_count++] =
			(struct kerf_attribute){ "matched_by", type.fields[1].name };
	}
	type.attributes = attributes;

	struct imported_type *own = ARENA_NEW(&s->arena, struct imported_type, 1);
	TRY(own ? kerf_writer_add_type(s->writer, &type, &own->type, s->err)
		: kerf_no_memory(s->err));
	if (!ARRAY_RESERVE(s->types, s->type_capacity, own->type->id + 1))
		return kerf_no_memory(s->err);
	own->flags = flags;
	own->message = flags & HAS_THREADS ? messages_field(own->type) : -1;
	threads_bind(own);
	*ret = s->types[own->type->id] = own;
	return 0;
}

static bool is_in_range(int64_t time_ns)
{
	return time_ns == AT_START || (time_ns > -KERF_MAX_TIME_NS && time_ns < KERF_MAX_TIME_NS);
}

static int64_t trace_time(const struct sink *s, int64_t time_ns)
{
	return time_ns == AT_START ? 0 : time_ns - s->start_ns;
}

int sink_write(struct sink *s, const struct arrival *e)
{
	const struct kerf_type *type = e->type->type;
	int64_t time_ns = trace_time(s, e->time_ns);
	int result = kerf_writer_add(s->writer, type, time_ns, &e->origin, e->values, s->err);
	if (LIKELY(result != -E2BIG))
		return result;
	s->cut_events++;
	for (uint32_t i = 0; i < type->field_count; i++)
		if (value_extent(&e->values[i]) > KEPT_BYTES)
			e->values[i] = VALUE_ABSENT;
	return kerf_writer_add(s->writer, type, time_ns, &e->origin, e->values, s->err);
}

static int write_loss(struct sink *s, const struct arrival *e)
{
	int64_t from_ns = MAX(trace_time(s, e->time_ns), 0), until_ns = e->values[LOSS_UNTIL].i;
	threads_lose(s, e->origin.cpu);
	return writer_add_loss(s->writer, NULL, e->values[LOSS_COUNT].i, from_ns,
			       !is_in_range(until_ns) ? INT64_MAX
						      : MAX(trace_time(s, until_ns), from_ns),
			       &e->origin, s->err);
}

static int pass(struct sink *s, struct arrival *e)
{
	unsigned flags = e->type->flags;
	if (UNLIKELY(e->type == s->loss))
		return write_loss(s, e);
	if (flags & (OPENS_SPAN | CLOSES_SPAN))
		TRY(spans_number(s, e));
	TRY(flags & HAS_THREADS ? threads_write(s, e) : sink_write(s, e));
	return UNLIKELY(e->type->message >= 0) ? messages_take(s, e) : 0;
}

/* A record has the type, the origin and the tagged values. */
static int hold(struct sink *s, const struct arrival *e)
{
	int32_t head[] = { (int32_t)e->type->type->id, e->origin.pid, e->origin.tid,
			   e->origin.cpu };
	buffer_add(&s->held.bytes, head, sizeof(head));
	for (uint32_t i = 0; i < e->type->type->field_count; i++) {
		size_t start = s->held.bytes.len;
		int result = value_encode(&s->held.bytes, &e->values[i], s->err);
		if (result == -EINVAL || s->held.bytes.len - start > KERF_MAX_EVENT_BYTES) {
			s->cut_events++;
			s->held.bytes.len = start;
			result = value_encode(&s->held.bytes, &VALUE_ABSENT, s->err);
		}
		TRY(result);
	}
	if (e->type->flags & HAS_THREADS)
		TRY(threads_learn(s, e));
	if (e->time_ns != AT_START && e->type != s->loss) {
		s->start_ns = MIN(s->start_ns, e->time_ns);
		s->end_ns = MAX(s->end_ns, e->time_ns);
	}
	return sorter_add(&s->held, e->time_ns, s->err);
}

static int take_held(void *context, int64_t time_ns, const char *record, size_t size)
{
	struct sink *s = context;
	int32_t head[4];
	size_t budget = SIZE_MAX;
	memcpy(head, record, sizeof(head));
	struct cursor c = cursor_over(record + sizeof(head), size - sizeof(head));
	struct arrival e = { s->types[head[0]], time_ns, { head[1], head[2], head[3] }, s->values };
	arena_reset(&s->scratch);
	for (uint32_t i = 0; i < e.type->type->field_count; i++)
		TRY(value_decode(&c, &s->scratch, &budget, &e.values[i], s->err));
	return pass(s, &e);
}

static int release(struct sink *s)
{
	s->is_holding = false;
	if (s->start_ns == INT64_MAX)
		s->start_ns = 0;
	else if (s->is_wall_time)
		TRY(sink_set_fact(s, "wall_ns", value_signed(s->start_ns)));
	TRY(sink_set_fact(s, "start_ns", value_signed(s->start_ns)));
	TRY(sorter_drain(&s->held, take_held, s, s->err));
	sorter_free(&s->held);
	return 0;
}

int sink_add(struct sink *s, const struct arrival *event)
{
	struct arrival e = *event;
	if (UNLIKELY(!is_in_range(e.time_ns)))
		return sink_damage(s, "times",
				   "events whose times are past the year 2116 are left out");
	s->report->events += !(e.type->flags & IS_BOOKKEEPING);
	int result = LIKELY(!s->is_holding) ? pass(s, &e) : hold(s, &e);
	if (UNLIKELY(s->is_holding) && result == 0 && s->is_sorted &&
	    s->report->events >= PRELUDE_EVENTS)
		return release(s);
	return result;
}

int sink_lose(struct sink *s, int64_t count, int64_t from_ns, int64_t until_ns, int32_t cpu)
{
	struct kerf_value values[] = { value_signed(count), value_signed(until_ns) };
	return sink_add(s, &(struct arrival){
				   s->loss, from_ns, { KERF_UNKNOWN, KERF_UNKNOWN, cpu }, values });
}

int sink_cut_short(struct sink *s, const char *why)
{
	TRY(sink_damage(s, "cut", "it is cut or damaged (%s), and read up to there", why));
	return sink_lose(s, KERF_UNKNOWN, s->end_ns, INT64_MAX, KERF_UNKNOWN);
}

int sink_open(struct sink *s, const struct importer *importer, int fd, struct import_report *report,
	      struct kerf_err *err)
{
	/* A loss is held as an event of the type 0, which is never one of the source's. */
	static const struct kerf_type held_loss = { .field_count = LOSS_FIELDS };
	static struct imported_type loss = { &held_loss, IS_BOOKKEEPING, .message = -1 };
	*s = (struct sink){ .report = report,
			    .err = err,
			    .loss = &loss,
			    .is_sorted = importer->is_sorted,
			    .is_holding = true,
			    .start_ns = INT64_MAX,
			    .end_ns = AT_START };
	if (!ARRAY_RESERVE(s->types, s->type_capacity, 1))
		return kerf_no_memory(err);
	s->types[0] = &loss;
	TRY(kerf_writer_open_fd(fd, KERF_WRITE_THREAD, &s->writer, err));
	TRY(threads_new(s));
	return sink_set_fact(s, "imported", value_string(importer->name));
}

int sink_finish(struct sink *s)
{
	if (s->is_holding)
		TRY(release(s));
	TRY(threads_finish(s));
	if (s->cut_events)
		TRY(sink_damage(s, "large",
				"%" PRIu64 " event(s) of over 1 MiB lack their large values",
				s->cut_events));
	return kerf_writer_close(TAKE_PTR(s->writer), s->err);
}

void sink_close(struct sink *s)
{
	if (s->writer)
		writer_abandon(s->writer, &(struct writer_totals){ 0 }, NULL);
	threads_free(s);
	spans_free(s);
	sorter_free(&s->held);
	slots_free(&s->shapes);
	free(s->types);
	arena_free(&s->arena);
	arena_free(&s->scratch);
}
