#include "record/life.h"

#include <sys/wait.h>

#include "record/outputs/outlet.h"

#define SOURCE "process"
#define ID(name_)                                                 \
	{                                                         \
		.name = (name_), .kind = KERF_SIGNED, .width = 32 \
	}
#define TEXT(name) FIELD(name, KERF_STRING, KERF_PLAIN, NULL)
#define FLAG(name) FIELD(name, KERF_BOOL, KERF_PLAIN, NULL)

#define IMAGE_FIELDS                                                                 \
	TEXT("comm"), TEXT("filename"), FIELD("argv", KERF_ARRAY, KERF_PLAIN, NULL), \
		PLAIN("uid", NULL), TEXT("cgroup"), PLAIN("ns_pid", NULL), FLAG("argv_cut")
#define IMAGE_VALUES(image)                                                             \
	(image)->comm, (image)->filename, (image)->argv, (image)->uid, (image)->cgroup, \
		(image)->ns_pid,                                                        \
		(image)->argv.kind == KERF_ABSENT ? VALUE_ABSENT : value_bool((image)->argv_cut)

#define TIME_FIELDS PLAIN("cpu_ns", "ns"), PLAIN("user_ns", "ns"), PLAIN("system_ns", "ns")
#define TIME_VALUES(times)                                                 \
	value_if_known((times)->cpu_ns), value_if_known((times)->user_ns), \
		value_if_known((times)->system_ns)

#define USAGE_FIELDS \
	PLAIN("runq_ns", "ns"), PLAIN("read_bytes", "bytes"), PLAIN("write_bytes", "bytes")
#define USAGE_VALUES(usage)                                                    \
	value_if_known((usage)->runq_ns), value_if_known((usage)->read_bytes), \
		value_if_known((usage)->write_bytes)

static const struct kerf_field fork_fields[] = { ID("child_pid"), ID("child_tid") };
static const struct kerf_field exec_fields[] = { IMAGE_FIELDS };
static const struct kerf_field exit_fields[] = {
	PLAIN("exit_code", NULL),	 PLAIN("signal", NULL), TIME_FIELDS, USAGE_FIELDS,
	PLAIN("max_rss_bytes", "bytes"), FLAG("split_coarse"),
};
static const struct kerf_field present_fields[] = {
	PLAIN("parent_pid", NULL),
	FIELD("started_ns", KERF_SIGNED, KERF_MOMENT, "ns"),
	IMAGE_FIELDS,
	TIME_FIELDS,
	USAGE_FIELDS,
};
static const struct kerf_field vanished_fields[] = { TEXT("reason") };
static const struct kerf_field thread_fields[] = { TEXT("comm"), PLAIN("cpu_ns", "ns"),
						   USAGE_FIELDS };

int life_open(struct recorder *r, struct kerf_err *err)
{
	static const struct {
		const char *name;
		const struct kerf_field *fields;
		size_t count;
	} types[LIFE_TYPES] = {
		[LIFE_FORK] = { "proc:fork", fork_fields, COUNT_OF(fork_fields) },
		[LIFE_EXEC] = { "proc:exec", exec_fields, COUNT_OF(exec_fields) },
		[LIFE_EXIT] = { "proc:exit", exit_fields, COUNT_OF(exit_fields) },
		[LIFE_PRESENT] = { "proc:present", present_fields, COUNT_OF(present_fields) },
		[LIFE_VANISHED] = { "proc:vanished", vanished_fields, COUNT_OF(vanished_fields) },
		[LIFE_THREAD_ENDED] = { "thread:ended", thread_fields, COUNT_OF(thread_fields) },
		[LIFE_THREAD_PRESENT] = { "thread:present", thread_fields,
					  COUNT_OF(thread_fields) },
	};
	r->workload.lost_ns = -1;
	for (size_t i = 0; i < LIFE_TYPES; i++)
		TRY(recorder_add_type(r, SOURCE, types[i].name, types[i].fields, types[i].count, 0,
				      &r->workload.types[i], err));
	return r->procfs.has_our_pids || r->procfs.is_foreign
		       ? 0
		       : recorder_lack(r, "what is read from /proc",
				       "no /proc of this PID namespace", err);
}

/* A process's events keep the order that they were told in, whatever their stamps say. */
static int write_event(struct recorder *r, enum life_type type, struct when when,
		       const struct task *task, const struct kerf_value *values,
		       struct kerf_err *err)
{
	struct kerf_origin origin = { KERF_UNKNOWN, KERF_UNKNOWN, when.cpu };
	if (task) {
		origin.pid = task->member->pid;
		origin.tid = task->tid;
		when.time_ns = task->member->last_ns = MAX(when.time_ns, task->member->last_ns);
	}
	return kerf_writer_add(r->writer, r->workload.types[type], when.time_ns, &origin, values,
			       err);
}

int life_forked(struct recorder *r, struct when when, const struct task *creator, pid_t pid,
		pid_t tid, struct kerf_err *err)
{
	struct workload *w = &r->workload;
	struct kerf_value values[] = { value_signed(pid), value_signed(tid) };
	if (pid != tid) {
		struct member *member = workload_member(w, pid);
		TRY(write_event(r, LIFE_FORK, when, creator ?: member->tasks, values, err));
		const struct task *task = workload_add_task(w, member, tid);
		return task ? sources_forked(r, creator ?: member->tasks, task, err)
			    : kerf_no_memory(err);
	}

	TRY(write_event(r, LIFE_FORK, when, creator, values, err));
	struct member *member =
		workload_add_member(r, creator ? creator->member : NULL, pid, when.time_ns);
	TRY(member ? sources_forked(r, creator, member->tasks, err) : kerf_no_memory(err));
	return sources_changed(r, member, MEMBER_STARTED, err);
}

static int write_thread(struct recorder *r, enum life_type type, struct when when,
			const struct task *task, struct kerf_err *err)
{
	const struct thread_usage *usage =
		type == LIFE_THREAD_ENDED ? &task->usage : &task->sampled;
	struct kerf_value values[] = { value_string(*task->comm ? task->comm : NULL),
				       value_if_known(usage->cpu_ns), USAGE_VALUES(usage) };
	return write_event(r, type, when, task, values, err);
}

int life_thread_ended(struct recorder *r, struct when when, struct task *task, struct kerf_err *err)
{
	struct member *member = task->member;
	if (task == member->tasks) {
		member->unended -= task->stage != TASK_ENDED;
		task->stage = TASK_ENDED;
		return 0;
	}
	TRY(write_thread(r, LIFE_THREAD_ENDED, when, task, err));
	workload_retire(task);
	workload_remove_task(&r->workload, task);
	return 0;
}

static bool has_grown_to(const struct thread_usage *before, const struct thread_usage *now)
{
	return before->cpu_ns <= now->cpu_ns && before->read_bytes <= now->read_bytes &&
	       before->write_bytes <= now->write_bytes &&
	       before->voluntary_switches <= now->voluntary_switches;
}

/* Without an engine, no thread is seen to exit. The caller's figures now go by the process's id. */
static void guess_caller(struct recorder *r, struct member *member)
{
	struct thread_usage now = usage_of_thread(&r->procfs, member->pid, member->pid);
	const struct task *caller = NULL;
	for (const struct task *task = member->tasks; task; task = task->next)
		if (has_grown_to(&task->sampled, &now) &&
		    (!caller || task->sampled.cpu_ns > caller->sampled.cpu_ns))
			caller = task;
	for (struct task *task = member->tasks; task && caller; task = task->next)
		if (task != caller && task->stage == TASK_LIVING)
			task->stage = TASK_EXITING;
}

/* After an exec by a later thread, the first one's entry stands for it. */
static int retire_threads(struct recorder *r, struct when when, struct member *member,
			  struct kerf_err *err)
{
	struct task *first = member->tasks;
	if (r->engine->is_blind && first->next)
		guess_caller(r, member);
	if (first->stage != TASK_LIVING)
		workload_retire(first);

	/* Only the caller has not exited, unless the others' exits were lost. */
	bool caller_is_later = first->stage != TASK_LIVING;
	for (struct task *task; (task = first->next);) {
		if (task->stage != TASK_LIVING || !caller_is_later) {
			TRY(life_thread_ended(r, when, task, err));
			continue;
		}
		caller_is_later = false;
		first->sampled = task->sampled;
		first->times = task->times;
		TRY(write_thread(r, LIFE_THREAD_ENDED, when, task, err));
		workload_remove_task(&r->workload, task);
	}
	first->stage = TASK_LIVING;
	first->usage = USAGE_UNKNOWN;
	member->unended = 1;
	return 0;
}

int life_executed(struct recorder *r, struct when when, struct member *member,
		  const struct image *image, struct kerf_err *err)
{
	struct kerf_value values[] = { IMAGE_VALUES(image) };
	TRY(retire_threads(r, when, member, err));
	member->has_executed = true;
	member->max_rss_bytes = member->status = -1;
	TRY(image_name_user(r, image, err));
	TRY(write_event(r, LIFE_EXEC, when, member->tasks, values, err));
	return sources_changed(r, member, MEMBER_EXECUTED, err);
}

/* Any program may end a child with a signal, but none does so with one of these for no reason. */
static void note_death(struct recorder *r, const struct member *member, int number)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGILL,	SIGFPE,
				      SIGABRT, SIGSYS, SIGTRAP, SIGKILL };
	bool matters = !r->is_told_to_end && member->is_command;
	for (size_t i = 0; i < COUNT_OF(faults); i++)
		matters |= number == faults[i];
	if (matters)
		flight_ask(r, "process %d died of signal %d (%s)", member->pid, number,
			   strsignal(number));
}

int life_exited(struct recorder *r, struct when when, struct member *member,
		const struct cpu_times *times, struct kerf_err *err)
{
	while (member->tasks->next)
		TRY(life_thread_ended(r, when, member->tasks->next, err));
	struct thread_usage usage = member->of_ended_threads;
	usage_add(&usage, &member->tasks->usage);
	struct cpu_times own = times ? *times : usage_split(usage.cpu_ns, member->ticks);

	int status = member->status;
	struct kerf_value values[] = {
		value_if_known(status >= 0 && WIFEXITED(status) ? WEXITSTATUS(status) : -1),
		value_if_known(status >= 0 && WIFSIGNALED(status) ? WTERMSIG(status) : -1),
		TIME_VALUES(&own),
		USAGE_VALUES(&usage),
		value_if_known(member->max_rss_bytes),
		own.user_ns < 0 ? VALUE_ABSENT : value_bool(own.coarse),
	};
	member->last_ns = MAX(member->last_ns, when.time_ns);
	if (status >= 0 && WIFSIGNALED(status))
		note_death(r, member, WTERMSIG(status));
	member->of_ended_threads = usage;
	member->of_ended_threads.cpu_ns = own.cpu_ns;
	TRY(sources_changed(r, member, MEMBER_ENDED, err));
	TRY(write_event(r, LIFE_EXIT, when, member->tasks, values, err));
	workload_remove_member(&r->workload, member);
	return 0;
}

int life_vanished(struct recorder *r, struct when when, struct member *member, const char *reason,
		  struct kerf_err *err)
{
	struct kerf_value value = value_string(reason);
	TRY(sources_changed(r, member, MEMBER_LEFT, err));
	TRY(write_event(r, LIFE_VANISHED, when, member->tasks, &value, err));
	workload_remove_member(&r->workload, member);
	return 0;
}

int life_present(struct recorder *r, struct member *member, const struct past *past,
		 struct kerf_err *err)
{
	struct when when = { member->last_ns, KERF_UNKNOWN };
	struct kerf_value values[] = { value_if_known(past->parent_pid), past->started_ns,
				       IMAGE_VALUES(&past->image), TIME_VALUES(&past->times),
				       USAGE_VALUES(&past->usage) };
	TRY(image_name_user(r, &past->image, err));
	TRY(write_event(r, LIFE_PRESENT, when, member->tasks, values, err));
	for (const struct task *task = member->tasks->next; task; task = task->next)
		TRY(write_thread(r, LIFE_THREAD_PRESENT, when, task, err));
	return sources_changed(r, member, MEMBER_PRESENT, err);
}

int life_lose(struct recorder *r, int64_t count, int64_t from_ns, struct kerf_err *err)
{
	int64_t now_ns = r->workload.lost_ns = recorder_now(r);
	return writer_add_loss(r->writer, SOURCE, count, MIN(MAX(from_ns, r->floor_ns), now_ns),
			       now_ns, NULL, err);
}
