/* From each row's values to its figures and its outcome. */
#include "analyze/compare/comparison.h"
#include "analyze/compare/shuffles.h"
#include "format/cleanup.h"

/* The runs that are asked for settle a row so often. */
#define POWER 0.8
/* Ranks need so many runs for each that means would, where the noise is normal. */
#define RANK_COST 1.05
#define MOST_RUNS_NEEDED 1000000

static int compare_reals(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

bool comparison_is_enough(const struct comparison *c, size_t base_runs, size_t new_runs)
{
	return ranks_least_p(base_runs, new_runs) * (double)c->rounds <= ALARM_CHANCE;
}

size_t comparison_least_runs(const struct comparison *c)
{
	size_t runs = 1;
	while (!comparison_is_enough(c, runs, runs))
		runs++;
	return runs;
}

/* Sorts each side's known values into room, and sums them up. */
static struct samples describe(const struct comparison *c, struct row *row, double *room)
{
	struct samples samples = { .values = { room, room + c->runs[BASE] } };
	double squares = 0;
	for (int side = BASE; side <= NEW; side++) {
		size_t first = side ? c->runs[BASE] : 0, count = 0;
		double *sorted = room + first, mean = 0;
		for (size_t i = first; i < first + c->runs[side] && row->present[side]; i++)
			if (!isnan(row->values[i]))
				sorted[count++] = row->values[i];
		qsort(sorted, count, sizeof(*sorted), compare_reals);
		for (size_t i = 0; i < count; i++)
			mean += sorted[i] / (double)count;
		for (size_t i = 0; i < count && sorted[0] < sorted[count - 1]; i++)
			squares += pow(sorted[i] - mean, 2);
		samples.counts[side] = row->counts[side] = count;
		row->medians[side] =
			count ? sorted[(count - 1) / 2] / 2 + sorted[count / 2] / 2 : NAN;
	}
	size_t total = row->counts[BASE] + row->counts[NEW];
	row->spread = total > 2 ? sqrt(squares / (double)(total - 2)) : NAN;
	return samples;
}

static int test(const struct comparison *c, struct row *row, const struct rank_table *table,
		double *room, struct kerf_err *err)
{
	struct samples samples = describe(c, row, room);
	struct rank_result result = { NAN, 0, NAN, NAN };
	bool has_both = row->counts[BASE] && row->counts[NEW];
	if (has_both)
		TRY(ranks_test(&samples, table, &result, err));
	row->is_judged = has_both && comparison_is_enough(c, row->counts[BASE], row->counts[NEW]);
	row->direction = result.direction;
	row->p_alone = result.p;
	row->p = has_both ? 1 : NAN;

	/* The shift and the difference of the medians are two estimates, and can be apart. */
	double difference = row->medians[NEW] - row->medians[BASE];
	row->low = result.low > difference ? difference : result.low;
	row->high = result.high < difference ? difference : result.high;
	return 0;
}

static bool is_constant(const struct row *row)
{
	return row->medians[BASE] == row->medians[NEW] && !(row->spread > 0);
}

static bool is_contender(const struct row *row)
{
	return row->is_judged && !is_constant(row);
}

/* rivals is by kind, and may be NULL for 1. */
static int correct(const struct comparison *c, struct row *const *rows, size_t count,
		   const size_t *rivals, double *ret_p, struct kerf_err *err)
{
	AUTO_FREE struct shuffled *contenders = calloc(count + 1, sizeof(*contenders));
	size_t taken = 0;
	if (!contenders)
		return kerf_no_memory(err);
	for (size_t i = 0; i < count; i++)
		if (is_contender(rows[i]))
			contenders[taken++] =
				(struct shuffled){ rows[i]->values,
						   rivals ? (double)rivals[rows[i]->kind] : 1, 1 };
	TRY(shuffles_correct(contenders, taken, c->runs, err));

	taken = 0;
	for (size_t i = 0; i < count; i++) {
		double p = is_contender(rows[i]) ? contenders[taken++].p : 1;
		ret_p[i] = rows[i]->is_judged ? MIN(MAX(p, rows[i]->p_alone) * (double)c->rounds, 1)
					      : NAN;
	}
	return 0;
}

int comparison_judge_among(const struct comparison *c, struct row *const *rows, size_t count,
			   double *ret_p, struct kerf_err *err)
{
	return correct(c, rows, count, NULL, ret_p, err);
}

static double runs_to_see(double distance, double spread, double chance)
{
	double z = normal_bound(chance / 2) + normal_bound(1 - POWER);
	return distance > 0 ? RANK_COST * 2 * pow(z * spread / distance, 2) : INFINITY;
}

/* Until the change that is seen now is significant, or else is known to be within the margin. */
static size_t runs_needed(const struct comparison *c, const struct row *row, double rivals)
{
	double seen = fabs(row_difference(row)), room = c->margin * fabs(row->medians[BASE]) - seen;
	double to_differ = runs_to_see(seen, row->spread, ALARM_CHANCE / rivals),
	       to_agree = runs_to_see(room, row->spread, ALARM_CHANCE);
	double runs =
		isnan(row->spread) ? 0 : ceil(fmin(fmin(to_differ, to_agree), MOST_RUNS_NEEDED));
	return MAX((size_t)runs,
		   MAX(comparison_least_runs(c), MIN(row->counts[BASE], row->counts[NEW]) + 1));
}

static enum outcome outcome_of(const struct comparison *c, const struct row *row)
{
	double margin = c->margin * fabs(row->medians[BASE]);
	if (!row->present[BASE] || !row->present[NEW])
		return row->present[NEW] ? IS_NEW : IS_GONE;
	if (row->p <= ALARM_CHANCE)
		return (row->direction > 0) == row->higher_is_better ? IS_BETTER : IS_WORSE;
	return is_constant(row) || (row->low >= -margin && row->high <= margin) ? IS_SAME
										: IS_INCONCLUSIVE;
}

int comparison_judge(struct comparison *c, struct kerf_err *err)
{
	AUTO(rank_table_free) struct rank_table table = { 0 };
	AUTO_FREE double *room = calloc(comparison_runs(c), sizeof(*room));
	AUTO_FREE double *p = calloc(c->count + 1, sizeof(*p));
	size_t rivals[ROW_KINDS] = { 0 }, kinds = 0;
	if (!room || !p)
		return kerf_no_memory(err);
	TRY(rank_table_fill(&table, c->runs, err));
	for (size_t i = 0; i < c->count; i++) {
		struct row *row = c->rows[i];
		TRY(test(c, row, &table, room, err));
		if (!isnan(row->p) && !is_constant(row))
			kinds += !rivals[row->kind]++;
	}

	TRY(correct(c, c->rows, c->count, rivals, p, err));
	for (size_t i = 0; i < c->count; i++) {
		struct row *row = c->rows[i];
		row->p = row->is_judged ? p[i] : row->p;
		row->outcome = outcome_of(c, row);
		if (row->outcome == IS_INCONCLUSIVE && !isnan(row->p))
			row->runs_needed = runs_needed(
				c, row, (double)(rivals[row->kind] * kinds * c->rounds));
	}
	return 0;
}

static int worse_direction(const struct row *row, const struct tolerance *tolerance)
{
	return tolerance->on_fall || row->higher_is_better ? -1 : 1;
}

bool row_is_past(const struct row *row, const struct tolerance *t, double difference)
{
	double worsening = difference * worse_direction(row, t);
	double amount = t->is_share ? row_share(row, worsening) : worsening;
	/* 105 against 100 is not past 5%, however that is rounded. */
	double rounding = t->limit * 1e-12;
	return t->includes_limit ? amount >= t->limit - rounding : amount > t->limit + rounding;
}

bool row_fails(const struct row *row, const struct tolerance *t, double p)
{
	return p <= ALARM_CHANCE && row->direction == worse_direction(row, t) &&
	       row_is_past(row, t, row_difference(row));
}
