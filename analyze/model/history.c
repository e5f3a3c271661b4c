#include "analyze/model/history.h"

#include <stdlib.h>

const char *const label_names[LABELS] = { "name", "comm", "user", "cgroup" };

const struct series_layout series_layouts[SERIES_KINDS] = {
	[SERIES_PROCESS] = { "proc:sample",
			     OWN_LEVELS,
			     { "cpu_ns", "user_ns", "system_ns", "runq_ns", "iowait_ns", "swap_ns",
			       "children_ns", "voluntary_switches", "involuntary_switches",
			       "read_bytes", "write_bytes", "nice", "rss_bytes", "threads" } },
	[SERIES_BRIEF] = { .levels = OWN_LEVELS },
	[SERIES_SYSTEM] = { "sys:load",
			    SYSTEM_RUNNING,
			    { [SYSTEM_FORKS] = "forks", "running", "blocked" } },
	[SERIES_MEM] = { "sys:mem",
			 0,
			 { "total_bytes", "available_bytes", "free_bytes", "cached_bytes",
			   "buffer_bytes", "dirty_bytes", "writeback_bytes", "slab_bytes",
			   "committed_bytes", "swap_used_bytes" } },
	[SERIES_PAGING] = { "sys:paging",
			    FIGURES,
			    { "in_bytes", "out_bytes", "swap_in_bytes", "swap_out_bytes", "faults",
			      "major_faults", "scanned", "reclaimed", "oom_kills" } },
	[SERIES_DISK] = { "sys:disk",
			  FIGURES,
			  { "reads", "writes", "read_bytes", "write_bytes", "read_ns", "write_ns",
			    "queue_ns", "busy_ns", "read_merges", "write_merges", "discards",
			    "flushes" } },
	[SERIES_NET] = { "sys:net",
			 FIGURES,
			 { "rx_bytes", "tx_bytes", "rx_packets", "tx_packets", "rx_drops",
			   "tx_drops", "rx_errors", "tx_errors" } },
	[SERIES_PRESSURE] = { "sys:pressure", FIGURES, { "some_ns", "full_ns" } },
};

static void series_free(struct time_series *series)
{
	held_free(&series->labels);
	free(series->changes);
	free(series);
}

void history_free(struct history *h)
{
	for (size_t i = 0; i < h->count; i++)
		series_free(h->series[i]);
	free(h->series);
	free(h->samples);
	*h = (struct history){ 0 };
}

struct time_series *history_add_series(struct history *h, enum series_kind kind, int32_t pid)
{
	struct time_series *series = ARRAY_RESERVE(h->series, h->capacity, h->count + 1)
					     ? malloc(sizeof(*series))
					     : NULL;
	if (!series)
		return NULL;
	*series = (struct time_series){ .kind = kind, .pid = pid, .id = ++h->last_id };
	return h->series[h->count++] = series;
}

/* Most series have one change, and a burst must not leave its room behind. */
static bool resize(struct time_series *series, size_t capacity)
{
	struct change *changes = reallocarray(series->changes, capacity, sizeof(*changes));
	if (!changes)
		return false;
	series->changes = changes;
	series->capacity = capacity;
	return true;
}

/* A living thing's one change is needed however few samples are kept. */
static size_t series_bytes(const struct time_series *series)
{
	if (!series->count)
		return 0;
	size_t bytes = (series->count - 1) * sizeof(struct change);
	if (series->changes[series->count - 1].is_last)
		bytes += sizeof(*series) + sizeof(struct change) + series->labels.capacity;
	return bytes;
}

bool history_add_change(struct history *h, struct time_series *series, struct change change)
{
	if (series->count == series->capacity && !resize(series, series->count * 3 / 2 + 1))
		return false;
	h->bytes -= series_bytes(series);
	change.number = h->end;
	series->changes[series->count++] = change;
	h->bytes += series_bytes(series);
	return true;
}

bool history_add_sample(struct history *h, struct sample sample)
{
	if (!ARRAY_RESERVE(h->samples, h->sample_capacity, h->end - h->first + 1))
		return false;
	h->samples[h->end++ - h->first] = sample;
	h->bytes += sizeof(sample);
	return true;
}

size_t series_seek(const struct time_series *series, int64_t number)
{
	size_t low = 0, high = series->count;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;
		*(series->changes[middle].number <= number ? &low : &high) = middle;
	}
	return low;
}

/* False if nothing is left of it. */
static bool trim_series(struct time_series *series, int64_t first)
{
	size_t gone = series_seek(series, first);
	if (series->changes[gone].is_last && series->changes[gone].number < first)
		return false;
	series->count -= gone;
	if (gone)
		memmove(series->changes, series->changes + gone,
			series->count * sizeof(*series->changes));
	if (series->capacity > 2 * series->count + 16)
		resize(series, series->count);
	return true;
}

void history_trim(struct history *h, int64_t first)
{
	if (first <= h->first)
		return;
	h->bytes = (size_t)(h->end - first) * sizeof(*h->samples);
	memmove(h->samples, history_sample(h, first), h->bytes);
	h->first = first;

	size_t kept = 0;
	for (size_t i = 0; i < h->count; i++) {
		struct time_series *series = h->series[i];
		if (trim_series(series, first)) {
			h->bytes += series_bytes(series);
			h->series[kept++] = series;
		} else {
			series_free(series);
		}
	}
	h->count = kept;
}

bool history_is_telling(const struct history *h, int64_t number, int64_t first, int64_t end)
{
	if (!history_sample(h, number)->is_short)
		return true;
	while (first < end && history_sample(h, first)->is_short)
		first++;
	return first == end;
}
