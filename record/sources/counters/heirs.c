#include "record/sources/counters/heirs.h"

#include <sys/sysinfo.h>
#include <time.h>
#include <utlist.h>

#include "format/cleanup.h"

#define RING_BYTES (128u << 10)
#define POLL_NS (50 * NS_PER_MS)
/* An engine can see an exit before the kernel has got to the counters. */
#define PATIENCE_NS (100 * NS_PER_MS)

/* What the threads of one process have left so far. */
struct estate {
	pid_t pid;
	uint64_t due; /* the reads of each counter, once it has ended */
	int64_t end_ns, exec_ns, last_read_ns;
	uint64_t reads[KNOWN_COUNTERS];
	struct count sums[KNOWN_COUNTERS];
	struct estate *next, *prev;
};

/* One counter on one CPU. The kernel keeps only its own writers out of each other's way in a ring.
 */
struct line {
	size_t which;
	int fd;
	struct perf_ring ring;
};

struct heirs {
	struct counters *counters;
	struct line *lines;
	size_t line_count, line_capacity;
	uint64_t cpu_count; /* each thread leaves so many reads of each counter */
	struct estate *ended;
	struct slots ended_by_pid;
};

struct read_record {
	struct perf_event_header header;
	int32_t pid, tid;
	struct count count;
	int32_t sample_pid, sample_tid;
	uint64_t stamp_ns;
};

/* An inherited counter can have a ring only if it is bound to a CPU. 0 for one that is offline. */
static int open_line(struct heirs *h, size_t which, int cpu, struct kerf_err *err)
{
	struct recorder *r = h->counters->recorder;
	struct perf_event_attr attr = counters_describe(h->counters, which);
	attr.inherit_stat = attr.sample_id_all = attr.use_clockid = attr.watermark = 1;
	attr.wakeup_watermark = RING_BYTES;
	attr.clockid = CLOCK_MONOTONIC;
	/* Without PERF_SAMPLE_READ, related threads swap their counts. Linux 6.12 has it here. */
	attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_READ;

	if (!ARRAY_RESERVE(h->lines, h->line_capacity, h->line_count + 1))
		return kerf_no_memory(err);
	struct line *line = &h->lines[h->line_count];
	*line = (struct line){ .which = which, .fd = perf_open(&attr, r->launcher.pid, cpu) };
	if (line->fd < 0)
		return errno == ENODEV ? 0 : perf_refuse(r, errno, 2, err);
	h->line_count++;
	return perf_ring_map(&line->ring, r, line->fd, RING_BYTES, err);
}

int heirs_open(struct counters *c, struct kerf_err *err)
{
	struct heirs *h = c->heirs = calloc(1, sizeof(*h));
	if (!h)
		return kerf_no_memory(err);
	h->counters = c;
	for (int cpu = 0, count = get_nprocs_conf(); cpu < count; cpu++)
		for (size_t i = 0; i < KNOWN_COUNTERS; i++)
			if (c->from_heirs & 1u << i)
				TRY(open_line(h, i, cpu, err));
	h->cpu_count = h->line_count / (size_t)__builtin_popcount(c->from_heirs);
	return 0;
}

void heirs_close(struct heirs *h)
{
	if (!h)
		return;
	for (size_t i = 0; i < h->line_count; i++) {
		perf_ring_unmap(&h->lines[i].ring);
		close(h->lines[i].fd);
	}
	free(h->lines);
	while (h->ended)
		free(TAKE(h->ended, h->ended->next));
	slots_free(&h->ended_by_pid);
	free(h);
}

int heirs_changed(struct heirs *h, struct member *member, enum member_change change,
		  struct kerf_err *err)
{
	struct estate *estate = member->data[SOURCE_COUNTERS];
	if (change == MEMBER_STARTED && member->of_command &&
	    !(member->data[SOURCE_COUNTERS] = calloc(1, sizeof(*estate))))
		return kerf_no_memory(err);
	if (change == MEMBER_EXECUTED && estate)
		estate->exec_ns = member->last_ns;
	if (change != MEMBER_ENDED || !estate)
		return 0;

	estate->pid = member->pid;
	estate->due = member->thread_total * h->cpu_count;
	estate->end_ns = member->last_ns;
	if (!slots_add(&h->ended_by_pid, hash_word(0, (uint32_t)estate->pid), estate))
		return kerf_no_memory(err);
	DL_APPEND(h->ended, estate);
	member->data[SOURCE_COUNTERS] = NULL;
	return 0;
}

/* Of the processes that have had this pid, the first that still lacks a read. */
static struct estate *find_estate(const struct heirs *h, pid_t pid, size_t which)
{
	struct estate *first = NULL;
	SLOTS_FOR_EACH (slot, &h->ended_by_pid, hash_word(0, (uint32_t)pid)) {
		struct estate *estate = slot->item;
		if (estate->reads[which] < estate->due &&
		    (!first || estate->end_ns < first->end_ns))
			first = estate;
	}
	const struct member *member =
		first ? NULL : workload_member(&h->counters->recorder->workload, pid);
	return member && !member->is_command ? member->data[SOURCE_COUNTERS] : first;
}

static void take_reads(struct heirs *h, struct line *line, int64_t until_ns)
{
	struct perf_ring *ring = &line->ring;
	size_t which = line->which;
	for (struct read_record record; perf_ring_peek(ring, &record, sizeof(record));
	     perf_ring_skip(ring, &record.header)) {
		if (record.header.type != PERF_RECORD_READ)
			continue;
		int64_t time_ns = recorder_time_of(h->counters->recorder, record.stamp_ns);
		if (time_ns > until_ns)
			return;
		struct estate *estate = find_estate(h, record.pid, which);
		if (!estate)
			continue;
		estate->reads[which]++;
		estate->last_read_ns = MAX(estate->last_read_ns, time_ns);
		estate->sums[which].value += record.count.value;
		estate->sums[which].enabled_ns += record.count.enabled_ns;
		estate->sums[which].running_ns += record.count.running_ns;
	}
}

static int count_lacking(const struct heirs *h, const struct estate *estate)
{
	int lacking = 0;
	for (size_t i = 0; i < KNOWN_COUNTERS; i++)
		lacking += h->counters->from_heirs & 1u << i && estate->reads[i] < estate->due;
	return lacking;
}

/* Just before the exit, which has been written already: a later read would be nobody's. */
static int settle(struct heirs *h, struct estate *estate, struct kerf_err *err)
{
	AUTO_FREE struct estate *owned = estate;
	DL_DELETE(h->ended, estate);
	slots_remove(&h->ended_by_pid, hash_word(0, (uint32_t)estate->pid), estate);
	if (estate->last_read_ns < estate->exec_ns) /* a setuid exec has taken its counters away */
		memset(estate->reads, 0, sizeof(estate->reads));
	for (size_t i = 0; i < KNOWN_COUNTERS; i++) {
		/* Each CPU's was enabled all the time, and ran while the thread was there. */
		struct count *sum = &estate->sums[i];
		sum->enabled_ns = MAX(sum->enabled_ns / h->cpu_count, sum->running_ns);
		if (h->counters->from_heirs & 1u << i && estate->reads[i] >= estate->due)
			TRY(counters_write(h->counters, i, estate->pid, estate->end_ns - 1, sum,
					   err));
	}
	return counters_lose(h->counters, owned->pid, count_lacking(h, owned), owned->end_ns - 1,
			     err);
}

int heirs_drain(struct heirs *h, int64_t now_ns, struct settled *settled, struct kerf_err *err)
{
	for (size_t i = 0; i < h->line_count; i++)
		take_reads(h, &h->lines[i], now_ns);
	for (struct estate *estate = h->ended, *next; estate; estate = next) {
		next = estate->next;
		if (!count_lacking(h, estate) || now_ns - estate->end_ns > PATIENCE_NS)
			TRY(settle(h, estate, err));
		else
			settled->floor_ns = MIN(settled->floor_ns, estate->end_ns - 1);
	}
	settled->again_ns = MIN(settled->again_ns, now_ns + POLL_NS);
	return 0;
}

int heirs_finish(struct heirs *h, struct kerf_err *err)
{
	for (struct settled settled = { 0 };; usleep(1000)) {
		TRY(heirs_drain(h, recorder_now(h->counters->recorder), &settled, err));
		if (!h->ended)
			return 0;
	}
}
