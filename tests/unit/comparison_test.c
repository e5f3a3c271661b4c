/* How often a comparison raises an alarm, in seeded simulations. */
#include "analyze/compare/comparison.h"

#include <stdio.h>

#include "tests/unit/support.h"

#define TRIALS 200
#define MEASURES 8
#define NOISE 0.03

static double uniform(void)
{
	return ((double)random_below(UINT64_C(1) << 52) + 0.5) / 0x1p52;
}

/* Each has a standard deviation of 1. */
static double normal(void)
{
	return sqrt(-2 * log(uniform())) * cos(2 * M_PI * uniform());
}

static double skewed(void)
{
	return (exp(normal()) - exp(0.5)) / sqrt((M_E - 1) * M_E);
}

/* Student's t with three degrees of freedom. */
static double heavy_tailed(void)
{
	return normal() / sqrt(pow(normal(), 2) + pow(normal(), 2) + pow(normal(), 2));
}

/* Most runs give the same count. */
static double tied(void)
{
	return floor(uniform() * 1.4) * 2;
}

static double (*const noises[])(void) = { normal, skewed, heavy_tailed, tied };

static struct row *add_row(struct comparison *c, enum row_kind kind, double (*noise)(void),
			   double factor)
{
	char name[32];
	struct row *row;
	snprintf(name, sizeof(name), "m%zu", c->count);
	assert_ok(comparison_row(
		c, &(struct row){ .kind = kind, .metric = name, .scope = "", .present = { 1, 1 } },
		&row, &err));
	for (size_t run = 0; run < comparison_runs(c); run++)
		row->values[run] =
			100 * (1 + NOISE * noise()) * (comparison_side(c, run) ? factor : 1);
	return row;
}

/* The share of trials in which some gate fails. The first measure changes by the factor. */
static double gate_failures(double (*noise)(void), size_t runs, double factor, double limit)
{
	int failures = 0;
	for (int trial = 0; trial < TRIALS; trial++) {
		AUTO(comparison_free)
		struct comparison c = { .runs = { runs, runs }, .margin = 0.05, .rounds = 1 };
		double p[MEASURES];
		bool has_failed = false;
		for (int i = 0; i < MEASURES; i++)
			add_row(&c, OF_RUN, noise, i ? 1 : factor);
		assert_ok(comparison_judge(&c, &err));
		assert_ok(comparison_judge_among(&c, c.rows, MEASURES, p, &err));
		for (int i = 0; i < (factor == 1 ? MEASURES : 1); i++)
			has_failed |= row_fails(
				c.rows[i], &(struct tolerance){ .limit = limit, .is_share = true },
				p[i]);
		failures += has_failed;
	}
	printf("# %zu runs, factor %g, limit %g: %d of %d fail\n", runs, factor, limit, failures,
	       TRIALS);
	return (double)failures / TRIALS;
}

/* With a limit of 0, only the test stands between noise and an alarm. */
static void equal_sides_seldom_fail(void **state UNUSED)
{
	random_seed(1);
	for (size_t i = 0; i < COUNT_OF(noises); i++) {
		assert_true(gate_failures(noises[i], 5, 1, 0) <= 0.05);
		assert_true(gate_failures(noises[i], 10, 1, 0) <= 0.05);
	}
}

static void a_tenth_more_fails(void **state UNUSED)
{
	random_seed(2);
	for (size_t i = 0; noises[i] != tied; i++)
		assert_true(gate_failures(noises[i], 10, 1.1, 0.05) >= 0.95);
}

static void many_rows_raise_no_more_alarms(void **state UNUSED)
{
	int alarms = 0, found = 0;
	random_seed(3);
	for (int trial = 0; trial < TRIALS; trial++) {
		AUTO(comparison_free)
		struct comparison c = { .runs = { 4, 5 }, .margin = 0.05, .rounds = 1 };
		bool has_alarm = false;
		const struct row *doubled = add_row(&c, OF_PROCESS, normal, 2);
		for (int i = 0; i < 200; i++)
			add_row(&c, i < 10 ? OF_RUN : OF_PROCESS, noises[i % 3], 1);
		assert_ok(comparison_judge(&c, &err));
		for (size_t i = 1; i < c.count; i++)
			has_alarm |= row_has_changed(c.rows[i]);
		alarms += has_alarm;
		found += doubled->outcome == IS_WORSE;
	}
	/* 10 are due, and over 18 come by chance once in a hundred seeds. */
	assert_in_range(alarms, 1, 18);
	assert_int_equal(found, TRIALS);
}

static void intervals_hold_the_true_change(void **state UNUSED)
{
	random_seed(4);
	for (size_t i = 0; i < COUNT_OF(noises); i++) {
		AUTO(comparison_free)
		struct comparison c = { .runs = { 5, 7 }, .margin = 0.05, .rounds = 1 };
		size_t held = 0;
		for (int n = 0; n < 2000; n++) {
			struct row *row = add_row(&c, OF_RUN, noises[i], 1);
			for (size_t run = c.runs[BASE]; run < comparison_runs(&c); run++)
				row->values[run] += 8;
		}
		assert_ok(comparison_judge(&c, &err));
		for (size_t n = 0; n < c.count; n++)
			held += c.rows[n]->low <= 8 && c.rows[n]->high >= 8;
		assert_in_range(held, 1880, noises[i] == tied ? 2000 : 1940);
	}
}

/* The runs that a row asks for mostly do settle it. */
static void more_runs_settle_it(void **state UNUSED)
{
	int asked = 0, settled = 0;
	random_seed(5);
	for (int trial = 0; trial < TRIALS; trial++) {
		AUTO(comparison_free)
		struct comparison first = { .runs = { 5, 5 }, .margin = 0.05, .rounds = 1 };
		const struct row *row = add_row(&first, OF_RUN, normal, 1.04);
		assert_ok(comparison_judge(&first, &err));
		if (row->outcome != IS_INCONCLUSIVE)
			continue;
		assert_in_range(row->runs_needed, 6, 200);
		AUTO(comparison_free)
		struct comparison second = { .runs = { row->runs_needed, row->runs_needed },
					     .margin = 0.05,
					     .rounds = 1 };
		row = add_row(&second, OF_RUN, normal, 1.04);
		assert_ok(comparison_judge(&second, &err));
		asked++;
		settled += row->outcome != IS_INCONCLUSIVE;
	}
	printf("# %d of %d are settled\n", settled, asked);
	assert_true(asked > TRIALS / 4 && settled > asked * 2 / 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_sides_seldom_fail),
		cmocka_unit_test(a_tenth_more_fails),
		cmocka_unit_test(many_rows_raise_no_more_alarms),
		cmocka_unit_test(intervals_hold_the_true_change),
		cmocka_unit_test(more_runs_settle_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
