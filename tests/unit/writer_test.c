/* Rules 1, 6, 8, 10 and 12 of doc/format.md, from the writer's side. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>

#include "libtrace/writer.h"
#include "tests/unit/support.h"

struct fixture {
	int fd;
	struct kerf_writer *writer;
	struct kerf_reader *reader;
	const struct kerf_type *type;
};

static void fixture_free(struct fixture *f)
{
	kerf_reader_close(f->reader);
	close(f->fd);
}

static struct fixture start(int fd, unsigned flags)
{
	static const struct kerf_field fields[] = {
		{ .name = "arg1", .kind = KERF_SIGNED, .role = KERF_KEY },
		{ .name = "arg2", .kind = KERF_SIGNED, .width = 32 }
	};
	struct fixture f = { .fd = fd };
	assert_ok(kerf_writer_open_fd(fd, flags, &f.writer, &err));
	assert_ok(kerf_writer_add_type(
		f.writer,
		&(struct kerf_type){ .name = "#v[%ld] = %d", .fields = fields, .field_count = 2 },
		&f.type, &err));
	return f;
}

static int add(const struct fixture *f, int64_t time_ns, int64_t key, int64_t value)
{
	return kerf_writer_add(f->writer, f->type, time_ns, NULL,
			       (struct kerf_value[]){ value_signed(key), value_signed(value) },
			       &err);
}

static void turn_to_reading(struct fixture *f)
{
	assert_ok(kerf_writer_close(f->writer, &err));
	lseek(f->fd, 0, SEEK_SET);
	assert_ok(kerf_reader_open_fd(f->fd, &f->reader, &err));
}

static void a_late_event_keeps_its_time_and_is_marked(void **state UNUSED)
{
	AUTO(fixture_free) struct fixture f = start(memory_file(NULL, 0), 0);
	const struct kerf_event *event;
	assert_ok(add(&f, 10, 0, 0));
	assert_ok(add(&f, 30, 0, 0));
	assert_ok(kerf_writer_flush(f.writer, 20, &err));
	assert_ok(add(&f, 25, 0, 0));
	assert_ok(add(&f, -5, 0, 0));
	turn_to_reading(&f);

	static const int64_t times[] = { 10, -5, 25, 30 };
	for (size_t i = 0; i < COUNT_OF(times); i++) {
		assert_int_equal(kerf_reader_next(f.reader, &event, &err), 1);
		assert_int_equal(event->time_ns, times[i]);
		assert_int_equal(event->late, i == 1);
	}
	assert_int_equal(kerf_reader_totals(f.reader)->late, 1);
}

static void a_bad_event_is_refused_alone(void **state UNUSED)
{
	static char large[KERF_MAX_EVENT_BYTES + 1];
	static const struct kerf_field twice[] = { { .name = "a", .kind = KERF_BYTES },
						   { .name = "a", .kind = KERF_BOOL } };
	AUTO(fixture_free) struct fixture f = start(memory_file(NULL, 0), 0);
	const struct kerf_type *type;
	assert_int_equal(add(&f, 0, 0, INT64_C(1) << 31), -ERANGE);
	assert_int_equal(add(&f, INT64_MAX, 0, 0), -ERANGE);
	assert_int_equal(kerf_writer_add(f.writer, f.type, 0, NULL,
					 (struct kerf_value[]){ value_float(1), VALUE_ABSENT },
					 &err),
			 -EINVAL);
	assert_mentions(err.message, "field 'arg1'");
	assert_int_equal(
		kerf_writer_add_type(
			f.writer,
			&(struct kerf_type){ .name = "t", .fields = twice, .field_count = 2 },
			&type, &err),
		-EINVAL);
	assert_ok(kerf_writer_add_type(
		f.writer, &(struct kerf_type){ .name = "t", .fields = twice, .field_count = 1 },
		&type, &err));
	assert_int_equal(
		kerf_writer_add(f.writer, type, 0, NULL,
				&(struct kerf_value){ KERF_BYTES, sizeof(large), .text = large },
				&err),
		-E2BIG);
	assert_ok(add(&f, 1, 0, INT32_MIN));
	turn_to_reading(&f);

	const struct kerf_event *event;
	assert_int_equal(kerf_reader_next(f.reader, &event, &err), 1);
	assert_int_equal(event->values[1].i, INT32_MIN);
	assert_int_equal(kerf_reader_next(f.reader, &event, &err), 0);
}

static void unknown_flags_leave_the_file_alone(void **state UNUSED)
{
	AUTO_CLOSE int fd = memory_file("kept", 4);
	struct kerf_writer *writer;
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	assert_int_equal(kerf_writer_open(path, 8, &writer, &err), -EINVAL);
	assert_int_equal(lseek(fd, 0, SEEK_END), 4);
}

/* Adds facts, or types, of a megabyte each. Gives how many were taken. */
static int fill_catalog(struct kerf_writer *writer, bool with_types)
{
	static char text[1000001];
	memset(text, 'x', sizeof(text) - 1);
	const struct kerf_value value = value_string(text);
	const struct kerf_type large = { .name = "t",
					 .attributes = &(struct kerf_attribute){ "a", text },
					 .attribute_count = 1 };
	for (int count = 0;; count++) {
		const struct kerf_type *type;
		char name[16];
		snprintf(name, sizeof(name), "%d", count);
		int r = with_types ? kerf_writer_add_type(writer, &large, &type, &err)
				   : kerf_writer_set_fact(writer, name, &value, &err);
		if (r == -E2BIG)
			return count;
		assert_ok(r);
	}
}

static void a_full_catalog_reads_back(void **state UNUSED)
{
	for (int with_types = 0; with_types < 2; with_types++) {
		AUTO(fixture_free) struct fixture f = start(memory_file(NULL, 0), 0);
		const struct kerf_event *event;
		int count = fill_catalog(f.writer, with_types);
		/* Enough tiny blocks for a primer, which is a record too. */
		for (int i = 0; i < 8; i++) {
			assert_ok(add(&f, i, 0, i));
			assert_ok(kerf_writer_flush(f.writer, i, &err));
		}
		turn_to_reading(&f);
		for (int i = 0; i < 8; i++)
			assert_int_equal(kerf_reader_next(f.reader, &event, &err), 1);
		assert_int_equal(kerf_reader_next(f.reader, &event, &err), 0);
		assert_int_equal(count, CATALOG_MAX_BYTES / 1000000);
	}
}

static void a_full_disk_is_reported(void **state UNUSED)
{
	for (unsigned flags = 0; flags <= KERF_WRITE_THREAD; flags++) {
		AUTO(fixture_free)
		struct fixture f = start(open("/dev/full", O_WRONLY | O_CLOEXEC), flags);
		assert_ok(add(&f, 0, 0, 0));
		assert_int_equal(kerf_writer_close(f.writer, &err), -ENOSPC);
	}
}

static void *close_writer(void *context)
{
	struct fixture *f = context;
	int result = kerf_writer_close(f->writer, NULL);
	close(TAKE_FD(f->fd));
	return result < 0 ? NULL : context;
}

static void a_stalled_output_costs_a_counted_loss_and_no_wait(void **state UNUSED)
{
	enum {
		EVENTS = 2000000
	};
	int ends[2];
	assert_int_equal(pipe(ends), 0);
	AUTO_CLOSE int from = ends[0];
	AUTO(fixture_free) struct fixture f = start(ends[1], KERF_WRITE_NO_WAIT);
	for (int i = 0; i < EVENTS; i++)
		assert_ok(add(&f, i, 0, (int32_t)random_bits()));
	/* These find no room either. */
	assert_ok(writer_add_loss(f.writer, "app", 500, EVENTS, EVENTS + 9, NULL, &err));
	assert_ok(writer_add_loss(f.writer, "kernel", KERF_UNKNOWN, EVENTS, EVENTS, NULL, &err));

	pthread_t closer;
	const struct kerf_event *event;
	uint64_t kept = 0, lost = 0, told = 0;
	void *closed;
	assert_int_equal(pthread_create(&closer, NULL, close_writer, &f), 0);
	assert_ok(kerf_reader_open_fd(from, &f.reader, &err));
	for (int r; (r = kerf_reader_next(f.reader, &event, &err));) {
		assert_ok(r);
		const struct kerf_value *values = event->values;
		if (event->type->name[0] == '#')
			kept++;
		else if (value_is_text(values, "output"))
			lost += values[1].u;
		else if (value_is_text(values, "app"))
			told += values[1].u == 500 && values[2].i == EVENTS + 9;
		else
			told += value_is_text(values, "kernel") && values[1].kind == KERF_ABSENT;
	}
	pthread_join(closer, &closed);
	assert_non_null(closed);
	assert_true(lost > 0);
	assert_int_equal(kept + lost, EVENTS);
	assert_int_equal(told, 2);
}

struct full_sink {
	struct block_sink sink;
	uint64_t events;
};

static enum sink_need say_full(struct block_sink *sink UNUSED, int64_t floor_ns UNUSED)
{
	return SINK_IS_FULL;
}

static int count_events(struct block_sink *sink, const struct piece *piece,
			struct kerf_err *failure UNUSED)
{
	if (piece->header.kind == BLOCK_EVENTS)
		((struct full_sink *)sink)->events += piece->header.rows;
	return 0;
}

static void totals_are_those_of_what_a_full_sink_got(void **state UNUSED)
{
	struct full_sink full = { { .need = say_full, .put = count_events }, 0 };
	struct kerf_writer *writer;
	struct writer_totals totals;
	const struct kerf_type *type;
	assert_ok(writer_open_sink(&full.sink, 0, &writer, &err));
	assert_ok(kerf_writer_add_type(writer, &(struct kerf_type){ .name = "t" }, &type, &err));
	for (int i = 0; i < 5; i++)
		assert_ok(kerf_writer_add(writer, type, i, NULL, NULL, &err));
	assert_ok(writer_add_loss(writer, "app", 30, 1, 2, NULL, &err));
	assert_ok(writer_close(writer, 5, &totals, &err));
	assert_int_equal(totals.lost, 35);
	assert_int_equal(full.events, 2);
	assert_int_equal(totals.events, 2);
}

/* Its first row is older than the events that are wiped out, with the catalog before it. */
static void damage_reaches_to_the_floor_of_a_checkpoint(void **state UNUSED)
{
	AUTO(fixture_free) struct fixture f = start(memory_file(NULL, 0), 0);
	const struct kerf_value values[] = { value_signed(1), value_signed(1) };
	assert_ok(add(&f, 10, 0, 0));
	assert_ok(kerf_writer_flush(f.writer, 10, &err));
	assert_ok(add(&f, 50, 0, 0));
	assert_ok(writer_add_state(f.writer, f.type, 20, &(struct kerf_origin){ 0 }, values, &err));
	assert_ok(writer_resume(f.writer, 60, &err));
	assert_ok(kerf_writer_close(f.writer, &err));

	struct block_place blocks[8];
	AUTO(buffer_free) struct buffer trace = file_bytes(f.fd);
	const struct block_place *resumption = blocks + list_blocks(&trace, blocks, 8) - 2;
	assert_int_equal(resumption->header.kind, BLOCK_RESUMPTION);
	assert_int_equal(resumption[-2].header.last_ns, 50);
	memset(trace.data + resumption[-2].offset, 0, resumption->offset - resumption[-2].offset);

	const struct kerf_event *event;
	AUTO_CLOSE int fd = memory_file(trace.data, trace.len);
	assert_ok(kerf_reader_open_fd(fd, &f.reader, &err));
	assert_int_equal(kerf_reader_next(f.reader, &event, &err), 1);
	assert_int_equal(kerf_reader_next(f.reader, &event, &err), -EBADMSG);
	assert_int_equal(kerf_reader_damage(f.reader)->until_ns, 60);
}

static int note_parent(void *context, const struct kerf_type *type, int64_t time_ns UNUSED,
		       const struct kerf_origin *origin, struct kerf_value *values,
		       struct kerf_err *failure UNUSED)
{
	if (type->id == CHECKPOINT_PROCESS)
		buffer_printf(context, "%d:%d ", origin->pid,
			      (int)value_integer(&values[type_field(type, "parent")], -1));
	return 1;
}

/* A checkpoint after damage tells of ancestors that were seen later than their children. */
static void a_checkpoint_has_each_parent_before_its_child(void **state UNUSED)
{
	AUTO(processes_free) struct processes processes = { 0 };
	AUTO(buffer_free) struct buffer rows = { 0 };
	struct process *child, *parent, *other;
	assert_ok(processes_start(&processes, 30, NULL, TIME_UNKNOWN, NULL, &child, &err));
	assert_ok(processes_start(&processes, 10, NULL, 1, NULL, &other, &err));
	assert_ok(processes_start(&processes, 20, other, 2, NULL, &parent, &err));
	child->parent = process_hold(parent);
	assert_ok(checkpoint_describe(&(struct state_view){ .processes = &processes,
							    .omitted = NOTHING_OMITTED,
							    .put = note_parent,
							    .context = &rows },
				      &err));
	assert_string_equal(buffer_string(&rows), "10:-1 20:0 30:1 ");
}

static void a_seek_starts_at_a_checkpoint_with_the_state(void **state UNUSED)
{
	AUTO(fixture_free) struct fixture f = start(memory_file(NULL, 0), 0);
	for (int i = 1; i <= 100; i++) {
		assert_ok(add(&f, i, i % 7, i));
		if (i % 10 == 0) {
			kerf_writer_checkpoint(f.writer);
			assert_ok(kerf_writer_flush(f.writer, i, &err));
		}
	}
	turn_to_reading(&f);

	const struct kerf_batch *batch;
	AUTO(variables_free) struct variables variables;
	variables_init(&variables, SIZE_MAX);
	assert_int_equal(kerf_reader_seek(f.reader, 55, &err), 1);
	assert_int_equal(kerf_reader_next_batch(f.reader, &batch, &err), 1);
	assert_true(kerf_batch_is_checkpoint(batch));
	assert_ok(checkpoint_restore_variables(batch, ALL_PIDS, &variables, &err));
	for (int i = 44; i <= 50; i++)
		assert_int_equal(variables_find(&variables,
						(struct kerf_value[]){ value_string("v"),
								       value_signed(i % 7) },
						2)
					 ->held.value.i,
				 i);

	assert_int_equal(kerf_reader_next_batch(f.reader, &batch, &err), 1);
	assert_false(kerf_batch_is_checkpoint(batch));
	assert_int_equal(kerf_batch_times(batch)[0], 51);
}

static void a_checkpoint_past_its_cap_says_what_it_left_out(void **state UNUSED)
{
	enum {
		VARIABLES = CHECKPOINT_MAX_VARIABLES + 1000
	};
	AUTO(fixture_free) struct fixture f = start(memory_file(NULL, 0), 0);
	for (int i = 0; i < VARIABLES; i++)
		assert_ok(add(&f, i, i, 0));
	kerf_writer_checkpoint(f.writer);
	turn_to_reading(&f);

	const struct kerf_batch *batch;
	kerf_reader_keep_checkpoints(f.reader);
	do
		assert_int_equal(kerf_reader_next_batch(f.reader, &batch, &err), 1);
	while (!kerf_batch_is_checkpoint(batch));
	assert_int_equal(kerf_batch_group_rows(batch, 0) + checkpoint_omitted(batch).variables,
			 VARIABLES);
	assert_true(checkpoint_omitted(batch).variables >= 1000);
	assert_int_equal(kerf_reader_totals(f.reader)->events, VARIABLES);
}

static bool wants_second_field(void *context UNUSED, const struct kerf_type *type, int field)
{
	return type->name[0] == '#' && field != 0;
}

static void only_what_is_selected_is_decoded(void **state UNUSED)
{
	AUTO(fixture_free) struct fixture f = start(memory_file(NULL, 0), 0);
	for (int i = 0; i < 3; i++) {
		assert_ok(add(&f, i, 1, 10 + i));
		assert_ok(kerf_writer_flush(f.writer, i, &err));
	}
	turn_to_reading(&f);

	const struct kerf_batch *batch;
	kerf_reader_select(f.reader, wants_second_field, NULL);
	kerf_reader_window(f.reader, 1, 1);
	assert_int_equal(kerf_reader_next_batch(f.reader, &batch, &err), 1);
	assert_null(kerf_batch_column(batch, 0, 0));
	assert_int_equal(kerf_batch_column(batch, 0, 1)->cells[0], 11);
	assert_int_equal(kerf_reader_next_batch(f.reader, &batch, &err), 0);
	assert_int_equal(kerf_reader_totals(f.reader)->events, 3);
}

static void a_batch_shows_its_rows_and_keys(void **state UNUSED)
{
	AUTO(fixture_free) struct fixture f = start(memory_file(NULL, 0), 0);
	for (int i = 0; i < 6; i++)
		assert_ok(kerf_writer_add(
			f.writer, f.type, i, &(struct kerf_origin){ 7, 10 + i % 3, KERF_UNKNOWN },
			(struct kerf_value[]){ value_signed(100 + i % 2),
					       i == 4 ? VALUE_ABSENT : value_signed(-i) },
			&err));
	turn_to_reading(&f);

	const struct kerf_batch *batch;
	assert_int_equal(kerf_reader_next_batch(f.reader, &batch, &err), 1);
	assert_true(kerf_batch_rows(batch) == 6 && kerf_batch_late_rows(batch) == 0 &&
		    kerf_batch_groups(batch) == 1);
	assert_string_equal(kerf_batch_group_type(batch, 0)->name, "#v[%ld] = %d");
	const struct kerf_column *keys = kerf_batch_column(batch, 0, 0),
				 *values = kerf_batch_column(batch, 0, 1);
	for (int i = 0; i < 6; i++) {
		assert_int_equal(kerf_batch_group_places(batch)[i], 0);
		assert_int_equal(kerf_batch_origins(batch)[kerf_batch_origin_places(batch)[i]].tid,
				 10 + i % 3);
		assert_int_equal(keys->cells[keys->index[i]], 100 + i % 2);
		assert_true(i == 4 ? !values->present[i]
				   : values->present[i] && (int64_t)values->cells[i] == -i);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_late_event_keeps_its_time_and_is_marked),
		cmocka_unit_test(a_bad_event_is_refused_alone),
		cmocka_unit_test(unknown_flags_leave_the_file_alone),
		cmocka_unit_test(a_full_catalog_reads_back),
		cmocka_unit_test(a_full_disk_is_reported),
		cmocka_unit_test(a_stalled_output_costs_a_counted_loss_and_no_wait),
		cmocka_unit_test(totals_are_those_of_what_a_full_sink_got),
		cmocka_unit_test(damage_reaches_to_the_floor_of_a_checkpoint),
		cmocka_unit_test(a_checkpoint_has_each_parent_before_its_child),
		cmocka_unit_test(a_seek_starts_at_a_checkpoint_with_the_state),
		cmocka_unit_test(a_checkpoint_past_its_cap_says_what_it_left_out),
		cmocka_unit_test(only_what_is_selected_is_decoded),
		cmocka_unit_test(a_batch_shows_its_rows_and_keys),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
