#include "record/workload.h"

#include <utlist.h>

#include "format/cleanup.h"
#include "record/recorder.h"

struct task *workload_task(const struct workload *workload, pid_t tid)
{
	struct task *task;
	HASH_FIND_INT(workload->tasks, &tid, task);
	return task;
}

struct member *workload_member(const struct workload *workload, pid_t pid)
{
	struct member *member;
	HASH_FIND_INT(workload->members, &pid, member);
	return member;
}

static uint64_t departed_hash(pid_t pid, pid_t ns_tid)
{
	return hash_word(0, (uint64_t)pid << 32 | (uint32_t)ns_tid);
}

void workload_remove_task(struct workload *workload, struct task *task)
{
	/* Without memory for this, its last KERF() events have no tid. */
	if (task->ns_tid && task->tid != task->member->pid)
		slots_add_number(&workload->departed[0],
				 departed_hash(task->member->pid, task->ns_tid),
				 (uintptr_t)task->tid);
	task->member->unended -= task->stage != TASK_ENDED;
	DL_DELETE(task->member->tasks, task);
	HASH_DEL(workload->tasks, task);
	free(task);
}

void workload_remove_member(struct workload *workload, struct member *member)
{
	while (member->tasks)
		workload_remove_task(workload, member->tasks);
	for (size_t i = 0; i < SOURCE_COUNT; i++)
		free(member->data[i]);
	workload->awaited_count -= member->is_awaited;
	HASH_DEL(workload->members, member);
	free(member);
}

void workload_close(struct workload *workload)
{
	while (workload->members)
		workload_remove_member(workload, workload->members);
	slots_free(&workload->departed[0]);
	slots_free(&workload->departed[1]);
}

void workload_await(struct workload *workload, struct member *member)
{
	workload->awaited_count += !TAKE(member->is_awaited, true);
}

struct task *workload_add_task(struct workload *workload, struct member *member, pid_t tid)
{
	AUTO_FREE struct task *task = malloc(sizeof(*task));
	if (!task)
		return NULL;
	*task = (struct task){ .tid = tid,
			       .member = member,
			       .since_ns = member->last_ns,
			       .usage = USAGE_UNKNOWN,
			       .sampled = USAGE_UNKNOWN };
	HASH_ADD_INT(workload->tasks, tid, task);
	if (!task->hh.tbl)
		return NULL;
	DL_APPEND(member->tasks, task);
	member->unended++;
	member->thread_total++;
	return TAKE_PTR(task);
}

struct member *workload_add_member(struct recorder *r, const struct member *parent, pid_t pid,
				   int64_t time_ns)
{
	struct workload *w = &r->workload;
	struct member *member = malloc(sizeof(*member));
	if (!member)
		return NULL;
	bool is_command = pid == r->launcher.pid && !w->ended;
	bool is_of_tree = !parent && !r->scope.whole_system;
	*member = (struct member){
		.pid = pid,
		.last_ns = MAX(time_ns, parent ? parent->last_ns : 0),
		.is_command = is_command,
		.of_command =
			is_command || (parent ? parent->of_command : !scope_attaches(&r->scope)),
		.switches = { -1, -1 },
		.max_rss_bytes = -1,
		.inherited_pages = INT64_MAX,
		.status = -1,
	};
	if (r->engine->is_blind) /* threads come and go unseen */
		member->of_ended_threads = USAGE_UNKNOWN;
	HASH_ADD_INT(w->members, pid, member);
	if (!member->hh.tbl) {
		free(member);
		return NULL;
	}

	w->process_count++;
	if (is_command || (r->options->wait_all && (parent ? parent->is_awaited : is_of_tree)))
		workload_await(w, member);
	return workload_add_task(w, member, pid) ? member : NULL;
}

pid_t workload_tid_of(struct recorder *r, pid_t pid, pid_t ns_tid)
{
	const struct member *member = workload_member(&r->workload, pid);
	for (struct task *task = member ? member->tasks : NULL; task; task = task->next) {
		if (!task->ns_tid)
			task->ns_tid = (pid_t)procfs_last_value(
				procfs_read_task(&r->procfs, pid, task->tid, "status",
						 PROCFS_SMALL),
				"NSpid:");
		if (task->ns_tid == ns_tid)
			return task->tid;
	}
	const struct slots *departed = r->workload.departed;
	uint64_t hash = departed_hash(pid, ns_tid);
	const struct slot *slot = slots_find(&departed[0], hash) ?: slots_find(&departed[1], hash);
	return slot ? (pid_t)slot->number : 0;
}

void workload_forget_departed(struct workload *workload)
{
	slots_free(&workload->departed[1]);
	workload->departed[1] = TAKE(workload->departed[0], (struct slots){ 0 });
}

void workload_retire(struct task *task)
{
	struct thread_usage known = { 0 };
	usage_update(&known, &task->sampled);
	usage_update(&known, &task->usage);
	usage_add(&task->member->sampled_of_ended, &known);
	usage_add(&task->member->of_ended_threads, &task->usage);
}
