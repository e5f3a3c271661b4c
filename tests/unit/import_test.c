/* The importers' sorting and their decimal times, on seeded random input. */
#include <inttypes.h>
#include <stdio.h>

#include "analyze/import/sorter.h"
#include "analyze/import/text_source.h"
#include "tests/unit/support.h"

/* A record is its number, and then bytes that follow from that. */
struct expected {
	int64_t *times_ns, last_ns;
	uint32_t *sizes, last, seen;
};

static int check_record(void *context, int64_t time_ns, const char *record, size_t size)
{
	struct expected *e = context;
	uint32_t number;
	memcpy(&number, record, sizeof(number));
	assert_int_equal(time_ns, e->times_ns[number]);
	assert_int_equal(size, sizeof(number) + e->sizes[number]);
	if (e->sizes[number]) {
		assert_int_equal(record[sizeof(number)], (char)number);
		assert_int_equal(record[size - 1], (char)number);
	}
	assert_true(!e->seen++ || time_ns > e->last_ns ||
		    (time_ns == e->last_ns && number > e->last));
	e->last_ns = time_ns;
	e->last = number;
	return 0;
}

/* Gives how many runs went to the file. */
static size_t sort_records(uint32_t count, uint32_t most_bytes, uint64_t time_count)
{
	AUTO(sorter_free) struct sorter sorter = { 0 };
	AUTO_FREE int64_t *times_ns = calloc(count + 1, sizeof(*times_ns));
	AUTO_FREE uint32_t *sizes = calloc(count + 1, sizeof(*sizes));
	struct expected e = { .times_ns = times_ns, .sizes = sizes };
	assert_ok(times_ns && sizes ? 0 : kerf_no_memory(&err));
	for (uint32_t i = 0; i < count; i++) {
		times_ns[i] = random_below(50) ? (int64_t)random_below(time_count) - 5 : INT64_MIN;
		sizes[i] = (uint32_t)random_below(random_below(4) ? most_bytes : 2);
		buffer_add(&sorter.bytes, &i, sizeof(i));
		memset(buffer_reserve(&sorter.bytes, sizes[i] + 1), (char)i, sizes[i]);
		sorter.bytes.len += sizes[i];
		assert_ok(sorter_add(&sorter, times_ns[i], &err));
	}
	assert_ok(sorter_drain(&sorter, check_record, &e, &err));
	assert_int_equal(e.seen, count);
	return sorter.run_count;
}

static void sorting_is_stable_in_memory(void **state UNUSED)
{
	random_seed(1);
	for (uint32_t count = 0; count < 300; count++)
		assert_int_equal(sort_records(count, 40, 1 + random_below(100)), 0);
}

static void sorting_is_stable_through_a_file(void **state UNUSED)
{
	random_seed(2);
	assert_true(sort_records(300000, 1000, 1000) >= 3);
	assert_true(sort_records(1500, 200000, 10) >= 3);
}

static void every_spelling_of_a_number_is_read_exactly(void **state UNUSED)
{
	random_seed(3);
	for (int round = 0; round < 100000; round++) {
		int64_t number = (int64_t)(random_number() % (KERF_MAX_TIME_NS - 1)), got;
		int scale = (int)random_below(10), is_negative = (int)random_below(2);
		char digits[64], text[100];

		/* Digits past the last that counts round it, and the point stands anywhere. */
		int len = snprintf(digits, sizeof(digits), "%0*" PRId64, (int)random_below(25),
				   number);
		int more = (int)random_below(30), point = 1 + (int)random_below((uint64_t)len);
		for (int i = 0; i < more; i++)
			digits[len + i] = (char)('0' + random_below(10));
		digits[len + more] = '\0';
		number += more && digits[len] >= '5';
		int end = snprintf(text, sizeof(text), "%s%.*s.%se%d:", is_negative ? "-" : "",
				   point, digits, digits + point, len - point - scale);
		assert_ptr_equal(text_read_scaled(text, scale, &got), text + end - 1);
		assert_int_equal(got, is_negative ? -number : number);
	}
}

static void what_is_no_time_is_refused(void **state UNUSED)
{
	static const char *const texts[] = { "",
					     "-",
					     ".5",
					     "x1",
					     "4611686018427387.904",
					     "1e999",
					     "-1e16",
					     "1e99999999999999999999" };
	int64_t got;
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		assert_null(text_read_scaled(texts[i], 3, &got));
	assert_non_null(text_read_scaled("7e-99999999999999999999", 3, &got));
	assert_int_equal(got, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sorting_is_stable_in_memory),
		cmocka_unit_test(sorting_is_stable_through_a_file),
		cmocka_unit_test(every_spelling_of_a_number_is_read_exactly),
		cmocka_unit_test(what_is_no_time_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
