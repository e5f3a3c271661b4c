/* The source of counters: it picks a way to count for the engine and the scope, and runs it. */
#include <sys/sysinfo.h>

#include "format/cleanup.h"
#include "record/sources/counters/cores.h"
#include "record/sources/counters/estates.h"
#include "record/sources/counters/heirs.h"
#include "record/sources/counters/holdings.h"
#include "record/sources/counters/switches.h"

/* Each fork copies an inherited counter for each CPU. Unasked, it is not made to copy more. */
#define MOST_UNASKED_HEIRS 16

static void close_ways(struct counters *c)
{
	heirs_close(TAKE_PTR(c->heirs));
	switches_close(TAKE_PTR(c->switches));
	estates_close(TAKE_PTR(c->estates));
}

static int open_heirs(struct counters *c, struct kerf_err *err)
{
	struct recorder *r = c->recorder;
	if (!r->options->counters &&
	    c->of_processes.count * (size_t)get_nprocs() > MOST_UNASKED_HEIRS)
		return kerf_fail(err, E2BIG,
				 "with so many CPUs they slow each fork down" ENGINE_REMEDY
				 "-c to name them");
	TRY(heirs_open(c, err));
	int result = r->launcher.pid ? heirs_follow(c->heirs, r->launcher.pid, true, err) : 0;
	return result == -EINVAL ? kerf_fail(err, EINVAL, "this engine takes Linux 6.12 for them")
				 : result;
}

static int choose_way(struct counters *c, struct kerf_err *err)
{
	struct recorder *r = c->recorder;
	const struct engine_ops *engine = r->engine;
	struct kerf_err why;
	if (r->scope.whole_system && c->takes_all && !engine->is_blind) {
		c->way = WAY_SWITCHES;
	} else if (!holdings_are_possible()) {
		if (c->takes_all)
			return kerf_fail(err, EINVAL,
					 "-c: a running process's counters take Linux 5.13");
		c->way = WAY_ALL;
	} else if (engine->is_blind) {
		c->way = c->takes_all ? WAY_EACH : WAY_ALL;
	} else {
		c->way = engine->stops ? WAY_EACH : WAY_HEIRS;
	}
	if ((c->way == WAY_SWITCHES ? switches_open(c, &why)
	     : c->way == WAY_HEIRS  ? open_heirs(c, &why)
				    : 0) == 0)
		return 0;

	close_ways(c);
	c->way = c->takes_all ? WAY_EACH : WAY_ALL;
	return recorder_lack(r,
			     c->takes_all ? "the first counts of new processes"
			     : c->accounted[ACCOUNT_TASK_CLOCK]
				     ? "each process's own hardware counts"
				     : "each process's own counts",
			     why.message, err);
}

static int counters_open(struct recorder *r, void **ret, struct kerf_err *err)
{
	const struct options *o = r->options;
	bool is_asked = o->counters || o->counter_model_named;
	if ((o->counters && !strcmp(o->counters, "none")) || (!is_asked && !r->launcher.pid))
		return 0;
	if (is_asked && r->procfs.is_foreign && !o->counter_model_is_core)
		return kerf_fail(
			err, EINVAL,
			"-c: counters cannot follow the processes of another PID namespace's "
			"--proc; --counter-model core counts by CPU");

	struct counters *c = *ret = malloc(sizeof(*c));
	if (!c)
		return kerf_no_memory(err);
	*c = (struct counters){ .recorder = r, .takes_all = is_asked && scope_attaches(&r->scope) };
	TRY(counters_choose(c, err));
	TRY(c->of_processes.count ? choose_way(c, err) : 0);
	TRY(c->of_cpus.count ? cores_open(c, err) : 0);
	TRY(is_asked ? recorder_set_fact(r, "counters", value_string(o->counters ?: "default"), err)
		     : 0);
	return counters_add_types(c, err);
}

static int counters_start(void *source, struct kerf_err *err)
{
	struct counters *c = source;
	if (c->switches)
		switches_start(c->switches);
	return c->cores ? cores_start(c->cores, err) : 0;
}

/* Where that fails, what it starts gets events of its own, a moment late. */
static int find_heirs(struct counters *c, struct member *member, struct holding *holding,
		      struct kerf_err *err)
{
	struct kerf_err why;
	holding->has_heirs = true;
	for (const struct task *task = member->tasks; task && holding->has_heirs;
	     task = task->next) {
		int r = task->stage == TASK_LIVING ? heirs_follow(c->heirs, task->tid, false, &why)
						   : 0;
		holding->has_heirs = r == 0 || r == -ESRCH;
	}
	return holding->has_heirs
		       ? 0
		       : recorder_warn(c->recorder, "late counters",
				       "the counters of some new processes will start late, "
				       "which is shown as a loss",
				       err);
}

static int take_member(struct counters *c, struct member *member, bool is_present,
		       struct kerf_err *err)
{
	const struct engine_ops *engine = c->recorder->engine;
	bool is_heir = TAKE(c->next_is_heir, false) && !is_present;
	if (!c->process_type || (!c->takes_all && !member->of_command))
		return 0;
	bool has_estate = c->way == WAY_SWITCHES || is_heir;
	bool has_events =
		c->of_processes.count && !has_estate && (c->way != WAY_ALL || member->is_command);
	TRY(holding_open(c, member, has_events, is_present, err));

	struct holding *h = member->data[SOURCE_COUNTERS];
	if (has_estate && !(h->estate = estates_add(c->estates, member->pid, member->last_ns)))
		return kerf_no_memory(err);
	h->has_heirs = c->heirs && (is_heir || member->is_command);
	if (c->heirs && is_present && c->takes_all)
		return find_heirs(c, member, h, err);
	bool is_late = has_events && h->thread_count && !member->is_command && !engine->stops &&
		       (!is_present || !c->takes_all);
	return counters_lose(c, member->pid, is_late, member->last_ns, err);
}

/* The member's start is told next. */
static int counters_forked(void *source, const struct task *creator, const struct task *task,
			   struct kerf_err *err UNUSED)
{
	struct counters *c = source;
	const struct holding *parent = creator ? creator->member->data[SOURCE_COUNTERS] : NULL;
	c->next_is_heir = parent && parent->has_heirs && task->member != creator->member;
	return 0;
}

static int collect(struct counters *c, int64_t now_ns, struct settled *settled,
		   struct kerf_err *err)
{
	TRY(c->heirs ? heirs_drain(c->heirs, now_ns, settled, err) : 0);
	TRY(c->switches ? switches_drain(c->switches, now_ns, settled, err) : 0);
	return c->estates ? estates_settle(c->estates, now_ns, settled, err) : 0;
}

/* What is unknown now is so at its exit too, and is a loss then. */
static int counters_sample(void *source, struct member *member, const struct totals *totals,
			   struct kerf_err *err)
{
	struct counters *c = source;
	struct holding *h = member->data[SOURCE_COUNTERS];
	int64_t now_ns = recorder_now(c->recorder);
	if (!h)
		return 0;
	TRY(totals ? holding_read_accounts(c, member, totals, now_ns, err) : 0);
	TRY(h->estate ? estates_write(c->estates, h->estate, now_ns, err) : 0);
	TRY(holding_read_events(c, member, now_ns, err));
	return 0;
}

static int let_go(struct counters *c, struct member *member, bool has_ended, struct kerf_err *err)
{
	struct holding *h = member->data[SOURCE_COUNTERS];
	struct totals totals = { member->of_ended_threads, member->faults };
	int64_t time_ns = has_ended ? member->last_ns : recorder_now(c->recorder);
	int of_accounts = has_ended ? holding_read_accounts(c, member, &totals, time_ns, err) : 0;
	TRY(of_accounts);
	int of_events = holding_read_events(c, member, time_ns, err);
	holding_close(c, h);
	TRY(of_events);

	struct estate *estate = TAKE_PTR(h->estate);
	if (estate && has_ended) {
		estates_end(c->estates, estate, member);
	} else if (estate) {
		TRY(estates_write(c->estates, estate, time_ns, err));
		estates_remove(c->estates, estate);
	}
	return counters_lose(c, member->pid, of_accounts + of_events, time_ns, err);
}

static int counters_changed(void *source, struct member *member, enum member_change change,
			    struct kerf_err *err)
{
	struct counters *c = source;
	struct holding *h = member->data[SOURCE_COUNTERS];
	if (change == MEMBER_STARTED || change == MEMBER_PRESENT)
		return take_member(c, member, change == MEMBER_PRESENT, err);
	if (h && h->estate && change == MEMBER_EXECUTED)
		h->estate->exec_ns = member->last_ns;
	return h && (change == MEMBER_ENDED || change == MEMBER_LEFT)
		       ? let_go(c, member, change == MEMBER_ENDED, err)
		       : 0;
}

static int counters_drain(void *source, int64_t now_ns, struct settled *settled,
			  struct kerf_err *err)
{
	struct counters *c = source;
	TRY(collect(c, now_ns, settled, err));
	return c->cores ? cores_drain(c->cores, now_ns, settled, err) : 0;
}

/* The sampler's last sweep reads those that live on, where there is one. */
static int read_survivors(struct counters *c, struct kerf_err *err)
{
	struct recorder *r = c->recorder;
	if (r->sources[SOURCE_SAMPLER] || !counters_have_accounts(c))
		return 0;
	for (struct member *member = r->workload.members; member; member = member->hh.next)
		if (member->data[SOURCE_COUNTERS])
			TRY(holding_measure_accounts(c, member, err));
	return 0;
}

static int counters_finish(void *source, struct kerf_err *err)
{
	struct counters *c = source;
	struct settled settled = { 0 };
	int r;
	TRY(c->cores ? cores_read(c->cores, err) : 0);
	TRY(read_survivors(c, err));
	while ((r = collect(c, recorder_now(c->recorder), &settled, err)) > 0)
		usleep(1000);
	return r == 0 && c->switches ? switches_finish(c->switches, err) : r;
}

static void counters_close(void *source)
{
	struct counters *c = source;
	close_ways(c);
	cores_close(c->cores);
	arena_free(&c->arena);
	free(c);
}

const struct source_ops counters_source = {
	.open = counters_open,
	.start = counters_start,
	.changed = counters_changed,
	.forked = counters_forked,
	.sample = counters_sample,
	.drain = counters_drain,
	.finish = counters_finish,
	.close = counters_close,
};
