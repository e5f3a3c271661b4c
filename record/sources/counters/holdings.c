#include "record/sources/counters/holdings.h"

#include <sys/ioctl.h>

#include "format/cleanup.h"
#include "record/figures.h"

/* A process has used less than this before its counters start, and after they end. */
#define STOPPED_NS (10 * NS_PER_MS)

bool holdings_are_possible(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = 1,
					.inherit = 1,
					.inherit_thread = 1,
					.exclude_kernel = 1 };
	AUTO_CLOSE int fd = perf_open(&attr, 0, -1);
	return fd >= 0 || errno != EINVAL;
}

static void list_accounts(const struct totals *totals, int64_t *ret)
{
	const struct thread_usage *usage = &totals->usage;
	ret[ACCOUNT_TASK_CLOCK] = usage->cpu_ns;
	ret[ACCOUNT_FAULTS] = totals->faults;
	ret[ACCOUNT_SWITCHES] = known_plus(usage->voluntary_switches, usage->involuntary_switches);
	ret[ACCOUNT_MIGRATIONS] = usage->migrations;
}

static struct totals measure(struct counters *c, struct member *member)
{
	struct recorder *r = c->recorder;
	struct totals totals = { figures_usage(r, member), -1 };
	totals.usage.cpu_ns = usage_cpu_ns(member->pid);
	if (c->accounted[ACCOUNT_FAULTS])
		totals.faults = usage_faults(&r->procfs, member->pid, 0);
	return totals;
}

static void measure_before(struct counters *c, struct member *member, struct holding *holding)
{
	struct recorder *r = c->recorder;
	struct totals totals = measure(c, member);
	list_accounts(&totals, holding->before);

	/* An engine that adds up the threads' exits would miss those that have ended already. */
	int64_t of_ended = totals.faults;
	for (const struct task *task = member->tasks; task && of_ended > 0; task = task->next)
		if (task->stage == TASK_LIVING)
			of_ended -= MAX(usage_faults(&r->procfs, member->pid, task->tid), 0);
	member->faults += MAX(of_ended, 0);
}

/* False if the thread is gone, and so has nothing to count. */
static bool open_thread(const struct counters *c, pid_t tid, bool is_command, int *fds)
{
	const struct roster *roster = &c->of_processes;
	bool is_gone = false;
	for (size_t i = 0; i < roster->count; i++) {
		size_t leader = counter_leader(roster->specs, i);
		const struct perf_event_attr how = { .disabled =
							     is_command || roster->specs[i].group,
						     .enable_on_exec = is_command,
						     .inherit = 1,
						     .inherit_thread = c->way != WAY_ALL };
		fds[i] = -1;
		if (leader != i && fds[leader] < 0)
			continue;
		fds[i] = counter_event_open(counter_attr(&roster->specs[i], how), tid, -1,
					    leader == i ? -1 : fds[leader]);
		is_gone |= fds[i] < 0 && errno == ESRCH;
		/* The last descriptors are kept for /proc and for rings. */
		if (fds[i] >= c->recorder->spare_fds_from)
			close(TAKE_FD(fds[i]));
	}
	for (size_t i = 0; i < roster->count; i++)
		if (is_gone)
			cleanup_close(&fds[i]);
		else if (!is_command && roster->specs[i].group &&
			 counter_leader(roster->specs, i) == i)
			ioctl(fds[i], PERF_EVENT_IOC_ENABLE, 0);
	return !is_gone;
}

/* Later counts of one that was running are differences from these. */
static int write_zeros(struct counters *c, const struct member *member, struct kerf_err *err)
{
	const struct holding *h = member->data[SOURCE_COUNTERS];
	const struct roster *roster = &c->of_processes;
	for (size_t i = 0; i < ACCOUNT_KINDS; i++)
		if (c->accounted[i] && h->before[i] >= 0)
			TRY(counters_write_account(c, i, member->pid, member->last_ns,
						   &(struct count){ 0 }, err));
	roster_clear(roster);
	for (size_t i = 0; i < h->thread_count * roster->count; i++)
		if (h->fds[i] < 0)
			roster->counts[i % roster->count] = COUNT_UNKNOWN;
	if (h->thread_count || c->way == WAY_SWITCHES)
		TRY(counters_write(c, roster, member->pid, KERF_UNKNOWN, member->last_ns, err));
	return 0;
}

int holding_open(struct counters *c, struct member *member, bool has_events, bool is_present,
		 struct kerf_err *err)
{
	const struct roster *roster = &c->of_processes;
	size_t threads = has_events ? MAX(member->unended, 1) : 0;
	struct holding *h = member->data[SOURCE_COUNTERS] =
		calloc(1, sizeof(*h) + threads * roster->count * sizeof(*h->fds));
	if (!h)
		return kerf_no_memory(err);
	if (is_present)
		measure_before(c, member, h);
	/* The command's faults so far are the recorder's own, after its fork. */
	if (!is_present && member->is_command && c->accounted[ACCOUNT_FAULTS])
		h->before[ACCOUNT_FAULTS] = usage_faults(&c->recorder->procfs, member->pid, 0);
	for (const struct task *task = member->tasks; task && h->thread_count < threads;
	     task = task->next)
		if (task->stage != TASK_ENDED)
			h->thread_count += open_thread(c, task->tid, member->is_command,
						       h->fds + h->thread_count * roster->count);
	TRY(is_present ? write_zeros(c, member, err) : 0);
	/* It has ended meanwhile. */
	return counters_lose(c, member->pid,
			     has_events && !h->thread_count ? (int)roster->count : 0,
			     member->last_ns, err);
}

void holding_close(const struct counters *c, struct holding *h)
{
	for (size_t i = 0; i < h->thread_count * c->of_processes.count; i++)
		cleanup_close(&h->fds[i]);
	h->thread_count = 0;
}

int holding_read_accounts(struct counters *c, const struct member *member,
			  const struct totals *totals, int64_t time_ns, struct kerf_err *err)
{
	const struct holding *h = member->data[SOURCE_COUNTERS];
	int64_t values[ACCOUNT_KINDS];
	int unknown = 0;
	list_accounts(totals, values);
	for (size_t i = 0; i < ACCOUNT_KINDS; i++) {
		values[i] =
			MIN(values[i], h->before[i]) < 0 ? -1 : MAX(values[i] - h->before[i], 0);
		int64_t cpu_ns = values[ACCOUNT_TASK_CLOCK];
		struct count count = { (uint64_t)values[i], (uint64_t)cpu_ns, (uint64_t)cpu_ns };
		if (!c->accounted[i])
			continue;
		if (values[i] < 0 || cpu_ns < 0)
			unknown++;
		else
			TRY(counters_write_account(c, i, member->pid, time_ns, &count, err));
	}
	return unknown;
}

int holding_measure_accounts(struct counters *c, struct member *member, struct kerf_err *err)
{
	int64_t time_ns = recorder_now(c->recorder);
	struct totals totals = measure(c, member);
	return counters_lose(c, member->pid,
			     holding_read_accounts(c, member, &totals, time_ns, err), time_ns, err);
}

int holding_read_events(struct counters *c, const struct member *member, int64_t time_ns,
			struct kerf_err *err)
{
	const struct holding *h = member->data[SOURCE_COUNTERS];
	const struct roster *roster = &c->of_processes;
	int64_t used_ns = member->of_ended_threads.cpu_ns - MAX(h->before[ACCOUNT_TASK_CLOCK], 0);
	if (!h->thread_count)
		return 0;
	roster_clear(roster);
	for (size_t i = 0; i < h->thread_count * roster->count; i++) {
		struct count count;
		if (read(h->fds[i], &count, sizeof(count)) != sizeof(count))
			count = COUNT_UNKNOWN;
		count_add(&roster->counts[i % roster->count], &count);
	}
	/* A setuid exec stops them for good, and only their time gives that away. */
	for (struct count *count = roster->counts; count < roster->counts + roster->count; count++)
		if ((int64_t)count->enabled_ns <= used_ns / 2 - STOPPED_NS)
			*count = COUNT_UNKNOWN;
	return counters_write(c, roster, c->way == WAY_ALL ? KERF_UNKNOWN : member->pid,
			      KERF_UNKNOWN, time_ns, err);
}
