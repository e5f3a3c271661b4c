#include "analyze/query/summary.h"

#include <math.h>

#include "analyze/query/sketch.h"
#include "format/cleanup.h"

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

struct kerf_value number_from(long double number)
{
	if (number >= -0x1p63L && number < 0x1p63L && (long double)(int64_t)number == number)
		return value_signed((int64_t)number);
	if (number > 0 && number < 0x1p64L && (long double)(uint64_t)number == number)
		return value_unsigned((uint64_t)number);
	return isfinite((double)number) ? value_float((double)number) : VALUE_ABSENT;
}

/* Takes in a batch, by the pairwise formula of Chan, Golub and LeVeque. */
static void merge(struct summary *s, uint64_t count, long double mean, long double squares,
		  const struct kerf_value *min, const struct kerf_value *max)
{
	long double step = mean - s->mean,
		    share = (long double)count / (long double)(s->count + count);
	s->squares += squares + step * step * (long double)s->count * share;
	s->mean += step * share;
	if (!s->count || value_compare(min, &s->min) < 0)
		s->min = *min;
	if (!s->count || value_compare(max, &s->max) > 0)
		s->max = *max;
	s->count += count;
}

static void fold_batch(struct summary *s, const int64_t *values, size_t count)
{
	int64_t least = INT64_MAX, greatest = INT64_MIN;
	__int128 sum = 0;
	for (size_t i = 0; i < count; i++) {
		least = MIN(least, values[i]);
		greatest = MAX(greatest, values[i]);
		sum += values[i];
	}

	/* Distances from an integer near the mean are exact, however large the values are. */
	int64_t centre = (int64_t)(sum / (int64_t)count), range;
	long double rest = (long double)(int64_t)(sum - (__int128)centre * (int64_t)count);
	double squares[4] = { 0 };
	bool wide = __builtin_sub_overflow(greatest, least, &range);
	size_t i = 0;
	for (; !wide && i + 4 <= count; i += 4)
		for (size_t lane = 0; lane < 4; lane++) {
			double distance = (double)(values[i + lane] - centre);
			squares[lane] += distance * distance;
		}
	for (; i < count; i++) {
		double distance = (double)((__int128)values[i] - centre);
		squares[0] += distance * distance;
	}

	struct kerf_value min = value_signed(least), max = value_signed(greatest);
	s->integer_sum += sum;
	merge(s, count, centre + rest / count,
	      (long double)squares[0] + squares[1] + squares[2] + squares[3] - rest * rest / count,
	      &min, &max);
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

int summary_add(struct summary *s, const struct kerf_value *number, struct kerf_err *err)
{
	if (number->kind == KERF_SIGNED || (number->kind != KERF_FLOAT && number->i >= 0))
		return summary_add_integer(s, number->i, err);

	long double real = value_real(number);
	struct kerf_value plain = number->kind == KERF_FLOAT ? *number : value_unsigned(number->u);
	merge(s, 1, real, 0, &plain, &plain);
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

/* Puts the value with this rank in its place, with none greater before it and none less behind. */
static void select_rank(long double *values, size_t count, size_t rank)
{
	uint64_t random = count;
	for (size_t low = 0, high = count; high - low > 1;) {
		random = random * UINT64_C(6364136223846793005) + 1;
		long double pivot = values[low + (random >> 32) % (high - low)];
		size_t less = low, greater = high;
		for (size_t i = low; i < greater;) {
			long double value = values[i];
			size_t to = value < pivot ? less++ : value > pivot ? --greater : i;
			values[i] = values[to];
			values[to] = value;
			i += value <= pivot;
		}
		if (rank < less)
			high = less;
		else if (rank >= greater)
			low = greater;
		else
			break;
	}
}

static long double at_rank(const struct summary *s, long double *values, uint64_t *placed,
			   uint64_t rank)
{
	if (rank == 0 || rank + 1 >= s->count)
		return value_real(rank ? &s->max : &s->min);
	if (s->sketch)
		return MIN(MAX(sketch_at(s->sketch, rank), value_real(&s->min)),
			   value_real(&s->max));

	/* Rising ranks need to look only behind the one before. */
	uint64_t from = rank >= *placed ? *placed : 0;
	select_rank(values + from, s->count - from, rank - from);
	*placed = rank;
	return values[rank];
}

int summary_percentiles(const struct summary *s, const double *shares, size_t count,
			struct kerf_value *ret, struct kerf_err *err)
{
	AUTO_FREE long double *values =
		calloc((size_t)s->integer_count + s->real_count + 1, sizeof(*values));
	if (!values)
		return kerf_no_memory(err);
	for (uint32_t i = 0; i < s->integer_count; i++)
		values[i] = (long double)s->integers[i];
	for (uint32_t i = 0; i < s->real_count; i++)
		values[s->integer_count + i] = s->reals[i];

	uint64_t placed = 0;
	for (size_t i = 0; i < count; i++) {
		/* In millionths, so that a rank that should be whole is. */
		enum {
			MILLION = 1000000
		};
		__int128 position = (__int128)(s->count - 1) * llround(shares[i] * MILLION);
		uint64_t rank = (uint64_t)(position / MILLION),
			 part = (uint64_t)(position % MILLION);
		long double low = at_rank(s, values, &placed, rank);
		long double high = part ? at_rank(s, values, &placed, rank + 1) : low;
		ret[i] = number_from(low + (high - low) * (long double)part / MILLION);
	}
	return 0;
}
