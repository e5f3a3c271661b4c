#include "analyze/query/bins.h"

#include <math.h>

#include "format/units.h"

#define USUAL_BINS 20
#define MAX_COUNTS (32u << 20)
/* Over such a span, with the median below such a share, a linear scale would show one bar. */
#define SKEWED_SPAN 30
#define SKEWED_SHARE 0.1L

struct extent {
	long double least, greatest, least_median, least_positive;
	uint64_t count;
	bool has_reals;
};

static int measure_extent(const struct tally *tallies, struct extent *e, struct kerf_err *err)
{
	*e = (struct extent){ .least = INFINITY,
			      .greatest = -INFINITY,
			      .least_median = INFINITY,
			      .least_positive = INFINITY };
	for (const struct tally *tally = tallies; tally; tally = tally->next) {
		static const double shares[] = { 0.001, 0.01, 0.05, 0.25, 0.5, 0.75, 0.9, 0.99, 1 };
		struct kerf_value at[COUNT_OF(shares)];
		const struct summary *s = &tally->summary;
		if (!s->count)
			continue;
		TRY(summary_percentiles(s, shares, COUNT_OF(shares), at, err));
		e->least = MIN(e->least, value_real(&s->min));
		e->greatest = MAX(e->greatest, value_real(&s->max));
		e->least_median = MIN(e->least_median, value_real(&at[4]));
		for (size_t i = 0; i < COUNT_OF(shares); i++)
			if (value_real(&at[i]) > 0)
				e->least_positive = MIN(e->least_positive, value_real(&at[i]));
		e->count += s->count;
		e->has_reals |= s->has_reals;
	}
	if (e->least > 0)
		e->least_positive = e->least;
	if (!e->has_reals)
		e->least_positive = MAX(e->least_positive, 1);
	return 0;
}

/* An edge such as 0.3 must be the very double that a value of 0.3 is. */
static long double as_typed(long double edge)
{
	return fabsl(edge) < 0x1p53L ? (double)edge : edge;
}

static void choose_linear(struct bins *b, const struct extent *e, const char *unit, size_t wanted)
{
	long double range = e->greatest > e->least	    ? e->greatest - e->least
			    : e->has_reals && e->least != 0 ? fabsl(e->least)
							    : 1;
	long double least_step = MAX(fabsl(e->least), fabsl(e->greatest)) * 0x1p-48L;
	long double step = units_round_step(
		MAX(range / (long double)wanted, e->has_reals ? least_step : 1), unit);
	long double first = floorl(e->least / step);
	first -= as_typed(first * step) > e->least;
	first += as_typed((first + 1) * step) <= e->least;
	for (b->edges[0] = as_typed(first * step);
	     b->edges[b->count] <= e->greatest && b->count + 1 < COUNT_OF(b->edges);) {
		b->count++;
		b->edges[b->count] = as_typed((first + (long double)b->count) * step);
	}
}

/* The Nth edge of a scale with so many to a power of ten, or with none, so many powers to one. */
static long double log_edge(long place, int in_decade, int stride, bool binary)
{
	static const long double three[] = { 1, 2, 5 }, six[] = { 1, 1.5L, 2, 3, 5, 7 };
	long decade = (long)floorl((long double)place / in_decade),
	     within = place - decade * in_decade;
	if (binary)
		return powl(2, (long double)(place * stride));
	return as_typed((in_decade == 6 ? six : three)[within] *
			powl(10, (long double)(decade * stride)));
}

static void choose_log(struct bins *b, const struct extent *e, const char *unit, size_t wanted)
{
	bool binary = unit && !strncmp(unit, "bytes", 5);
	long double powers = logl(e->greatest / e->least_positive) / logl(binary ? 2 : 10),
		    most = (long double)wanted * 1.25L;
	int in_decade = binary || powers * 3 > most					? 1
			: powers * 6 > most || (!e->has_reals && e->least_positive < 2) ? 3
											: 6;
	int stride = (int)(powers / most) + 1;

	long place =
		(long)floorl(logl(e->least_positive) / logl(binary ? 2 : 10) / stride) * in_decade -
		1;
	while (log_edge(place + 1, in_decade, stride, binary) <= e->least_positive)
		place++;
	if (e->least < log_edge(place, in_decade, stride, binary))
		b->edges[b->count++] = 0;
	while ((b->edges[b->count] = log_edge(place++, in_decade, stride, binary)) <= e->greatest &&
	       b->count + 1 < COUNT_OF(b->edges))
		b->count++;
}

int bins_choose(struct bins *b, const struct tally *tallies, const char *unit, enum scale scale,
		size_t wanted, struct kerf_err *err)
{
	struct extent e;
	TRY(measure_extent(tallies, &e, err));
	if (!e.count)
		return kerf_fail(err, ENOENT, "the selection keeps no value to count");
	if (scale == SCALE_LOG && (e.least < 0 || e.greatest <= 0))
		return kerf_fail(err, EINVAL,
				 "--log needs positive values, and the least here is %s",
				 units_show(e.least, unit).text);

	bool is_skewed = e.least >= 0 && e.greatest > SKEWED_SPAN * e.least_positive &&
			 e.least_median < e.greatest * SKEWED_SHARE;
	b->is_log = scale == SCALE_LOG || (scale == SCALE_AUTO && is_skewed);
	if (!wanted)
		wanted = e.count < 50 ? USUAL_BINS / 2 : USUAL_BINS;
	(b->is_log ? choose_log : choose_linear)(b, &e, unit, wanted);
	return 0;
}

int bins_count(const struct bins *b, struct tally *tally, const struct kerf_value *value,
	       struct kerf_err *err)
{
	long double real = value_real(value);
	if (!tally->extra && !(tally->extra = ARENA_NEW(&b->query->arena, uint64_t, b->count)))
		return kerf_no_memory(err);

	size_t bin = 0;
	for (size_t left = b->count; left > 1; left -= left / 2)
		bin += b->edges[bin + left / 2] <= real ? left / 2 : 0;
	((uint64_t *)tally->extra)[bin]++;
	return 0;
}

static int observe(void *bins, struct measure *measure, struct tally *tally,
		   const struct point *point)
{
	return bins_count(bins, tally, &point->value, measure->query->selection.replay->err);
}

int bins_fill(struct bins *b, struct kerf_err *err)
{
	struct query *q = b->query;
	if (b->count * q->tally_count > MAX_COUNTS)
		return kerf_fail(err, E2BIG,
				 "the histograms have more than %u bins; use fewer groups",
				 MAX_COUNTS);
	q->observe = observe;
	q->context = b;
	return query_run(q, q->input, err);
}
