#include "analyze/compare/shuffles.h"

#include <math.h>
#include <string.h>

#include "analyze/compare/ranks.h"
#include "format/cleanup.h"
#include "format/slots.h"

#define MOST_DEALS 10000
#define LEAST_DEALS 1000
/* Between those, there are as many deals as so many additions allow. */
#define ADDITIONS 5e8
/* Scores that differ by less are equal but for rounding. */
#define LEAST_SCORE 1e-9
#define SAME_SCORE (1 + 1e-5)

/* A run's rank and its value, both scaled so that a side's sum is their correlation with the side.
 */
typedef double marks __attribute__((vector_size(2 * sizeof(double))));

struct scored {
	double score;
	size_t place;
};

struct dealer {
	size_t total, hand; /* all runs, and those of the smaller side */
	uint32_t *hands;    /* the first is the true one */
	size_t deals;
	marks *marks;
	struct scored *sorted; /* a row's known values */
	double *least;	       /* for each deal, over the rows so far */
};

static void dealer_free(struct dealer *d)
{
	free(d->hands);
	free(d->marks);
	free(d->sorted);
	free(d->least);
}

static int compare_scores(const void *a, const void *b)
{
	return COMPARE(((const struct scored *)a)->score, ((const struct scored *)b)->score);
}

/* The next choice in the order of a dictionary, and the first after the last. */
static void step(uint32_t *hand, size_t size, size_t total)
{
	size_t i = size;
	while (i && hand[i - 1] == total - size + i - 1)
		i--;
	if (i)
		hand[i - 1]++;
	for (; i < size; i++)
		hand[i] = i ? hand[i - 1] + 1 : 0;
}

static bool deal(struct dealer *d, const size_t runs[2], size_t rows)
{
	double splits = ranks_splits(runs[0], runs[1]),
	       affordable = ADDITIONS / (double)(rows * d->hand);
	double most = MIN(MAX(affordable, LEAST_DEALS), MOST_DEALS);
	d->deals = (size_t)MIN(splits, most);
	AUTO_FREE uint32_t *deck = calloc(d->total, sizeof(*deck));
	if (!deck || !(d->hands = calloc(d->deals * d->hand, sizeof(*d->hands))) ||
	    !(d->least = calloc(d->deals, sizeof(*d->least))))
		return false;

	for (size_t i = 0; i < d->total; i++)
		deck[i] = (uint32_t)((i + (runs[1] < runs[0] ? runs[0] : 0)) % d->total);
	for (size_t n = 0; n < d->deals; n++) {
		memcpy(d->hands + n * d->hand, deck, d->hand * sizeof(*deck));
		d->least[n] = INFINITY;
		if (splits <= most)
			step(deck, d->hand, d->total);
		for (size_t i = 0; splits > most && i < MIN(d->hand, d->total); i++) {
			size_t other = i + hash_word(1, n * d->hand + i) % (d->total - i);
			deck[i] = TAKE(deck[other], deck[i]);
		}
	}
	return true;
}

/* An unknown value speaks for neither side. */
static void mark(struct dealer *d, const double *values)
{
	size_t known = 0;
	double mean = 0;
	marks squares = { 0 };
	for (size_t i = 0; i < d->total; i++) {
		d->marks[i] = squares;
		if (!isnan(values[i]))
			d->sorted[known++] = (struct scored){ values[i], i };
	}
	qsort(d->sorted, known, sizeof(*d->sorted), compare_scores);

	/* From 0 to 1, which neither overflows nor loses small steps of large values. */
	double least = d->sorted[0].score / 2,
	       range = d->sorted[known ? known - 1 : 0].score / 2 - least ?: 1;
	for (size_t i = 0; i < known; i++)
		mean += (d->sorted[i].score / 2 - least) / range / (double)known;
	for (size_t first = 0, end = 0; first < known; first = end) {
		while (end < known && d->sorted[end].score == d->sorted[first].score)
			end++;
		marks both = { (double)(first + end) - (double)known,
			       (d->sorted[first].score / 2 - least) / range - mean };
		for (size_t i = first; i < end; i++) {
			d->marks[d->sorted[i].place] = both;
			squares += both * both;
		}
	}
	squares *= (double)(d->hand * (d->total - d->hand)) / (double)d->total;
	marks scale = { squares[0] ? 1 / sqrt(squares[0]) : 0,
			squares[1] ? 1 / sqrt(squares[1]) : 0 };
	for (size_t i = 0; i < d->total; i++)
		d->marks[i] *= scale;
}

/*
 * What the sides leave unexplained, of the ranks or else of the values. Ranks are proof against
 * outliers, and values tell a wide gap from a narrow one. Its chance goes as a power of it.
 */
static double score(const struct dealer *d, size_t deal, double handicap)
{
	const uint32_t *hand = d->hands + deal * d->hand;
	marks sum = { 0 };
	for (size_t i = 0; i < d->hand; i++)
		sum += d->marks[hand[i]];
	sum *= sum;
	return MAX(1 - MAX(sum[0], sum[1]), LEAST_SCORE) * handicap;
}

static double handicap_of(const struct dealer *d, const struct shuffled *row)
{
	return pow(row->rivals, 2 / MAX((double)d->total - 2, 1));
}

int shuffles_correct(struct shuffled *rows, size_t count, const size_t runs[2],
		     struct kerf_err *err)
{
	AUTO(dealer_free)
	struct dealer d = { .total = runs[0] + runs[1], .hand = MIN(runs[0], runs[1]) };
	if (!count)
		return 0;
	AUTO_FREE struct scored *order = calloc(count, sizeof(*order));
	d.marks = aligned_alloc(sizeof(marks), d.total * sizeof(marks));
	d.sorted = calloc(d.total, sizeof(*d.sorted));
	if (!order || !d.marks || !d.sorted || !deal(&d, runs, count))
		return kerf_no_memory(err);

	for (size_t i = 0; i < count; i++) {
		mark(&d, rows[i].values);
		order[i] = (struct scored){ score(&d, 0, handicap_of(&d, &rows[i])), i };
	}
	qsort(order, count, sizeof(*order), compare_scores);

	/* Each row has only itself and the weaker ones to beat, and is no surer than a stronger
	 * one. */
	for (size_t i = count; i--;) {
		struct shuffled *row = &rows[order[i].place];
		double handicap = handicap_of(&d, row);
		size_t as_strong = 0;
		mark(&d, row->values);
		for (size_t n = 0; n < d.deals; n++) {
			double own = score(&d, n, handicap);
			d.least[n] = MIN(d.least[n], own);
			as_strong += d.least[n] <= order[i].score * SAME_SCORE;
		}
		row->p = (double)as_strong / (double)d.deals;
	}
	for (size_t i = 1; i < count; i++)
		rows[order[i].place].p = MAX(rows[order[i].place].p, rows[order[i - 1].place].p);
	return 0;
}
