#include "record/census.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "format/cleanup.h"
#include "record/command.h"
#include "record/figures.h"
#include "record/inspect.h"

#define BETWEEN_LOOKS "it ended between two looks at /proc"
/* An exit that has begun is told in full within this time. */
#define EXIT_PATIENCE_NS (100 * NS_PER_MS)
/* After a loss, the whole system is looked through for this long. */
#define RECOUNT_NS (2 * NS_PER_S)

static bool read_stat(struct recorder *r, pid_t pid, struct process_stat *ret)
{
	return procfs_read_stat(&r->procfs, pid, 0, ret) &&
	       !(ret->state == 'X' || (ret->state == 'Z' && ret->threads <= 1));
}

/* -ESRCH for a thread whose exit the engine will not report, as it may be past that point. */
static int attach(struct recorder *r, pid_t pid, pid_t tid, struct kerf_err *err)
{
	struct process_stat stat;
	int result = r->engine->attach && !r->scope.whole_system
			     ? r->engine->attach(r->engine_state, pid, tid, err)
			     : 0;
	if (result || r->engine->stops || r->engine->is_blind)
		return result;
	return procfs_read_stat(&r->procfs, pid, tid, &stat) && !stat.is_exiting ? 0 : -ESRCH;
}

/* What may not be followed is a loss, and any other failure stands. */
static int forgo(struct recorder *r, int result, struct kerf_err *err)
{
	if (result != -EPERM && result != -EACCES)
		return result;
	TRY(recorder_warn(r, "not followed", err->message, err));
	return life_lose(r, KERF_UNKNOWN, recorder_now(r), err);
}

/* 1 if it found any. A thread that is not yet followed may start another meanwhile. */
static int add_threads(struct recorder *r, struct member *member, struct kerf_err *err)
{
	AUTO(pids_free) struct pids tids = { 0 };
	bool any = false;
	member->listed_ns = recorder_now(r);
	if (!pids_add_listed(&tids, &r->procfs, member->pid))
		return kerf_no_memory(err);
	for (size_t i = 0; i < tids.count; i++) {
		if (workload_task(&r->workload, tids.list[i]))
			continue;
		int result = attach(r, member->pid, tids.list[i], err);
		if (result < 0 && result != -ESRCH)
			TRY(forgo(r, result, err));
		if (!result && !workload_add_task(&r->workload, member, tids.list[i]))
			return kerf_no_memory(err);
		any |= !result;
	}
	return any;
}

static struct kerf_value start_time(const struct recorder *r, const struct process_stat *stat)
{
	struct timespec boot;
	clock_gettime(CLOCK_BOOTTIME, &boot);
	int64_t start_ns = usage_of_ticks(stat->start_ticks);
	int64_t age_ns = boot.tv_sec * NS_PER_S + boot.tv_nsec - start_ns;
	return start_ns < 0 || age_ns < 0 ? VALUE_ABSENT : value_signed(recorder_now(r) - age_ns);
}

/* The threads that ended before are in the CPU clock, and in no other figure of its exit. */
static void measure_past(struct recorder *r, struct member *member, const struct process_stat *stat,
			 struct past *past)
{
	past->times = figures_cpu_times(r, member->pid, stat);
	if (member->tasks->stage != TASK_LIVING)
		member->tasks->usage = usage_of_thread(&r->procfs, member->pid, member->pid);
	past->usage = figures_usage(r, member);
	for (struct task *task = member->tasks->next; task; task = task->next)
		inspect_status(r, task);

	bool is_known = past->times.cpu_ns >= 0 && past->usage.cpu_ns >= 0;
	int64_t earlier_ns = is_known ? MAX(past->times.cpu_ns - past->usage.cpu_ns, 0) : -1;
	member->of_ended_threads.cpu_ns = earlier_ns;
	if (earlier_ns > past->times.cpu_ns / 100) /* their ticks are missing from the split */
		member->ticks = (struct ticks){ -1, -1 };

	/* One that has started since the last look has used all of it within the recording. */
	if (r->engine->is_blind && r->workload.looked_ns && past->started_ns.kind != KERF_ABSENT &&
	    past->started_ns.i >= r->workload.looked_ns - usage_of_ticks(1)) {
		past->times = (struct cpu_times){ 0 };
		past->usage =
			(struct thread_usage){ .runq_ns = MIN(past->usage.runq_ns, 0),
					       .read_bytes = MIN(past->usage.read_bytes, 0),
					       .write_bytes = MIN(past->usage.write_bytes, 0) };
	}
}

/* read_ns is just before stat was read. */
static int adopt(struct recorder *r, pid_t pid, const struct process_stat *stat, int64_t read_ns,
		 int64_t time_ns, struct kerf_err *err)
{
	struct workload *w = &r->workload;
	if (pid == r->launcher.pid && command_runs(r)) /* it starts when it is released */
		return 0;
	int result = attach(r, pid, pid, err);
	bool has_first = result != -ESRCH; /* else the other threads may go on without it */
	if (has_first && result)
		return MIN(result, 0);

	struct past past = { .parent_pid = (pid_t)stat->parent, .started_ns = start_time(r, stat) };
	struct member *member =
		workload_add_member(r, workload_member(w, past.parent_pid), pid, time_ns);
	if (!member)
		return kerf_no_memory(err);
	member->has_executed = true;
	member->start_ticks = stat->start_ticks;
	member->found = *stat;
	member->listed_ns = read_ns; /* a count of one thread is as good as a list */
	if (!has_first)
		TRY(life_thread_ended(r, when_now(r), member->tasks, err));
	bool is_tree = !r->scope.whole_system && !r->engine->is_blind;
	for (bool more = is_tree || stat->threads > 1; more; more = result > 0 && is_tree)
		TRY(result = add_threads(r, member, err));

	if (!member->unended) {
		workload_remove_member(w, member);
		w->process_count--;
		return 0;
	}

	AUTO(arena_free) struct arena arena = { 0 };
	measure_past(r, member, stat, &past);
	TRY(image_read(r, pid, &arena, &past.image, err));
	return life_present(r, member, &past, err);
}

int census_consider(struct recorder *r, pid_t pid, int64_t time_ns, struct kerf_err *err)
{
	struct process_stat stat;
	int64_t read_ns = recorder_now(r);
	if (pid <= 0 || workload_task(&r->workload, pid) ||
	    !scope_admits_pid(&r->scope, &r->procfs, pid) || !read_stat(r, pid, &stat))
		return 0;
	TRY(census_consider(r, (pid_t)stat.parent, time_ns, err));
	return adopt(r, pid, &stat, read_ns, time_ns, err);
}

/* At the start, time_ns is 0: all that the engine has seen since then is yet to be reported. */
static int search_system(struct recorder *r, int64_t time_ns, struct kerf_err *err)
{
	AUTO(pids_free) struct pids pids = { 0 };
	if (!(r->scope.cgroup.path && !r->procfs.is_foreign
		      ? cgroup_list(&r->scope.cgroup, &pids)
		      : pids_add_listed(&pids, &r->procfs, 0)))
		return kerf_no_memory(err);

	/* After the listing, so that none whose fork the engine has seen is taken as present. */
	if (time_ns)
		TRY(engine_catch_up(r, err));
	for (size_t i = 0; i < pids.count; i++)
		TRY(census_consider(r, pids.list[i], time_ns, err));
	return 0;
}

static bool add_children(struct recorder *r, pid_t pid, struct pids *queue)
{
	AUTO(pids_free) struct pids tids = { 0 };
	bool fits = pids_add_listed(&tids, &r->procfs, pid);
	for (size_t i = 0; fits && i < tids.count; i++)
		fits = pids_add_words(queue, procfs_read_task(&r->procfs, pid, tids.list[i],
							      "children", SIZE_MAX));
	return fits;
}

/* A descendant that cannot be followed is a loss. One that -p names is an error. */
static int adopt_in_tree(struct recorder *r, pid_t pid, bool is_named, struct kerf_err *err)
{
	struct process_stat stat;
	TRY(engine_catch_up(r, err));
	int64_t read_ns = recorder_now(r);
	if ((pid == getpid() && !r->procfs.is_foreign) || workload_task(&r->workload, pid) ||
	    !read_stat(r, pid, &stat))
		return 0;
	int result = adopt(r, pid, &stat, read_ns, r->engine->is_blind ? recorder_now(r) : 0, err);
	return is_named ? result : forgo(r, result, err);
}

/* Takes in these processes and their descendants. It uses the list up. */
static int search_trees(struct recorder *r, struct pids *queue, struct kerf_err *err)
{
	size_t roots = queue->count;
	for (size_t i = 0; i < queue->count; i++) {
		pid_t pid = queue->list[i];
		bool was_known = workload_member(&r->workload, pid);
		TRY(adopt_in_tree(r, pid, i < roots, err));
		if ((i < roots || !was_known) && workload_member(&r->workload, pid) &&
		    !add_children(r, pid, queue))
			return kerf_no_memory(err);
	}
	return 0;
}

static bool is_named(const struct scope *scope, pid_t pid)
{
	for (size_t i = 0; i < scope->pids.count; i++)
		if (scope->pids.list[i] == pid)
			return true;
	return false;
}

/* Such a one is found below that ancestor, and so gets its place in the tree. */
static bool has_named_ancestor(struct recorder *r, pid_t pid)
{
	struct process_stat stat = { .parent = pid };
	while (read_stat(r, (pid_t)stat.parent, &stat))
		if (is_named(&r->scope, (pid_t)stat.parent))
			return true;
	return false;
}

static int search_named(struct recorder *r, struct kerf_err *err)
{
	const struct pids *named = &r->scope.pids;
	if (!procfs_read_task(&r->procfs, named->list[0], named->list[0], "children", SIZE_MAX))
		TRY(recorder_lack(r, "the children that -p's processes already have",
				  "the kernel lacks CONFIG_PROC_CHILDREN", err));
	for (int inner = 0; inner < 2; inner++) {
		AUTO(pids_free) struct pids queue = { 0 };
		for (size_t i = 0; i < named->count; i++)
			if ((inner || !has_named_ancestor(r, named->list[i])) &&
			    !pids_add(&queue, named->list[i]))
				return kerf_no_memory(err);
		TRY(search_trees(r, &queue, err));
	}

	for (size_t i = 0; i < named->count; i++) {
		struct member *member = workload_member(&r->workload, named->list[i]);
		if (member && !r->launcher.pid)
			workload_await(&r->workload, member);
	}
	if (!r->workload.process_count)
		return kerf_fail(err, ESRCH, "-p: process %d has ended", named->list[0]);
	return 0;
}

int census_take(struct recorder *r, struct kerf_err *err)
{
	if (!scope_attaches(&r->scope))
		return 0;
	TRY(r->scope.whole_system ? search_system(r, 0, err) : search_named(r, err));
	r->workload.looked_ns = recorder_now(r);
	message_detail("%u processes are being recorded", HASH_COUNT(r->workload.members));
	return 0;
}

static bool is_gone(struct recorder *r, const struct member *member)
{
	struct process_stat stat;
	if (member->is_command)
		return false;
	if (!r->procfs.is_foreign && kill(member->pid, 0) < 0 && errno == ESRCH)
		return true;
	/* Nobody may ever reap it. */
	return r->engine->is_blind && (member->is_awaited || r->procfs.is_foreign) &&
	       !read_stat(r, member->pid, &stat);
}

static bool has_sweeps(const struct recorder *r)
{
	return r->engine->is_blind && r->sources[SOURCE_SAMPLER];
}

int census_drop_gone(struct recorder *r, struct kerf_err *err)
{
	struct workload *w = &r->workload;
	AUTO(pids_free) struct pids gone = { 0 };
	if (r->engine->stops || has_sweeps(r) ||
	    !(r->engine->is_blind || w->lost_ns >= 0 || r->options->wait_all))
		return 0;
	for (const struct member *member = w->members; member; member = member->hh.next)
		if (is_gone(r, member) && !pids_add(&gone, member->pid))
			return kerf_no_memory(err);

	TRY(engine_catch_up(r, err));
	for (size_t i = 0; i < gone.count; i++) {
		struct member *member = workload_member(w, gone.list[i]);
		struct when when = when_now(r);
		if (!member ||
		    (member->status >= 0 && when.time_ns - member->last_ns < EXIT_PATIENCE_NS))
			continue;
		if (!r->engine->is_blind && w->lost_ns < 0)
			TRY(life_lose(r, 1, member->last_ns, err));
		TRY(life_vanished(r, when, member,
				  r->engine->is_blind ? BETWEEN_LOOKS : "its exit was lost", err));
	}
	return 0;
}

static int search_again(struct recorder *r, struct kerf_err *err)
{
	AUTO(pids_free) struct pids queue = { 0 };
	int64_t now_ns = recorder_now(r);
	for (const struct member *member = r->scope.pids.count ? r->workload.members : NULL; member;
	     member = member->hh.next)
		if (!pids_add(&queue, member->pid))
			return kerf_no_memory(err);
	TRY(r->scope.whole_system ? search_system(r, now_ns, err) : search_trees(r, &queue, err));
	r->workload.looked_ns = now_ns;
	return 0;
}

int census_renew(struct recorder *r, struct kerf_err *err)
{
	struct workload *w = &r->workload;
	bool has_lost = w->lost_ns >= 0 && recorder_now(r) - w->lost_ns < RECOUNT_NS;
	workload_forget_departed(w);
	TRY(census_drop_gone(r, err));
	bool is_due = (r->engine->is_blind && !has_sweeps(r)) || scope_filters(&r->scope) ||
		      (has_lost && r->scope.whole_system);
	return is_due ? search_again(r, err) : 0;
}

int census_look(struct recorder *r, struct kerf_err *err)
{
	/* The last word is the newest pid. That can be given out a moment before /proc shows it. */
	struct workload *w = &r->workload;
	const char *text = r->procfs.has_our_pids ? procfs_read(&r->procfs, "loadavg") : NULL;
	int64_t newest;
	procfs_numbers(text ? strrchr(text, ' ') : NULL, &newest, 1);
	bool is_quiet = newest > 0 && newest == w->newest_pids[0] && newest == w->newest_pids[1];
	w->newest_pids[1] = TAKE(w->newest_pids[0], newest);
	if (is_quiet)
		w->looked_ns = recorder_now(r);
	return is_quiet ? 0 : search_again(r, err);
}

int census_replace(struct recorder *r, struct member *member, struct kerf_err *err)
{
	pid_t pid = member->pid;
	TRY(life_vanished(r, when_now(r), member, BETWEEN_LOOKS, err));
	r->workload.newest_pids[0] = 0;
	return census_consider(r, pid, recorder_now(r), err);
}

int census_threads(struct recorder *r, struct member *member, const struct process_stat *stat,
		   struct kerf_err *err)
{
	char path[48];
	for (struct task *task = member->tasks->next, *next; task; task = next) {
		next = task->next;
		snprintf(path, sizeof(path), "%d/task/%d", member->pid, task->tid);
		if (faccessat(r->procfs.fd, path, F_OK, 0) < 0)
			TRY(life_thread_ended(r, when_now(r), task, err));
	}
	TRY(stat->threads != member->unended ? add_threads(r, member, err) : 0);
	return 0;
}
