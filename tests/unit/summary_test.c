/* Statistics against sorting all the values. */
#include "analyze/query/sketch.h"
#include "analyze/query/summary.h"

#include <math.h>

#include "tests/unit/support.h"

static const double shares[] = { 0, 0.001, 0.5, 0.9, 0.99, 0.999, 1 };

static int compare_reals(const void *a, const void *b)
{
	return COMPARE(*(const long double *)a, *(const long double *)b);
}

static void assert_near(long double got, long double want, long double share)
{
	if (!(fabsl(got - want) <= fabsl(want) * share))
		fail_msg("%.20Lg is not within %Lg of %.20Lg", got, share, want);
}

static struct kerf_value draw(uint64_t shape)
{
	switch (shape % 6) {
	case 0:
		return value_signed((int64_t)random_below(2000) - 500);
	case 1:
		return value_signed((int64_t)(random_bits() >> (20 + random_below(44))));
	case 2: /* large, and close together */
		return value_signed(INT64_C(1700000000000000000) + (int64_t)random_below(1000));
	case 3:
		return random_below(2) ? value_unsigned(random_number())
				       : value_signed((int64_t)random_number());
	case 4:
		return value_float(-exp((double)random_below(4000) / 100 - 20));
	default:
		return random_below(2) ? value_float((double)random_below(1000) / 8)
				       : value_signed((int64_t)random_below(5000));
	}
}

static void check(uint64_t shape, size_t count, long double tolerance)
{
	struct summary_budget budget = { 0 };
	AUTO(summary_free) struct summary summary = { .budget = &budget };
	AUTO_FREE long double *all = calloc(count, sizeof(*all));
	__int128 integer_sum = 0;
	for (size_t i = 0; i < count; i++) {
		struct kerf_value value = draw(shape);
		all[i] = value_real(&value);
		integer_sum += value.kind == KERF_FLOAT ? 0 : (__int128)all[i];
		assert_ok(value.kind == KERF_SIGNED && i % 2
				  ? summary_add_integers(&summary, &value.i, 1, &err)
				  : summary_add(&summary, &value, &err));
	}
	assert_ok(summary_settle(&summary, &err));
	qsort(all, count, sizeof(*all), compare_reals);
	assert_int_equal(summary.count, count);
	assert_true(value_real(&summary.min) == all[0] &&
		    value_real(&summary.max) == all[count - 1]);
	assert_true(summary.integer_sum == integer_sum);
	assert_int_equal(summary.sketch != NULL, tolerance > 1e-6);

	long double shift = 0, squares = 0;
	for (size_t i = 0; i < count; i++)
		shift += (all[i] - all[0]) / count;
	for (size_t i = 0; i < count; i++)
		squares += (all[i] - all[0] - shift) * (all[i] - all[0] - shift);
	struct kerf_value stddev = summary_stddev(&summary), got[COUNT_OF(shares)];
	if (count > 1)
		assert_near(value_real(&stddev), sqrtl(squares / (count - 1)), 1e-9L);
	else
		assert_int_equal(stddev.kind, KERF_ABSENT);

	assert_ok(summary_percentiles(&summary, shares, COUNT_OF(shares), got, &err));
	for (size_t i = 0; i < COUNT_OF(shares); i++) {
		size_t thousandths = (count - 1) * (size_t)lround(shares[i] * 1000),
		       rank = thousandths / 1000;
		long double next = all[MIN(rank + 1, count - 1)];
		assert_near(value_real(&got[i]),
			    all[rank] + (next - all[rank]) * (thousandths % 1000) / 1000,
			    tolerance);
	}
}

static void few_values_are_exact(void **state UNUSED)
{
	for (uint64_t seed = 0; seed < 300; seed++) {
		random_seed(seed);
		check(seed, 1 + random_below(seed % 7 ? 20 : 5000), 1e-15L);
	}
}

static void a_million_values_are_exact(void **state UNUSED)
{
	check(1, SUMMARY_EXACT_VALUES, 1e-15L);
}

static void more_are_within_a_thousandth(void **state UNUSED)
{
	for (uint64_t shape = 0; shape < 6; shape++)
		check(shape, SUMMARY_EXACT_VALUES + 600000, 0.001L);
}

static void counts_give_what_their_values_do(void **state UNUSED)
{
	static const int64_t leasts[] = { -1500, 0, 900, INT64_MIN, INT64_MAX - 2999 };
	for (size_t round = 0; round < COUNT_OF(leasts); round++) {
		struct summary_budget budget = { .spent = true };
		AUTO(summary_free) struct summary one = { .budget = &budget }, other = one;
		struct kerf_value got[2][COUNT_OF(shares)];
		random_seed(round);
		for (int block = 0; block < 4; block++) {
			static int64_t values[20000];
			uint32_t counts[3000] = { 0 };
			for (size_t i = 0; i < COUNT_OF(values); i++) {
				uint64_t distance =
					i < 2 ? i * 2999 : random_below(1000u << block % 2);
				values[i] = leasts[round] + (int64_t)distance;
				counts[distance]++;
			}
			assert_ok(summary_add_integers(&one, values, COUNT_OF(values), &err));
			assert_int_equal(summary_keeps_none(&other), block > 0);
			assert_ok(block ? summary_add_counts(&other, leasts[round], counts, 3000,
							     &err)
					: summary_add_integers(&other, values, COUNT_OF(values),
							       &err));
		}
		assert_ok(summary_settle(&one, &err) ?: summary_settle(&other, &err));
		assert_true(one.count == other.count && one.integer_sum == other.integer_sum &&
			    one.min.i == other.min.i && one.max.i == other.max.i);
		assert_near(other.squares, one.squares, 1e-12L);
		assert_ok(summary_percentiles(&one, shares, COUNT_OF(shares), got[0], &err));
		assert_ok(summary_percentiles(&other, shares, COUNT_OF(shares), got[1], &err));
		for (size_t i = 0; i < COUNT_OF(shares); i++)
			assert_int_equal(value_compare(&got[0][i], &got[1][i]), 0);
	}
}

static void counts_fill_the_buckets_that_their_values_do(void **state UNUSED)
{
	enum {
		RANGE = 600
	};
	for (uint64_t seed = 0; seed < 252; seed++) {
		random_seed(seed);
		/* Around each power of two, and around a bucket's edge further on. */
		int64_t power = INT64_C(1) << seed / 4,
			edge = power + (seed & 2 ? (power >> 10) * (int64_t)random_below(1000) : 0),
			least = (seed & 1 ? -edge : edge) - (int64_t)random_below(RANGE);
		struct sketch *one = sketch_new(), *other = sketch_new();
		uint32_t counts[RANGE];
		uint64_t total = 0;
		for (int i = 0; i < RANGE; i++) {
			total += counts[i] = random_below(3) == 0;
			assert_true(sketch_add_integers(one, &(int64_t){ least + i }, counts[i]));
		}
		assert_true(sketch_add_counts(other, least, counts, RANGE));
		for (uint64_t rank = 0; rank < total; rank++)
			assert_true(sketch_at(one, rank) == sketch_at(other, rank));
		sketch_free(one);
		sketch_free(other);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(few_values_are_exact),
		cmocka_unit_test(a_million_values_are_exact),
		cmocka_unit_test(more_are_within_a_thousandth),
		cmocka_unit_test(counts_give_what_their_values_do),
		cmocka_unit_test(counts_fill_the_buckets_that_their_values_do),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
