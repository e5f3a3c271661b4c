#include "analyze/query/summary.h"

#include <math.h>

#include "analyze/query/sketch.h"
#include "format/cleanup.h"
#include "format/numbers.h"

/* Integers are summed up a batch at a time. */
#define BATCH_VALUES 512
/* A summary with fewer values is smaller than a sketch. */
#define LEAST_SKETCHED 8192

void summary_free(struct summary *s)
{
	free(s->integers);
	free(s->reals);
	sketch_free(s->sketch);
}

void summary_release(struct summary *s)
{
	if (s->budget && !s->sketch)
		s->budget->kept -= MIN((uint64_t)s->integer_count + s->real_count, s->budget->kept);
	summary_free(s);
	*s = (struct summary){ 0 };
}

struct kerf_value number_from(long double number)
{
	/* A double this large would lose more than the fraction. */
	if (fabsl(number) >= 0x1p53L)
		number = roundl(number);
	if (number >= -0x1p63L && number < 0x1p63L && (long double)(int64_t)number == number)
		return value_signed((int64_t)number);
	if (number > 0 && number < 0x1p64L && (long double)(uint64_t)number == number)
		return value_unsigned((uint64_t)number);
	return isfinite((double)number) ? value_float((double)number) : VALUE_ABSENT;
}

/* Takes in a batch whose mean is centre + shift, by the pairwise formula of Chan, Golub and
 * LeVeque. */
static void merge(struct summary *s, uint64_t count, long double centre, long double shift,
		  long double squares, const struct kerf_value *min, const struct kerf_value *max)
{
	if (!s->count)
		s->reference = centre;
	long double step = centre - s->reference + shift - s->shift,
		    share = (long double)count / (long double)(s->count + count);
	s->squares += squares + step * step * (long double)s->count * share;
	s->shift += step * share;
	if (!s->count || value_compare(min, &s->min) < 0)
		s->min = *min;
	if (!s->count || value_compare(max, &s->max) > 0)
		s->max = *max;
	s->count += count;
}

/* The sums of the values' distances from centre, and of their squares. No distance passes 31 bits.
 */
VECTORIZED static void sum_near(const int64_t *values, size_t count, int64_t centre,
				int64_t *ret_sum, long double *ret_squares)
{
	int64_t sum = 0;
	uint64_t low = 0, high = 0;
	for (size_t i = 0; i < count; i++) {
		int32_t distance = (int32_t)(values[i] - centre);
		uint64_t square = (uint64_t)((int64_t)distance * distance);
		sum += values[i] - centre;
		low += square & UINT32_MAX;
		high += square >> 32;
	}
	*ret_sum = sum;
	*ret_squares = (long double)high * 0x1p32L + (long double)low;
}

/* Works with distances from one of the values, which stay exact however large those are. */
static void fold_batch(struct summary *s, const int64_t *values, size_t count)
{
	struct kerf_value min = value_signed(0), max = min;
	int64_t centre = values[count / 2], near_sum = 0;
	long double squares = 0;
	numbers_find_extremes(values, count, &min.i, &max.i);
	bool is_near = (uint64_t)max.i - (uint64_t)min.i <= INT32_MAX;
	if (is_near)
		sum_near(values, count, centre, &near_sum, &squares);

	__int128 sum = near_sum;
	for (size_t i = 0; !is_near && i < count; i++) {
		long double distance = (long double)values[i] - (long double)centre;
		sum += (__int128)values[i] - centre;
		squares += distance * distance;
	}
	long double shift = (long double)sum / (long double)count;
	s->integer_sum += sum + (__int128)centre * (int64_t)count;
	merge(s, count, (long double)centre, shift, squares - shift * (long double)sum, &min, &max);
}

static int spend(struct summary_budget *budget, uint64_t values, struct kerf_err *err)
{
	budget->kept += values;
	budget->spent |= budget->kept > SUMMARY_EXACT_VALUES;
	if (budget->kept <= SUMMARY_MAX_KEPT)
		return 0;
	return kerf_fail(err, E2BIG,
			 "percentiles of so many small groups would keep more than %u values; "
			 "use fewer groups, or ask for mean() or max()",
			 SUMMARY_MAX_KEPT);
}

static int fold(struct summary *s, struct kerf_err *err)
{
	uint32_t fresh = s->integer_count - s->integers_folded;
	if (fresh)
		fold_batch(s, s->integers + s->integers_folded, fresh);
	if (s->sketch && !sketch_add_integers(s->sketch, s->integers, s->integer_count))
		return kerf_no_memory(err);
	if (s->sketch || !s->budget)
		s->integer_count = 0;
	s->integers_folded = s->integer_count;
	return s->budget && !s->sketch ? spend(s->budget, fresh, err) : 0;
}

/* All values are folded. */
static int sketch_if_due(struct summary *s, struct kerf_err *err)
{
	uint32_t kept = s->integer_count + s->real_count;
	if (!s->budget || !s->budget->spent || kept < LEAST_SKETCHED)
		return 0;

	bool added = (s->sketch = sketch_new()) &&
		     sketch_add_integers(s->sketch, s->integers, s->integer_count);
	for (uint32_t i = 0; added && i < s->real_count; i++)
		added = sketch_add_real(s->sketch, (double)s->reals[i]);
	s->budget->kept -= kept;
	free(TAKE_PTR(s->integers));
	free(TAKE_PTR(s->reals));
	s->integer_count = s->integer_capacity = s->integers_folded = s->real_count =
		s->real_capacity = 0;
	return added ? 0 : kerf_no_memory(err);
}

static bool grow(void *array, uint32_t *capacity, size_t element_bytes)
{
	void *elements;
	memcpy(&elements, array, sizeof(elements));
	uint32_t grown = *capacity + *capacity / 2 + 4;
	if (!(elements = reallocarray(elements, grown, element_bytes)))
		return false;
	memcpy(array, &elements, sizeof(elements));
	*capacity = grown;
	return true;
}

int summary_make_room(struct summary *s, struct kerf_err *err)
{
	TRY(fold(s, err));
	TRY(sketch_if_due(s, err));
	bool is_enough = s->integer_count < s->integer_capacity &&
			 s->integer_capacity >= MIN(s->count / 8, BATCH_VALUES);
	return is_enough || grow(&s->integers, &s->integer_capacity, sizeof(*s->integers))
		       ? 0
		       : kerf_no_memory(err);
}

int summary_add_integers(struct summary *s, const int64_t *values, size_t count,
			 struct kerf_err *err)
{
	for (size_t len; count; values += len, count -= len) {
		/* Values that need not be kept need not be copied either. */
		if (summary_keeps_none(s)) {
			fold_batch(s, values, len = MIN(count, 8 * (size_t)BATCH_VALUES));
			if (s->sketch && !sketch_add_integers(s->sketch, values, len))
				return kerf_no_memory(err);
			continue;
		}
		if (s->integer_count == s->integer_capacity)
			TRY(summary_make_room(s, err));
		len = MIN(count, s->integer_capacity - s->integer_count);
		memcpy(s->integers + s->integer_count, values, len * sizeof(*values));
		s->integer_count += (uint32_t)len;
	}
	return 0;
}

VECTORIZED int summary_add_counts(struct summary *s, int64_t least, const uint32_t *counts,
				  uint32_t range, struct kerf_err *err)
{
	uint32_t count = 0;
	uint64_t sum = 0, squares = 0;
	for (uint32_t distance = 0; distance < range; distance++) {
		uint64_t weight = (uint64_t)counts[distance] * distance;
		count += counts[distance];
		sum += weight;
		squares += weight * distance;
	}
	struct kerf_value min = value_signed(least), max = value_signed(least + (range - 1));
	long double shift = (long double)sum / (long double)count;
	s->integer_sum += (__int128)least * count + sum;
	merge(s, count, (long double)least, shift, (long double)squares - shift * (long double)sum,
	      &min, &max);
	return !s->sketch || sketch_add_counts(s->sketch, least, counts, range)
		       ? 0
		       : kerf_no_memory(err);
}

int summary_add(struct summary *s, const struct kerf_value *number, struct kerf_err *err)
{
	if (number->kind == KERF_SIGNED || (number->kind != KERF_FLOAT && number->i >= 0))
		return summary_add_integer(s, number->i, err);

	long double real = value_real(number);
	struct kerf_value plain = number->kind == KERF_FLOAT ? *number : value_unsigned(number->u);
	merge(s, 1, real, 0, 0, &plain, &plain);
	if (number->kind == KERF_FLOAT) {
		s->has_reals = true;
		s->real_sum += real;
	} else {
		s->integer_sum += number->u;
	}

	if (s->sketch || !s->budget)
		return !s->sketch || sketch_add_real(s->sketch, (double)real) ? 0
									      : kerf_no_memory(err);
	if (s->real_count == s->real_capacity &&
	    !grow(&s->reals, &s->real_capacity, sizeof(*s->reals)))
		return kerf_no_memory(err);
	s->reals[s->real_count++] = real;
	TRY(spend(s->budget, 1, err));
	if (s->budget->spent)
		TRY(fold(s, err));
	return sketch_if_due(s, err);
}

int summary_settle(struct summary *s, struct kerf_err *err)
{
	TRY(fold(s, err));
	if (s->count)
		s->mean = ((long double)s->integer_sum + s->real_sum) / (long double)s->count;
	return 0;
}

struct kerf_value summary_stddev(const struct summary *s)
{
	if (s->count < 2)
		return VALUE_ABSENT;
	return number_from((double)sqrtl(MAX(s->squares, 0) / (long double)(s->count - 1)));
}

/* Moves those up to a bound to the front, without a branch to guess. Gives their count. */
static size_t partition(int64_t *values, size_t count, int64_t bound, bool takes_equal)
{
	size_t front = 0;
	for (size_t i = 0; i < count; i++) {
		int64_t value = values[i];
		values[i] = values[front];
		values[front] = value;
		front += (value < bound) | (takes_equal & (value == bound));
	}
	return front;
}

/* Puts the value with this rank in its place, with none greater before it and none less behind. */
static void select_rank(int64_t *values, size_t count, size_t rank)
{
	uint64_t random = count;
	for (size_t low = 0, high = count; high - low > 1;) {
		random = random * UINT64_C(6364136223846793005) + 1;
		int64_t pivot = values[low + (random >> 32) % (high - low)];
		size_t less = low + partition(values + low, high - low, pivot, false);
		if (rank < less)
			high = less;
		else if (less > low)
			low = less;
		else if (rank < (low += partition(values + low, high - low, pivot, true)))
			break;
	}
}

/* A summary's kept values, to be put in order. */
struct ranking {
	int64_t *integers; /* if all are; they are ordered as far as is needed */
	long double *reals;
	uint64_t placed;
};

static void ranking_free(struct ranking *r)
{
	free(r->integers);
	free(r->reals);
}

static int compare_reals(const void *a, const void *b)
{
	return COMPARE(*(const long double *)a, *(const long double *)b);
}

static bool ranking_make(const struct summary *s, struct ranking *r)
{
	size_t count = (size_t)s->integer_count + s->real_count;
	if (!s->real_count) {
		if ((r->integers = reallocarray(NULL, count + 1, sizeof(*r->integers))) && count)
			memcpy(r->integers, s->integers, count * sizeof(*r->integers));
		return r->integers;
	}
	if (!(r->reals = reallocarray(NULL, count, sizeof(*r->reals))))
		return false;
	for (size_t i = 0; i < count; i++)
		r->reals[i] = i < s->real_count ? s->reals[i]
						: (long double)s->integers[i - s->real_count];
	qsort(r->reals, count, sizeof(*r->reals), compare_reals);
	return true;
}

static long double at_rank(const struct summary *s, struct ranking *r, uint64_t rank)
{
	if (rank == 0 || rank + 1 >= s->count)
		return value_real(rank ? &s->max : &s->min);
	if (s->sketch)
		return MIN(MAX(sketch_at(s->sketch, rank), value_real(&s->min)),
			   value_real(&s->max));
	if (r->reals)
		return r->reals[rank];

	/* Rising ranks need to look only behind the one before. */
	uint64_t from = rank >= r->placed ? r->placed : 0;
	select_rank(r->integers + from, s->count - from, rank - from);
	r->placed = rank;
	return (long double)r->integers[rank];
}

int summary_percentiles(const struct summary *s, const double *shares, size_t count,
			struct kerf_value *ret, struct kerf_err *err)
{
	AUTO(ranking_free) struct ranking ranking = { 0 };
	if (!ranking_make(s, &ranking))
		return kerf_no_memory(err);
	for (size_t i = 0; i < count; i++) {
		/* In millionths, so that a rank that should be whole is. */
		enum {
			MILLION = 1000000
		};
		__int128 position = (__int128)(s->count - 1) * llround(shares[i] * MILLION);
		uint64_t rank = (uint64_t)(position / MILLION),
			 part = (uint64_t)(position % MILLION);
		long double low = at_rank(s, &ranking, rank);
		long double high = part ? at_rank(s, &ranking, rank + 1) : low;
		ret[i] = number_from(low + (high - low) * (long double)part / MILLION);
	}
	return 0;
}
