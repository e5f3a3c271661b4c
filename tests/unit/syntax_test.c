/* Statements, queries, options, times and sizes as people write them. */
#include "analyze/query/parser.h"
#include "format/flags.h"
#include "format/units.h"
#include "tests/unit/support.h"

static const struct {
	const char *format;
	int keys; /* or -EINVAL */
	const char *fault;
} statements[] = {
	{ "#a = 1", 0, "" },
	{ "#devices[%p].io = Start %lu \"x\" -0x10 1.5e3\n", 1, "" },
	{ "#threads[cpu[%d].td][\"%s\"].name = \"%.*s\"", 2, "" },
	{ "# a . b [ 0x%lx ] += %f", 1, "" },
	{ "#a = 18446744073709551615", 0, "" },
	{ "#a = \"100%%\"", 0, "" },
	{ "#a = nil", 0, "" },
	{ "#a = 18446744073709551616", -EINVAL, "column 6: the number does not fit" },
	{ "#a = -9223372036854775809", -EINVAL, "does not fit" },
	{ "#a[%d = 1", -EINVAL, "column 7: expected ]" },
	{ "#a[*] = 1", -EINVAL, "expected a key" },
	{ "#a == 1", -EINVAL, "expected a value" },
	{ "#a += %s", -EINVAL, "expected a number" },
	{ "#a = \"worker %d\"", -EINVAL, "part of a longer string" },
	{ "#a = \"open", -EINVAL, "no closing quote" },
	{ "#a = 1 2", -EINVAL, "expected the end" },
	{ "#", -EINVAL, "expected a name" },
	{ "#a[a[a[a[a[a[a[a[a]]]]]]]] = 1", -EINVAL, "at most 8 deep" },
	{ "#a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a = 1", -EINVAL, "at most 16 steps" },
};

static void statements_are_checked(void **state UNUSED)
{
	for (size_t i = 0; i < COUNT_OF(statements); i++) {
		err.message[0] = '\0';
		if (statement_check(statements[i].format, true, &err) != statements[i].keys)
			fail_msg("%s: %s", statements[i].format, err.message);
		assert_mentions(err.message, statements[i].fault);
	}
}

static void a_mistake_in_a_measure_gets_a_caret(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "durtion(span)", "the nearest is duration\n  durtion(span)\n  ^" },
		{ "duration(spam)", "the nearest is span" },
		{ "max(a[*].b", "expected )\n  max(a[*].b\n            ^" },
		{ "max(max(a))", "already a single figure" },
		{ "duration(span where x = 1)", "\n                        ^" },
		{ "duration(span where duration > 5parsecs)", "unknown unit" },
		{ "count(/(/)", "bad regular expression" },
		{ "count(/(a{100}){100}/)", "at most 4096" },
		{ "proc:exit", "count(TYPE)" },
		{ "1 + 2", "not only numbers" },
		{ "((((((((((((((((((((((((((((((((((a))))))))))))))))))))))))))))))))))",
		  "at most 32 deep" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(syntax_free) struct syntax syntax = { 0 };
		struct formula *formula;
		assert_int_equal(parse_formula(&syntax, cases[i][0], &formula, &err), -EINVAL);
		assert_mentions(err.message, cases[i][1]);
	}
}

static void any_text_is_parsed_or_refused(void **state UNUSED)
{
	static const char *const pieces[] = { "a",    "span", "count(", "duration(", "rate(",
					      "p99(", ")",    "(",	"[",	     "]",
					      "*",    ".",    ",",	"/",	     "\"",
					      "\\",   " ",    "var:",	":",	     " where ",
					      "==",   "~",    "&&",	"!",	     "<",
					      "-",    "1",    "1.5s",	"0x",	     "%",
					      "%d",   "=",    "#",	"\xff",	     "nil" };
	int accepted = 0;
	random_seed(1);
	for (int round = 0; round < 60000; round++) {
		AUTO(buffer_free) struct buffer text = { 0 };
		AUTO(syntax_free) struct syntax syntax = { 0 };
		buffer_text(&text,
			    (const char *[]){ "", "#a", "a==", "duration(" }[random_below(4)]);
		for (uint64_t left = random_below(7); left; left--)
			buffer_text(&text, pieces[random_below(COUNT_OF(pieces))]);

		AUTO_FREE char *exact = strdup(buffer_string(&text));
		struct formula *formula;
		struct condition *condition;
		struct gate gate;
		int results[] = { parse_formula(&syntax, exact, &formula, &err),
				  parse_condition(&syntax, exact, &condition, &err),
				  parse_gate(&syntax, exact, &gate, &err),
				  statement_check(exact, true, &err) };
		for (size_t i = 0; i < COUNT_OF(results); i++) {
			assert_true(results[i] >= 0 || results[i] == -EINVAL);
			accepted += results[i] >= 0;
		}
	}
	assert_true(accepted > 1000);
}

static void times_and_sizes_take_units(void **state UNUSED)
{
	int64_t number;
	assert_true(units_parse_time("250us", "", &number, &err) == 0 && number == 250000);
	assert_true(units_parse_time("0.1s", "", &number, &err) == 0 && number == 100000000);
	assert_true(units_parse_time("2min", "", &number, &err) == 0 && number == 120 * NS_PER_S);
	assert_true(units_parse_time("0", "", &number, &err) == 0 && number == 0);
	assert_true(units_parse_size("64k", "", &number, &err) == 0 && number == 65536);
	assert_true(units_parse_size("1.5MiB", "", &number, &err) == 0 && number == 1572864);
	static const char *const bad[] = { "",	  "5", "s", "2m", "1e99s", "nans", "9999999999999h",
					   "1,5s" };
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_int_equal(units_parse_time(bad[i], "-i", &number, &err), -EINVAL);

	assert_string_equal(units_show(999600, "ns").text, "1 ms");
	assert_string_equal(units_show(1023, "bytes").text, "1023 B");
	assert_string_equal(units_show(1536, "bytes/s").text, "1.5 KiB/s");
	assert_string_equal(units_show(123456789, NULL).text, "123456789");
}

static void a_mistake_among_options_names_its_own(void **state UNUSED)
{
	static const struct option table[] = { { "by", required_argument, NULL, 256 },
					       { "quiet", no_argument, NULL, 'q' },
					       { 0 } };
	static const char *const cases[][2] = { { "-Zq", "unknown option '-Z'" },
						{ "--quiet=1", "--quiet takes no value" },
						{ "--quite", "the nearest is --quiet" },
						{ "--by", "--by needs a value" } };
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		char *argv[] = { (char *)"kerf", (char *)"--by=x", (char *)cases[i][0], NULL };
		optind = 0;
		assert_int_equal(flags_next(3, argv, false, table, &err), 256);
		assert_int_equal(flags_next(3, argv, false, table, &err), -EINVAL);
		assert_mentions(err.message, cases[i][1]);
	}
}

static void wall_times_follow_a_step_of_the_clock(void **state UNUSED)
{
	/* It starts at 23:59:50 UTC, and at 5 s the clock leaps a minute ahead. */
	const int64_t start_ns = INT64_C(1767225590) * NS_PER_S;
	static const struct {
		const char *text;
		int64_t time_ms;
	} cases[] = { { "23:59:52.5", 2500 },
		      { "00:01:00", 10000 },
		      { "00:00:20", 5000 },
		      { "2025-12-31T23:59:51Z", 1000 },
		      { "2026-01-01 01:01:00+01:00", 10000 },
		      { "1.5s", 1500 } };
	AUTO(wall_free) struct wall wall = { 0 };
	struct moment moment;
	setenv("TZ", "UTC0", 1);
	assert_ok(wall_add(&wall, 0, start_ns, &err));
	assert_ok(wall_add(&wall, 5 * NS_PER_S, start_ns + 65 * NS_PER_S, &err));
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		int64_t time_ns = -1;
		assert_ok(moment_parse(cases[i].text, "--at", &moment, &err));
		assert_ok(moment_resolve(&moment, &wall, 30 * NS_PER_S, &time_ns, &err));
		assert_int_equal(time_ns, cases[i].time_ms * NS_PER_MS);
	}
	assert_string_equal(wall_show(&wall, 10 * NS_PER_S + 7).text,
			    "2026-01-01T00:01:00.000000007+00:00");
	assert_int_equal(moment_parse("2026-02-30", "--at", &moment, &err), -EINVAL);
	assert_int_equal(moment_parse("25:00", "--at", &moment, &err), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(statements_are_checked),
		cmocka_unit_test(a_mistake_in_a_measure_gets_a_caret),
		cmocka_unit_test(any_text_is_parsed_or_refused),
		cmocka_unit_test(times_and_sizes_take_units),
		cmocka_unit_test(a_mistake_among_options_names_its_own),
		cmocka_unit_test(wall_times_follow_a_step_of_the_clock),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
