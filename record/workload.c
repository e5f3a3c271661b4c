#include "record/workload.h"

#include <utlist.h>

#include "format/cleanup.h"
#include "record/image.h"
#include "record/recorder.h"

#define SOURCE "process"
#define ID(name_)                                                 \
	{                                                         \
		.name = (name_), .kind = KERF_SIGNED, .width = 32 \
	}

static const struct kerf_field fork_fields[] = { ID("child_pid"), ID("child_tid") };

static const struct kerf_field exec_fields[] = {
	FIELD("comm", KERF_STRING, KERF_PLAIN, NULL),
	FIELD("filename", KERF_STRING, KERF_PLAIN, NULL),
	FIELD("argv", KERF_ARRAY, KERF_PLAIN, NULL),
	PLAIN("uid", NULL),
	FIELD("cgroup", KERF_STRING, KERF_PLAIN, NULL),
	PLAIN("ns_pid", NULL),
	FIELD("argv_cut", KERF_BOOL, KERF_PLAIN, NULL),
};

static const struct kerf_field exit_fields[] = {
	PLAIN("exit_code", NULL),	 PLAIN("signal", NULL),
	PLAIN("cpu_ns", "ns"),		 PLAIN("user_ns", "ns"),
	PLAIN("system_ns", "ns"),	 PLAIN("runq_ns", "ns"),
	PLAIN("max_rss_bytes", "bytes"), PLAIN("read_bytes", "bytes"),
	PLAIN("write_bytes", "bytes"),	 FIELD("split_coarse", KERF_BOOL, KERF_PLAIN, NULL),
};

static const struct kerf_field thread_exit_fields[] = {
	PLAIN("cpu_ns", "ns"),
	PLAIN("runq_ns", "ns"),
	PLAIN("read_bytes", "bytes"),
	PLAIN("write_bytes", "bytes"),
};

int workload_open(struct recorder *r, struct kerf_err *err)
{
	struct workload *w = &r->workload;
	TRY(recorder_add_type(r, SOURCE, "proc:fork", fork_fields, COUNT_OF(fork_fields), 0,
			      &w->fork, err));
	TRY(recorder_add_type(r, SOURCE, "proc:exec", exec_fields, COUNT_OF(exec_fields), 0,
			      &w->exec, err));
	TRY(recorder_add_type(r, SOURCE, "proc:exit", exit_fields, COUNT_OF(exit_fields), 0,
			      &w->exit, err));
	TRY(recorder_add_type(r, SOURCE, "thread:ended", thread_exit_fields,
			      COUNT_OF(thread_exit_fields), 0, &w->thread_exit, err));
	return r->procfs.has_our_pids ? 0
				      : recorder_lack(r, "argv, memory and I/O",
						      "no /proc of this PID namespace", err);
}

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

static void remove_task(struct workload *workload, struct task *task)
{
	DL_DELETE(task->member->tasks, task);
	HASH_DEL(workload->tasks, task);
	free(task);
}

static void remove_member(struct workload *workload, struct member *member)
{
	while (member->tasks)
		remove_task(workload, member->tasks);
	for (size_t i = 0; i < SOURCE_COUNT; i++)
		free(member->data[i]);
	HASH_DEL(workload->members, member);
	free(member);
}

void workload_close(struct workload *workload)
{
	while (workload->members)
		remove_member(workload, workload->members);
}

static struct member *add_member(struct workload *workload, pid_t pid)
{
	AUTO_FREE struct member *member = calloc(1, sizeof(*member));
	if (!member)
		return NULL;
	member->pid = pid;
	member->max_rss_bytes = -1;
	HASH_ADD_INT(workload->members, pid, member);
	workload->process_count++;
	return member->hh.tbl ? TAKE_PTR(member) : NULL;
}

static bool add_task(struct workload *workload, struct member *member, pid_t tid)
{
	struct task *task = calloc(1, sizeof(*task));
	if (!task)
		return false;
	task->tid = tid;
	task->member = member;
	HASH_ADD_INT(workload->tasks, tid, task);
	if (!task->hh.tbl) {
		free(task);
		return false;
	}
	DL_APPEND(member->tasks, task);
	return true;
}

static int write_event(struct recorder *r, const struct kerf_type *type, const struct task *task,
		       const struct kerf_value *values, struct kerf_err *err)
{
	struct kerf_origin origin = { task ? task->member->pid : KERF_UNKNOWN,
				      task ? task->tid : KERF_UNKNOWN, KERF_UNKNOWN };
	return kerf_writer_add(r->writer, type, recorder_now(r), &origin, values, err);
}

int workload_forked(struct recorder *r, const struct task *creator, pid_t pid, pid_t tid,
		    struct kerf_err *err)
{
	struct workload *w = &r->workload;
	struct member *member = pid == tid ? add_member(w, pid) : workload_member(w, pid);
	if (!member || !add_task(w, member, tid))
		return kerf_no_memory(err);

	struct kerf_value values[] = { value_signed(pid), value_signed(tid) };
	if (pid != tid && !creator)
		creator = member->tasks;
	TRY(write_event(r, w->fork, creator, values, err));
	return pid == tid ? sources_changed(r, member, MEMBER_STARTED, err) : 0;
}

static void measure(struct recorder *r, struct task *task)
{
	if (!task->measured)
		task->usage = usage_of_thread(&r->procfs, task->member->pid, task->tid);
	task->measured = true;
}

static int retire_thread(struct recorder *r, struct task *task, struct kerf_err *err)
{
	const struct thread_usage *usage = &task->usage;
	struct kerf_value values[] = { value_if_known(usage->cpu_ns),
				       value_if_known(usage->runq_ns),
				       value_if_known(usage->read_bytes),
				       value_if_known(usage->write_bytes) };
	TRY(write_event(r, r->workload.thread_exit, task, values, err));
	usage_add(&task->member->of_ended_threads, usage);
	remove_task(&r->workload, task);
	return 0;
}

/* After an exec by a later thread, the first one's entry stands for it under the process's id. */
static int take_over(struct recorder *r, struct task *task, struct task *first,
		     struct kerf_err *err)
{
	static const struct thread_usage unknown = { -1, -1, -1, -1 };
	const struct kerf_value absent[COUNT_OF(thread_exit_fields)] = { 0 };
	usage_add(&first->member->of_ended_threads, first->measured ? &first->usage : &unknown);
	first->measured = false;
	TRY(write_event(r, r->workload.thread_exit, task, absent, err));
	remove_task(&r->workload, task);
	return 0;
}

int workload_executed(struct recorder *r, struct task *task, char *const *argv,
		      struct kerf_err *err)
{
	struct member *member = task->member;
	struct task *first = member->tasks;
	if (task != first)
		TRY(take_over(r, task, first, err));
	member->max_rss_bytes = -1;

	AUTO(arena_free) struct arena arena = { 0 };
	struct image image;
	TRY(image_read(&r->procfs, member->pid, argv, &arena, &image, err));
	struct kerf_value values[] = { image.comm,
				       image.filename,
				       image.argv,
				       image.uid,
				       image.cgroup,
				       image.ns_pid,
				       value_bool(image.argv_cut) };
	TRY(image_name_user(r, &image, err));
	TRY(write_event(r, r->workload.exec, first, values, err));
	return sources_changed(r, member, MEMBER_EXECUTED, err);
}

int workload_exiting(struct recorder *r, struct task *task, struct kerf_err *err)
{
	/* Not ru_maxrss, which keeps the peak of the parent that the process was forked from. */
	struct member *member = task->member;
	const char *status =
		procfs_read_task(&r->procfs, member->pid, task->tid, "status", PROCFS_SMALL);
	int64_t peak_bytes = known_times(procfs_value(status, "VmHWM:"), 1024);
	int64_t ns_tid = procfs_last_value(status, "NSpid:");
	member->max_rss_bytes = MAX(member->max_rss_bytes, peak_bytes);
	task->ns_tid = ns_tid > 0 && ns_tid != task->tid ? (pid_t)ns_tid : 0;
	measure(r, task);
	return task->tid == member->pid || task->ns_tid
		       ? sources_changed(r, member, MEMBER_EXITING, err)
		       : 0;
}

struct thread_usage workload_usage(struct procfs *procfs, const struct member *member)
{
	struct thread_usage sum = member->of_ended_threads;
	for (const struct task *task = member->tasks; task; task = task->next) {
		struct thread_usage part =
			task->measured ? task->usage
				       : usage_of_thread(procfs, member->pid, task->tid);
		usage_add(&sum, &part);
	}
	return sum;
}

static int write_exit(struct recorder *r, struct task *task, const siginfo_t *info,
		      struct kerf_err *err)
{
	const struct member *member = task->member;
	struct cpu_times times = usage_cpu_times(member->pid);
	struct thread_usage usage = workload_usage(&r->procfs, member);
	bool exited = info->si_code == CLD_EXITED, whole = r->engine->sees_all;
	struct kerf_value values[] = {
		value_if_known(exited ? info->si_status : -1),
		value_if_known(exited ? -1 : info->si_status),
		value_if_known(times.cpu_ns),
		value_if_known(times.user_ns),
		value_if_known(times.system_ns),
		value_if_known(whole ? usage.runq_ns : -1),
		value_if_known(member->max_rss_bytes),
		value_if_known(whole ? usage.read_bytes : -1),
		value_if_known(whole ? usage.write_bytes : -1),
		times.user_ns < 0 ? VALUE_ABSENT : value_bool(times.coarse),
	};
	return write_event(r, r->workload.exit, task, values, err);
}

int workload_ended(struct recorder *r, struct task *task, const siginfo_t *info,
		   struct kerf_err *err)
{
	struct workload *w = &r->workload;
	struct member *member = task->member;
	measure(r, task);
	if (task->tid != member->pid)
		return retire_thread(r, task, err);

	if (member->pid == r->launcher.pid) {
		w->ended = true;
		w->ending = *info;
	}
	TRY(sources_changed(r, member, MEMBER_ENDED, err));
	TRY(write_exit(r, task, info, err));
	remove_member(w, member);
	return 0;
}
