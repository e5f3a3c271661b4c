#include "analyze/compare/ranks.h"

#include <math.h>
#include <string.h>

#include "format/cleanup.h"

/*
 * The smaller side times both sides, up to which p is exact. The work grows as the square of that,
 * and is done once for all full and untied samples, but anew for each other one.
 */
#define EXACT_ONCE 5000
#define EXACT_EACH 200

/* The chance that a standard normal value is above z. */
static double normal_above(double z)
{
	return erfc(z / M_SQRT2) / 2;
}

double normal_bound(double chance)
{
	double low = -10, high = 10;
	while (high - low > 1e-12)
		*(normal_above((low + high) / 2) > chance ? &low : &high) = (low + high) / 2;
	return low;
}

double ranks_splits(size_t one, size_t other)
{
	double splits = 1;
	for (size_t i = 1; i <= MIN(one, other) && isfinite(splits); i++)
		splits = splits * (double)(MAX(one, other) + i) / (double)i;
	return splits;
}

static size_t smaller_of(const size_t counts[2])
{
	return MIN(counts[0], counts[1]);
}

static size_t effort(const size_t counts[2])
{
	return smaller_of(counts) * (counts[0] + counts[1]);
}

/* For each sum, the share of all choices of a smaller side that stay within it. NULL without
 * memory. */
static double *distribute(const size_t counts[2], const size_t *doubled_ranks)
{
	size_t chosen = smaller_of(counts), total = counts[0] + counts[1];
	size_t width = 2 * effort(counts) + 1;
	double *ways = calloc((chosen + 1) * width, sizeof(*ways));
	if (!ways)
		return NULL;

	/* Row k counts the choices of k among the ranks so far. */
	ways[0] = 1;
	for (size_t i = 0; i < total; i++) {
		size_t rank = doubled_ranks ? doubled_ranks[i] : 2 * (i + 1);
		for (size_t k = MIN(i + 1, chosen); k; k--)
			for (size_t sum = rank; sum <= k * rank; sum++)
				ways[k * width + sum] += ways[(k - 1) * width + sum - rank];
	}
	double so_far = 0, splits = ranks_splits(counts[0], counts[1]);
	for (size_t sum = 0; sum < width; sum++)
		ways[sum] = (so_far += ways[chosen * width + sum]) / splits;
	return ways;
}

void rank_table_free(struct rank_table *table)
{
	free(table->at_most);
}

int rank_table_fill(struct rank_table *table, const size_t counts[2], struct kerf_err *err)
{
	*table = (struct rank_table){ { counts[0], counts[1] }, NULL };
	if (!smaller_of(counts) || effort(counts) > EXACT_ONCE)
		return 0;
	return (table->at_most = distribute(counts, NULL)) ? 0 : kerf_no_memory(err);
}

struct ranking {
	size_t doubled[EXACT_EACH]; /* the first ranks */
	size_t doubled_sums[2];
	double ties; /* the sum of t^3 - t over each t equal values */
};

static void rank(const struct samples *s, struct ranking *ret)
{
	size_t at[2] = { 0 }, total = s->counts[0] + s->counts[1];
	for (size_t done = 0; done < total; done = at[0] + at[1]) {
		double value = INFINITY;
		size_t equal[2] = { 0 };
		for (int side = 0; side < 2; side++)
			if (at[side] < s->counts[side])
				value = MIN(value, s->values[side][at[side]]);
		for (int side = 0; side < 2; side++)
			for (; at[side] < s->counts[side] && s->values[side][at[side]] == value;
			     at[side]++)
				equal[side]++;

		size_t run = equal[0] + equal[1], doubled = 2 * done + run + 1;
		for (size_t i = done; i < MIN(done + run, EXACT_EACH); i++)
			ret->doubled[i] = doubled;
		for (int side = 0; side < 2; side++)
			ret->doubled_sums[side] += equal[side] * doubled;
		ret->ties += pow((double)run, 3) - (double)run;
	}
}

static double spread_of_u(const size_t counts[2], double ties)
{
	double total = (double)(counts[0] + counts[1]);
	return sqrt((double)counts[0] * (double)counts[1] / 12 *
		    MAX(total + 1 - ties / (total * (total - 1)), 0));
}

/* How many of all pairs' differences are at most this. */
static size_t differences_up_to(const struct samples *s, double limit)
{
	size_t count = 0, below = 0;
	for (size_t i = 0; i < s->counts[0]; i++) {
		while (below < s->counts[1] && s->values[1][below] - s->values[0][i] <= limit)
			below++;
		count += below;
	}
	return count;
}

/* Turns a double's bits into an integer of the same order, and back. */
static int64_t flip(int64_t bits)
{
	return bits < 0 ? INT64_MIN - bits : bits;
}

/* The one with so many before it. A search over the doubles themselves needs no list of pairs. */
static double difference_at(const struct samples *s, size_t place)
{
	union {
		double real;
		int64_t bits;
	} tried = { INFINITY };
	int64_t low = -tried.bits, high = tried.bits;
	while (low < high) {
		int64_t middle = low + (int64_t)(((uint64_t)high - (uint64_t)low) / 2);
		tried.bits = flip(middle);
		if (differences_up_to(s, tried.real) > place)
			high = middle;
		else
			low = middle + 1;
	}
	tried.bits = flip(low);
	return tried.real;
}

/* The greatest U that is significant without ties; negative if there is none. */
static int64_t critical_u(const size_t counts[2], const double *at_most)
{
	size_t chosen = smaller_of(counts), pairs = counts[0] * counts[1];
	if (ranks_least_p(counts[0], counts[1]) > ALARM_CHANCE)
		return -1;
	if (!at_most)
		return (int64_t)MAX((double)pairs / 2 - 0.5 -
					    normal_bound(ALARM_CHANCE / 2) * spread_of_u(counts, 0),
				    0);
	int64_t u = 0;
	while (at_most[2 * (size_t)(u + 1) + chosen * (chosen + 1)] <= ALARM_CHANCE / 2)
		u++;
	return u;
}

int ranks_test(const struct samples *s, const struct rank_table *table, struct rank_result *ret,
	       struct kerf_err *err)
{
	struct ranking ranking = { .ties = 0 };
	rank(s, &ranking);
	bool is_small = effort(s->counts) <= EXACT_EACH;
	bool fits = table->at_most && !memcmp(table->counts, s->counts, sizeof(s->counts));
	AUTO_FREE double *own_untied = is_small && !fits ? distribute(s->counts, NULL) : NULL;
	AUTO_FREE double *tied =
		is_small && ranking.ties ? distribute(s->counts, ranking.doubled) : NULL;
	const double *untied = fits ? table->at_most : own_untied,
		     *exact = ranking.ties ? tied : untied;
	if (is_small && (!untied || !exact))
		return kerf_no_memory(err);

	size_t total = s->counts[0] + s->counts[1],
	       sum = ranking.doubled_sums[s->counts[1] < s->counts[0]];
	double excess =
		((double)ranking.doubled_sums[1] - (double)(s->counts[1] * (total + 1))) / 2;
	double tail =
		exact	 ? MIN(exact[sum], 1 - exact[sum - 1])
		: excess ? normal_above((fabs(excess) - 0.5) / spread_of_u(s->counts, ranking.ties))
			 : 1;
	/* Without ties the two tails are alike, and the lower one is not rounded off. */
	if (exact && !ranking.ties)
		tail = exact[MIN(sum, 2 * smaller_of(s->counts) * (total + 1) - sum)];
	int64_t u = critical_u(s->counts, untied);
	*ret = (struct rank_result){
		.p = MIN(MAX(2 * tail, ranks_least_p(s->counts[0], s->counts[1])), 1),
		.direction = COMPARE(excess, 0),
		.low = u < 0 ? NAN : difference_at(s, (size_t)u),
		.high = u < 0 ? NAN : difference_at(s, s->counts[0] * s->counts[1] - 1 - (size_t)u),
	};
	return 0;
}
