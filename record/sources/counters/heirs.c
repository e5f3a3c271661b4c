#include "record/sources/counters/heirs.h"

#include <sys/sysinfo.h>
#include <time.h>

#include "format/cleanup.h"
#include "record/sources/counters/estates.h"
#include "record/sources/counters/lines.h"

#define RING_BYTES (128u << 10)
#define SMALL_RING_BYTES (16u << 10)
#define POLL_NS (50 * NS_PER_MS)
/* Each thread of a running process needs lines of its own, and each line a ring. */
#define MOST_ATTACHED_LINES 512

struct heirs {
	struct counters *counters;
	/* Each has a ring: the kernel keeps only one event's writers out of each other's way. */
	struct lines lines;
	uint64_t *line_counts; /* for each spec: a thread leaves so many last words of it */
	int64_t pulse_ns;      /* 0 where heirs tell only at their exits */
	struct slots told;     /* by line and tid: how much of its count is in its estate */
};

struct read_record {
	struct perf_event_header header;
	int32_t pid, tid;
	struct count count;
	int32_t sample_pid, sample_tid;
	uint64_t stamp_ns;
};

/* A setuid exec takes a process's counters away. */
static bool is_whole(const struct heirs *h, const struct estate *estate, size_t spec)
{
	return estate->portions[spec].last_words >= estate->threads * h->line_counts[spec] &&
	       estate->told_ns >= estate->exec_ns;
}

static bool is_complete(const struct counters *c, const struct estate *estate)
{
	for (size_t i = 0; i < c->of_processes.count; i++)
		if (!is_whole(c->heirs, estate, i))
			return false;
	return true;
}

/* Each CPU's event was enabled all the time, and ran while the thread was there. */
static struct count count_of(const struct counters *c, const struct estate *estate, size_t spec)
{
	const struct heirs *h = c->heirs;
	const struct counter_spec *s = &c->of_processes.specs[spec];
	bool has_ended = estate->end_ns != INT64_MAX;
	struct count sum = has_ended ? estate->portions[spec].of_ended : estate->portions[spec].sum;
	if (!h->line_counts[spec] || (has_ended && !is_whole(h, estate, spec)))
		return COUNT_UNKNOWN;
	sum.enabled_ns = MAX(sum.enabled_ns / h->line_counts[spec], sum.running_ns);

	/* Until then, the CPUs have told their parts at different times. */
	uint64_t unheard_ns = (uint64_t)h->pulse_ns * h->line_counts[spec];
	if (!has_ended &&
	    (sum.enabled_ns - sum.running_ns <= unheard_ns || !counter_spec_is_hardware(s)))
		sum.enabled_ns = sum.running_ns;
	return sum;
}

bool heirs_are_possible(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.sample_type = GROUP_SAMPLE_TYPE,
					.disabled = 1,
					.inherit = 1,
					.exclude_kernel = 1 };
	AUTO_CLOSE int fd = perf_open(&attr, 0, 0);
	return fd >= 0 || errno != EINVAL;
}

int heirs_open(struct counters *c, struct kerf_err *err)
{
	static const struct estate_ops ops = { is_complete, count_of };
	const struct options *o = c->recorder->options;
	struct heirs *h = c->heirs = calloc(1, sizeof(*h));
	if (!h || !(h->line_counts = ARENA_NEW(&c->arena, uint64_t, c->of_processes.count)))
		return kerf_no_memory(err);
	h->counters = c;
	/* Its timer makes each context switch dearer, so it is only for counters that are asked
	 * for. */
	h->pulse_ns = o->counters && o->interval_ns ? lines_pulse_ns(c->recorder) : 0;
	return estates_open(c, &ops, err);
}

void heirs_close(struct heirs *h)
{
	size_t at = 0;
	if (!h)
		return;
	lines_close(&h->lines);
	for (struct count *count; (count = slots_next(&h->told, &at));)
		free(count);
	slots_free(&h->told);
	free(h);
}

/* An inherited event can have a ring only if it is bound to a CPU. */
static int open_lines(struct heirs *h, pid_t tid, bool is_command, struct kerf_err *err)
{
	struct recorder *r = h->counters->recorder;
	/* Without PERF_SAMPLE_READ, related threads swap their counts. Linux 6.12 has it here. */
	const struct perf_event_attr how = { .sample_type = GROUP_SAMPLE_TYPE,
					     .disabled = 1,
					     .enable_on_exec = is_command,
					     .inherit = 1,
					     .inherit_stat = 1,
					     .sample_id_all = 1,
					     .use_clockid = 1,
					     .clockid = CLOCK_MONOTONIC,
					     .watermark = 1,
					     .wakeup_watermark = RING_BYTES };
	struct perf_event_attr pulse = how;
	pulse.type = PERF_TYPE_SOFTWARE;
	pulse.config = PERF_COUNT_SW_TASK_CLOCK;
	pulse.sample_period = (uint64_t)h->pulse_ns;
	pulse.read_format = GROUP_READ_FORMAT;
	pulse.inherit_stat = 0;
	pulse.exclude_kernel = h->counters->of_processes.specs->attr.exclude_kernel;
	const struct line_plan plan = { &h->counters->of_processes, how, &pulse, !!h->pulse_ns,
					tid };

	size_t before = h->lines.count;
	for (int cpu = 0, count = get_nprocs_conf(); cpu < count; cpu++) {
		int result = lines_open(&h->lines, r, &plan, cpu);
		TRY(result < 0 ? perf_refuse(r, -result, 2, err) : 0);
		if (!is_command && h->lines.count > MOST_ATTACHED_LINES)
			return kerf_fail(err, E2BIG,
					 "there are too many threads and CPUs to inherit from");
	}
	for (struct line *line = h->lines.list + before; line < h->lines.list + h->lines.count;
	     line++)
		TRY(perf_ring_map(&line->ring, r, line->fd,
				  line->spec == LINE_OF_NONE || (before && !is_command)
					  ? SMALL_RING_BYTES
					  : RING_BYTES,
				  err));
	return 0;
}

int heirs_follow(struct heirs *h, pid_t tid, bool is_command, struct kerf_err *err)
{
	size_t before = h->lines.count;
	int r = open_lines(h, tid, is_command, err);
	if (r < 0) {
		lines_drop(&h->lines, before);
		return r;
	}
	for (size_t i = 0; !before && i < h->lines.count; i++)
		if (h->lines.list[i].spec != LINE_OF_NONE)
			h->line_counts[h->lines.list[i].spec]++;
	if (!is_command)
		lines_enable(&h->lines, before);
	return 0;
}

/* A thread's event tells its whole count each time. */
static int take_count(struct heirs *h, size_t line, const struct read_record *word, bool is_last,
		      int64_t time_ns)
{
	uint64_t hash = hash_word(0, (uint64_t)line << 32 | (uint32_t)word->tid);
	const struct slot *slot = slots_find(&h->told, hash);
	struct count *told = slot ? slot->item : NULL, before = told ? *told : (struct count){ 0 };
	struct estate *estate = estates_find(h->counters->estates, word->pid, time_ns);
	if (told && is_last) {
		slots_vacate(&h->told, slot);
		free(told);
	}
	if (!estate)
		return 0;
	if (!told && !is_last &&
	    (!(told = malloc(sizeof(*told))) || !slots_add(&h->told, hash, told))) {
		free(told);
		return -ENOMEM;
	}
	if (!is_last)
		*told = word->count;

	struct portion *portion = &estate->portions[h->lines.list[line].spec];
	portion->sum.value += word->count.value - before.value;
	portion->sum.enabled_ns += word->count.enabled_ns - before.enabled_ns;
	portion->sum.running_ns += word->count.running_ns - before.running_ns;
	portion->last_words += is_last;
	if (is_last)
		count_add(&portion->of_ended, &word->count);
	estate->told_ns = MAX(estate->told_ns, time_ns);
	estate->has_news = true;
	return 0;
}

static int take_pulses(struct heirs *h, size_t place, int64_t until_ns)
{
	struct line *line = &h->lines.list[place];
	for (struct group_sample s; perf_ring_peek(&line->ring, &s, sizeof(s));
	     perf_ring_skip(&line->ring, &s.header)) {
		if (s.header.type != PERF_RECORD_SAMPLE)
			continue;
		int64_t time_ns = recorder_time_of(h->counters->recorder, s.stamp_ns);
		if (time_ns > until_ns)
			break;
		for (size_t i = line->leader; i < place; i++) {
			struct read_record word = { .pid = s.pid,
						    .tid = s.tid,
						    .count = { s.values[i - line->leader],
							       s.enabled_ns, s.running_ns } };
			TRY(take_count(h, i, &word, false, time_ns));
		}
	}
	return 0;
}

static int take_last_words(struct heirs *h, size_t place, int64_t until_ns)
{
	struct perf_ring *ring = &h->lines.list[place].ring;
	for (struct read_record word; perf_ring_peek(ring, &word, sizeof(word));
	     perf_ring_skip(ring, &word.header)) {
		if (word.header.type != PERF_RECORD_READ)
			continue;
		int64_t time_ns = recorder_time_of(h->counters->recorder, word.stamp_ns);
		if (time_ns > until_ns)
			break;
		TRY(take_count(h, place, &word, true, time_ns));
	}
	return 0;
}

int heirs_drain(struct heirs *h, int64_t now_ns, struct settled *settled, struct kerf_err *err)
{
	/* Backwards, as a thread's pulses come before its last words. */
	for (size_t i = h->lines.count; i--;)
		if ((h->lines.list[i].spec == LINE_OF_NONE ? take_pulses
							   : take_last_words)(h, i, now_ns) < 0)
			return kerf_no_memory(err);
	settled->again_ns = MIN(settled->again_ns, now_ns + POLL_NS);
	return 0;
}
