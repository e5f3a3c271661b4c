/* Rules 1, 6, 8, 10 and 12 of doc/format.md, from the writer's side. */
#include <fcntl.h>
#include <pthread.h>

#include "libtrace/state/checkpoint.h"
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

	pthread_t closer;
	const struct kerf_event *event;
	uint64_t kept = 0, lost = 0;
	void *closed;
	assert_int_equal(pthread_create(&closer, NULL, close_writer, &f), 0);
	assert_ok(kerf_reader_open_fd(from, &f.reader, &err));
	for (int r; (r = kerf_reader_next(f.reader, &event, &err));) {
		assert_ok(r);
		kept += event->type->name[0] == '#';
		lost += event->type->name[0] == '#' ? 0 : event->values[1].u;
	}
	pthread_join(closer, &closed);
	assert_non_null(closed);
	assert_true(lost > 0);
	assert_int_equal(kept + lost, EVENTS);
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
		cmocka_unit_test(a_full_disk_is_reported),
		cmocka_unit_test(a_stalled_output_costs_a_counted_loss_and_no_wait),
		cmocka_unit_test(a_seek_starts_at_a_checkpoint_with_the_state),
		cmocka_unit_test(a_checkpoint_past_its_cap_says_what_it_left_out),
		cmocka_unit_test(only_what_is_selected_is_decoded),
		cmocka_unit_test(a_batch_shows_its_rows_and_keys),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
