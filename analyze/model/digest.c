#include "analyze/model/digest.h"

#include <stdio.h>

#include "format/cleanup.h"

/* One row in one sample. */
struct digest_moment {
	double cpu_ns;
	int64_t arrivals; /* members that are there from this sample on, less those that are gone */
};

void digest_free(struct digest *d)
{
	free(d->rows);
	free(d->next_member);
	free(d->moments);
	slots_free(&d->by_key);
}

/* The samples for which a change tells what its series was like. False if there are none. */
static bool reach(const struct digest *d, const struct time_series *series, size_t place,
		  int64_t *ret_first, int64_t *ret_end)
{
	const struct change *change = &series->changes[place];
	int64_t end = place + 1 < series->count ? change[1].number
		      : change->is_last		? change->number + 1
						: d->end;
	*ret_first = MAX(change->number, d->first);
	*ret_end = MIN(end, d->end);
	return change->is_kept && *ret_first < *ret_end;
}

#define FOR_EACH_CHANGE(place, d, series)                     \
	for (size_t(place) = series_seek(series, (d)->first); \
	     (place) < (series)->count && (series)->changes[place].number < (d)->end; (place)++)

static bool was_there(const struct digest *d, const struct time_series *series)
{
	int64_t first, end;
	FOR_EACH_CHANGE(i, d, series)
	if (reach(d, series, i, &first, &end))
		return true;
	return false;
}

static bool passes_filter(const struct digest *d, const struct time_series *series)
{
	char text[512];
	if (!d->filter || !*d->filter)
		return true;
	for (enum label label = 0; label < LABELS; label++) {
		struct kerf_value value = series_label(series, label);
		if (!kind_is_text(value.kind) || !value.size ||
		    (label > LABEL_COMM && !(d->by >> label & 1)))
			continue;
		snprintf(text, sizeof(text), "%.*s", (int)value.size, value.text);
		if (strcasestr(text, d->filter))
			return true;
	}
	snprintf(text, sizeof(text), "%d", series->pid);
	return !strcmp(text, d->filter);
}

static uint64_t key_of(const struct digest *d, const struct time_series *series)
{
	unsigned by = d->by ?: series->kind == SERIES_BRIEF ? 1u << LABEL_NAME : 0;
	uint64_t key = by ? by : hash_word(0, series->id);
	for (enum label label = 0; label < LABELS; label++)
		if (by >> label & 1) {
			struct kerf_value value = series_label(series, label);
			key = value_hash(key, &value);
		}
	return key;
}

static int add_member(struct digest *d, size_t place, struct kerf_err *err)
{
	const struct time_series *series = d->history->series[place];
	enum row_kind kind = d->by			    ? ROW_GROUP
			     : series->kind == SERIES_BRIEF ? ROW_BRIEF
							    : ROW_PROCESS;
	uint64_t key = key_of(d, series);
	const struct slot *slot = kind == ROW_PROCESS ? NULL : slots_find(&d->by_key, key);
	if (!slot) {
		if (!ARRAY_RESERVE(d->rows, d->capacity, d->count + 1) ||
		    (kind != ROW_PROCESS && !slots_add_number(&d->by_key, key, d->count + 1)))
			return kerf_no_memory(err);
		d->rows[d->count++] =
			(struct digest_row){ .kind = kind, .key = key, .series = series };
	}
	struct digest_row *row = &d->rows[(slot ? slot->number : d->count) - 1];
	d->next_member[place] = TAKE(row->members, place + 1);
	return 0;
}

/* Adds a series to a row's figures. True if it changed in these samples. */
static bool add_figures(const struct digest *d, struct digest_row *row,
			const struct time_series *series)
{
	double levels[FIGURES];
	bool has_changed = false, is_gone = false;
	int64_t first, end;
	figures_forget(levels, FIGURES);
	FOR_EACH_CHANGE(i, d, series)
	{
		const struct change *change = &series->changes[i];
		has_changed |= change->number >= d->first;
		if (!reach(d, series, i, &first, &end))
			continue;
		for (size_t f = 0; f < OWN_LEVELS; f++)
			figure_add(&row->figures[f],
				   change->figures[f] * (change->number == first));
		for (size_t f = OWN_LEVELS; f < FIGURES; f++)
			levels[f] = isnan(change->figures[f]) ? levels[f] : change->figures[f];
		is_gone = change->is_last;
	}

	/* Memory and threads add up only where they were there together. */
	for (size_t f = OWN_LEVELS; f < FIGURES; f++)
		if (row->kind == ROW_PROCESS || f == OWN_PROCESSES || (!is_gone && f != OWN_NICE))
			figure_add(&row->figures[f], levels[f]);
	return has_changed;
}

void digest_follow(struct digest *d, const struct digest_row *row)
{
	int64_t first, end;
	memset(d->moments, 0, (size_t)(d->end - d->first + 1) * sizeof(*d->moments));
	for (int64_t n = d->first; row->kind == ROW_UNEXPLAINED && n < d->end; n++)
		d->moments[n - d->first].cpu_ns = history_sample(d->history, n)->unexplained_ns;

	for (size_t member = row->members; member; member = d->next_member[member - 1]) {
		const struct time_series *series = d->history->series[member - 1];
		FOR_EACH_CHANGE(i, d, series)
		{
			if (!reach(d, series, i, &first, &end))
				continue;
			d->moments[first - d->first].arrivals++;
			d->moments[end - d->first].arrivals--;
			if (series->changes[i].number == first)
				figure_add(&d->moments[first - d->first].cpu_ns,
					   series->changes[i].figures[OWN_CPU]);
		}
	}
}

double digest_percent(const struct digest *d, int64_t number)
{
	double cpu_ns = d->moments[number - d->first].cpu_ns;
	return cpu_ns < 0 ? 0 : 100 * cpu_ns / sample_span_ns(history_sample(d->history, number));
}

static void find_extremes(struct digest *d, struct digest_row *row)
{
	double *figures = row->figures;
	int64_t present = 0;
	digest_follow(d, row);
	figures[ROW_SAMPLES] = row->members ? 0 : NAN;
	for (int64_t n = d->first; n < d->end; n++) {
		present += d->moments[n - d->first].arrivals;
		figures[ROW_SAMPLES] += present > 0;
		if (isnan(figures[OWN_CPU]) || !history_is_telling(d->history, n, d->first, d->end))
			continue;
		figures[ROW_MIN] = fmin(figures[ROW_MIN], digest_percent(d, n));
		figures[ROW_MAX] = fmax(figures[ROW_MAX], digest_percent(d, n));
	}
	/* A short sample can move the mean past the others. */
	figures[ROW_MIN] = fmin(figures[ROW_MIN], figures[OWN_CPU]);
	figures[ROW_MAX] = fmax(figures[ROW_MAX], figures[OWN_CPU]);
}

static void tally(struct digest *d, struct digest_row *row)
{
	bool has_changed = false;
	figures_forget(row->figures, ROW_FIGURES);
	for (size_t member = row->members; member; member = d->next_member[member - 1])
		has_changed |= add_figures(d, row, d->history->series[member - 1]);
	if (row->kind == ROW_UNEXPLAINED)
		row->figures[OWN_CPU] = d->whole.unexplained_ns < 0 ? 0 : d->whole.unexplained_ns;
	for (size_t f = 0; f < OWN_COUNTS; f++)
		row->figures[f] *= 100 / sample_span_ns(&d->whole);
	if (row->kind == ROW_PROCESS)
		row->figures[ROW_PID] = row->series->pid;

	if (has_changed || row->kind == ROW_UNEXPLAINED) {
		find_extremes(d, row);
	} else {
		row->figures[ROW_MIN] = row->figures[ROW_MAX] = row->figures[OWN_CPU];
		row->figures[ROW_SAMPLES] = (double)(d->end - d->first);
	}
}

static int compare_names(const struct digest *d, const struct time_series *a,
			 const struct time_series *b)
{
	int order = 0;
	for (enum label label = 0; label < LABELS && !order; label++)
		if ((d->by ?: 1u << LABEL_NAME) >> label & 1) {
			struct kerf_value x = series_label(a, label), y = series_label(b, label);
			order = value_compare(&x, &y);
		}
	return order;
}

/* The greatest first, and unknown last. */
static int compare_figures(const struct digest_row *a, const struct digest_row *b, int figure)
{
	double x = a->figures[figure], y = b->figures[figure];
	return COMPARE(!!isnan(x), !!isnan(y)) ?: figure == ROW_PID ? COMPARE(x, y) : COMPARE(y, x);
}

static int compare_rows(const void *first, const void *second, void *context)
{
	const struct digest *d = context;
	const struct digest_row *a = first, *b = second;
	int order = d->order == ROW_NAME ? compare_names(d, a->series, b->series)
					 : compare_figures(a, b, d->order);
	order = order ?: compare_figures(a, b, OWN_CPU) ?: compare_figures(a, b, OWN_RSS);
	order = order ?: compare_figures(a, b, ROW_PID) ?: COMPARE(a->series->id, b->series->id);
	return d->is_reversed ? -order : order;
}

static struct sample join_samples(const struct history *h, int64_t first, int64_t end)
{
	struct sample whole = { .from_ns = history_sample(h, first)->from_ns,
				.until_ns = history_sample(h, end - 1)->until_ns,
				.unexplained_ns = NAN };
	for (int64_t n = first; n < end; n++) {
		const struct sample *sample = history_sample(h, n);
		figure_add(&whole.unexplained_ns, sample->unexplained_ns);
		lost_join(&whole.lost, sample->lost);
	}
	return whole;
}

int digest_make(struct digest *d, const struct history *h, int64_t first, int64_t end,
		struct kerf_err *err)
{
	d->history = h;
	d->first = first;
	d->end = end;
	d->count = 0;
	d->whole = join_samples(h, first, end);
	slots_clear(&d->by_key);
	if (!ARRAY_RESERVE(d->next_member, d->member_capacity, h->count) ||
	    !ARRAY_RESERVE(d->moments, d->moment_capacity, end - first + 1))
		return kerf_no_memory(err);

	for (size_t i = 0; i < h->count; i++)
		if (h->series[i]->kind <= SERIES_BRIEF && was_there(d, h->series[i]) &&
		    passes_filter(d, h->series[i]))
			TRY(add_member(d, i, err));
	for (size_t i = 0; i < d->count; i++)
		tally(d, &d->rows[i]);
	d->unexplained.kind = ROW_UNEXPLAINED;
	tally(d, &d->unexplained);
	if (d->count)
		qsort_r(d->rows, d->count, sizeof(*d->rows), compare_rows, d);
	return 0;
}

void digest_fold(struct digest *d, size_t count)
{
	struct digest_row others = { .kind = ROW_OTHERS };
	if (d->count <= count)
		return;
	for (size_t i = count; i < d->count; i++)
		for (size_t member = d->rows[i].members, next; member; member = next) {
			next = TAKE(d->next_member[member - 1], others.members);
			others.members = member;
		}
	tally(d, &others);
	d->rows[count] = others;
	d->count = count + 1;
}
