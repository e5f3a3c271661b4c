/* Numbers as text, against printf. */
#include <inttypes.h>
#include <stdio.h>

#include "analyze/view/render.h"
#include "tests/unit/support.h"

static void check_number(uint64_t number)
{
	AUTO(buffer_free) struct buffer out = { 0 };
	uint64_t time_ns = number >> 1;
	char wanted[80];
	snprintf(wanted, sizeof(wanted), "%" PRIu64 " %" PRId64 " %" PRIu64 ".%09" PRIu64, number,
		 (int64_t)number, time_ns / NS_PER_S, time_ns % NS_PER_S);
	render_unsigned(&out, number);
	buffer_byte(&out, ' ');
	render_signed(&out, (int64_t)number);
	buffer_byte(&out, ' ');
	render_seconds(&out, (int64_t)time_ns);
	assert_string_equal(buffer_string(&out), wanted);
}

static void numbers_read_as_printf_writes_them(void **state UNUSED)
{
	for (uint64_t group = 0; group < 10000; group++)
		check_number(group * 10001);
	for (uint64_t power = 1, i = 0; i < 20; power *= 10, i++) {
		check_number(power - 1);
		check_number(power);
	}
	random_seed(1);
	for (int i = 0; i < 50000; i++)
		check_number(random_number());
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(numbers_read_as_printf_writes_them) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
