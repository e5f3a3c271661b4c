/* Random types and events are written, and must read back the same. */
#include <stdio.h>

#include "format/catalog.h"
#include "tests/unit/support.h"

#define MAX_TYPES 12

struct written {
	struct kerf_event event;
	size_t order;
};

struct world {
	struct arena arena;
	struct kerf_type types[MAX_TYPES];
	const struct kerf_type *added[MAX_TYPES];
	size_t type_count;
	struct written *events;
	size_t count;
};

static const char *random_text(struct world *w, size_t len)
{
	char *text = arena_take(&w->arena, len + 1);
	for (size_t i = 0; i < len; i++)
		text[i] = (char)random_below(random_below(2) ? 256 : 3);
	return text;
}

static struct kerf_value random_value(struct world *w, enum kerf_kind kind, unsigned depth)
{
	struct kerf_value value = { .kind = kind,
				    .u = kind == KERF_ABSENT ? 0
					 : kind == KERF_BOOL ? random_below(2)
							     : random_number() };
	if (kind_is_scalar(kind))
		return value;

	value.size = (uint32_t)random_below(kind_is_text(kind) && !random_below(200) ? 5000 : 4);
	if (kind_is_text(kind)) {
		value.text = random_text(w, value.size);
	} else if (kind == KERF_STACK) {
		uint64_t *frames = ARENA_ARRAY(&w->arena, uint64_t, value.size);
		for (uint32_t i = 0; i < value.size; i++)
			frames[i] = random_number();
		value.frames = frames;
	} else {
		struct kerf_value *items = ARENA_ARRAY(&w->arena, struct kerf_value, 4);
		value.size &= kind == KERF_NESTED ? ~1u : ~0u;
		for (uint32_t i = 0; i < value.size; i++)
			items[i] = random_value(
				w,
				kind == KERF_NESTED && i % 2 == 0
					? KERF_STRING
					: random_below(depth < 3 ? KERF_NESTED + 1 : KERF_ARRAY),
				depth + 1);
		value.items = items;
	}
	return value;
}

static void random_type(struct world *w, struct kerf_type *type)
{
	static const struct kerf_label labels[] = { { 0, "idle" }, { UINT64_MAX, "all" } };
	static const struct kerf_attribute attributes[] = { { "source", "test" }, { "empty", "" } };
	uint32_t count = (uint32_t)random_below(random_below(10) ? 6 : 140);
	struct kerf_field *fields = ARENA_NEW(&w->arena, struct kerf_field, count);
	for (uint32_t i = 0; i < count; i++) {
		char name[16];
		fields[i] = (struct kerf_field){
			.name = arena_text(&w->arena, name,
					   (size_t)snprintf(name, sizeof(name), "f%u", i)),
			.kind = 1 + random_below(KERF_NESTED),
			.role = random_below(KERF_CUMULATIVE + 1),
			.unit = random_below(2) ? "ns" : NULL,
			.width = random_below(2) ? 64 : 1 + (uint32_t)random_below(64),
			.labels = labels,
			.label_count = (uint32_t)random_below(3),
		};
	}
	/* Two types may share a name, and some names mean state to the writer. */
	*type = (struct kerf_type){ (const char *[]){ "a", "b:c", "#x = %d", "proc:exec",
						      "kerf:loss" }[random_below(5)],
				    fields,
				    count,
				    random_below(2) ? 0 : (uint32_t)random_below(8),
				    attributes,
				    (uint32_t)random_below(3),
				    0 };
}

/* Each field has a habit, so that every coding gets its turn. */
static struct kerf_value next_value(struct world *w, const struct kerf_field *field, uint64_t habit,
				    const struct kerf_value *earlier)
{
	if (habit % 7 == 0 && (habit % 3 == 0 || !random_below(4)))
		return VALUE_ABSENT;
	struct kerf_value value = random_value(
		w, field->kind == KERF_NESTED ? 1 + random_below(KERF_NESTED) : field->kind, 0);
	if (earlier && earlier->kind != KERF_ABSENT && (field->role == KERF_KEY || habit % 5 < 3) &&
	    random_below(1000)) {
		value = *earlier;
		if (field->role != KERF_KEY && habit % 5 && field->kind <= KERF_UNSIGNED)
			value.u += (random_below(17) - (habit % 2 ? 8 : 0)) *
				   (habit % 5 == 1 ? 4096 : 1);
	}
	unsigned spare = 64 - field->width;
	if (field->kind <= KERF_UNSIGNED)
		value.u = field->kind == KERF_SIGNED
				  ? (uint64_t)((int64_t)(value.u << spare) >> spare)
				  : value.u << spare >> spare;
	return value;
}

static void write_event(struct world *w, struct kerf_writer *writer, int64_t time_ns, uint64_t seed)
{
	size_t which = random_below(w->type_count);
	if (!w->added[which])
		assert_ok(kerf_writer_add_type(writer, &w->types[which], &w->added[which], &err));

	const struct kerf_type *type = &w->types[which];
	const struct kerf_event *earlier = NULL;
	for (size_t back = 1 + random_below(40); back <= MIN(w->count, 200) && !earlier; back++)
		earlier = w->events[w->count - back].event.type == type
				  ? &w->events[w->count - back].event
				  : NULL;
	struct kerf_value *values = ARENA_ARRAY(&w->arena, struct kerf_value, type->field_count);
	for (uint32_t i = 0; i < type->field_count; i++)
		values[i] = next_value(w, &type->fields[i], hash_word(seed, which << 16 | i) >> 8,
				       earlier ? &earlier->values[i] : NULL);

	uint64_t spread = seed % 3 ? 3 : 1000;
	struct kerf_origin origin = { (int32_t)random_below(spread) - 1,
				      random_below(50) ? 7 : INT32_MAX,
				      (int32_t)random_below(2) - 1 };
	w->events[w->count] =
		(struct written){ { type, time_ns, origin, false, values }, w->count };
	w->count++;
	assert_ok(kerf_writer_add(writer, w->added[which], time_ns, &origin, values, &err));
}

static void assert_same_value(const struct kerf_value *a, const struct kerf_value *b)
{
	assert_int_equal(a->kind, b->kind);
	if (kind_is_scalar(a->kind)) {
		assert_int_equal(a->u, b->u);
		return;
	}
	assert_int_equal(a->size, b->size);
	if (a->size && (kind_is_text(a->kind) || a->kind == KERF_STACK))
		assert_memory_equal(a->text, b->text, a->size * (a->kind == KERF_STACK ? 8 : 1));
	for (uint32_t i = 0; (a->kind == KERF_ARRAY || a->kind == KERF_NESTED) && i < a->size; i++)
		assert_same_value(&a->items[i], &b->items[i]);
}

static void assert_same_type(const struct kerf_type *a, const struct kerf_type *b)
{
	assert_string_equal(a->name, b->name);
	assert_int_equal(a->keyed_by, b->keyed_by);
	assert_int_equal(a->attribute_count, b->attribute_count);
	for (uint32_t i = 0; i < a->attribute_count; i++)
		assert_string_equal(a->attributes[i].value,
				    type_attribute(b, a->attributes[i].name));
	assert_int_equal(a->field_count, b->field_count);
	for (const struct kerf_field *x = a->fields, *y = b->fields; x < a->fields + a->field_count;
	     x++, y++) {
		assert_string_equal(x->name, y->name);
		assert_string_equal(x->unit ?: "(none)", y->unit ?: "(none)");
		assert_true(x->kind == y->kind && x->role == y->role && x->width == y->width &&
			    x->label_count == y->label_count);
		for (uint32_t i = 0; i < x->label_count; i++)
			assert_true(x->labels[i].value == y->labels[i].value &&
				    !strcmp(x->labels[i].name, y->labels[i].name));
	}
}

static int compare_written(const void *a, const void *b)
{
	const struct written *x = a, *y = b;
	return COMPARE(x->event.time_ns, y->event.time_ns) ?: COMPARE(x->order, y->order);
}

static void read_back(struct world *w, int fd)
{
	struct kerf_reader *reader;
	const struct kerf_event *event;
	const struct kerf_type *read_as[MAX_TYPES] = { 0 };
	lseek(fd, 0, SEEK_SET);
	assert_ok(kerf_reader_open_fd(fd, &reader, &err));
	qsort(w->events, w->count, sizeof(*w->events), compare_written);
	for (const struct written *want = w->events; want < w->events + w->count; want++) {
		int got;
		assert_ok(got = kerf_reader_next(reader, &event, &err));
		assert_int_equal(got, 1);
		if (TAKE(read_as[want->event.type - w->types], event->type) != event->type)
			assert_same_type(want->event.type, event->type);
		assert_int_equal(event->time_ns, want->event.time_ns);
		assert_memory_equal(&event->origin, &want->event.origin, sizeof(event->origin));
		assert_false(event->late);
		for (uint32_t i = 0; i < event->type->field_count; i++)
			assert_same_value(&want->event.values[i], &event->values[i]);
	}
	assert_int_equal(kerf_reader_next(reader, &event, &err), 0);
	assert_true(kerf_reader_totals(reader)->finished);
	assert_int_equal(kerf_reader_totals(reader)->events, w->count);
	kerf_reader_close(reader);
}

static void round_trip(uint64_t seed, size_t events, size_t types)
{
	struct world w = { .type_count = types,
			   .events = calloc(events + 1, sizeof(struct written)) };
	struct kerf_writer *writer;
	AUTO_CLOSE int fd = memory_file(NULL, 0);
	for (size_t i = 0; i < types; i++)
		do
			random_type(&w, &w.types[i]);
		while (events > 10000 && w.types[i].field_count > 6);
	assert_ok(kerf_writer_open_fd(fd, seed % 2 ? KERF_WRITE_THREAD : 0, &writer, &err));

	/* Events come out of order, but never before what the writer was told. */
	int64_t floor_ns = (int64_t)random_bits() >> (4 + random_below(60));
	uint64_t jitter = 1 + random_below(random_below(2) ? 3 : 100000),
		 step = UINT64_C(1) << random_below(36);
	for (size_t i = 0; i < events; i++) {
		write_event(&w, writer, floor_ns + (int64_t)random_below(jitter), seed);
		floor_ns += (int64_t)random_below(step + 1);
		if (!random_below(events / 3 + 1))
			kerf_writer_checkpoint(writer);
		if (!random_below(events / 2 + 1))
			assert_ok(kerf_writer_flush(writer, floor_ns, &err));
		else if (seed % 4 < 2)
			assert_ok(kerf_writer_advance(writer, floor_ns, &err));
	}
	assert_ok(kerf_writer_close(writer, &err));
	read_back(&w, fd);
	free(w.events);
	arena_free(&w.arena);
}

static void small_traces_read_back(void **state UNUSED)
{
	for (uint64_t seed = 1; seed <= 200; seed++) {
		random_seed(seed);
		round_trip(seed, random_below(seed % 10 ? 60 : 5000), 1 + random_below(MAX_TYPES));
	}
}

static void traces_of_many_blocks_read_back(void **state UNUSED)
{
	for (uint64_t seed = 1000; seed < 1004; seed++) {
		random_seed(seed);
		round_trip(seed, 300000, seed % 2 ? 1 : 5);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(small_traces_read_back),
		cmocka_unit_test(traces_of_many_blocks_read_back),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
