/*
 * The ptrace engine. It stops each thread at its fork, exec and exit, and at nothing else but
 * signals, which it passes on. When the tracing thread ends, the kernel lets the workload go.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/cleanup.h"
#include "libtrace/emit/protocol.h"
#include "record/inspect.h"
#include "record/sources/engines/badge.h"
#include "record/sources/engines/hindrances.h"

#define OPTIONS                                                                                \
	(PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | \
	 PTRACE_O_TRACEEXIT)
#define ANY_CHANGE (WEXITED | WSTOPPED | __WALL | WNOHANG)

/* So many stops are served before the event loop has a turn. */
#define STOPS_A_TURN 64
/* A parent that is killed in its fork never reports it. */
#define ORPHAN_PATIENCE_NS (500 * NS_PER_MS)

/* A thread that stopped before its creator reported it. It is held until then. */
struct stranger {
	pid_t tid;
	int status;
	int64_t since_ns;
};

struct tracer {
	struct recorder *recorder;
	struct stranger *strangers;
	size_t stranger_count, stranger_capacity;
	bool has_adopted;
	ino_t network;	    /* the recorder's namespace */
	struct arena arena; /* for one image */
	struct badge badge;
};

/* pid is that of a running process, or 0 for the command. */
static int refuse(struct recorder *r, pid_t pid, struct kerf_err *err)
{
	const char *status =
		procfs_read_task(&r->procfs, pid ?: r->launcher.pid, 0, "status", PROCFS_SMALL);
	int tracer = (int)procfs_value(status, "TracerPid:");
	bool is_foreign = pid && procfs_value(status, "Uid:") != getuid();
	int scope = (int)procfs_setting(&r->procfs, "yama/ptrace_scope", 0);
	char whom[32] = "the command";
	if (pid)
		snprintf(whom, sizeof(whom), "process %d", pid);

	if (tracer > 0)
		return kerf_fail(err, EPERM,
				 "process %d already traces %s" ENGINE_REMEDY
				 "to be the only tracer",
				 tracer, whom);
	if (!is_foreign && scope > !pid)
		return kerf_fail(err, EPERM,
				 "kernel.yama.ptrace_scope is %d" ENGINE_REMEDY "that to be %d%s",
				 scope, !pid, scope < 3 ? ", or CAP_SYS_PTRACE" : "");
	return kerf_fail(err, EPERM, "not permitted to trace %s" ENGINE_REMEDY "%s", whom,
			 pid ? "root or CAP_SYS_PTRACE"
			     : "a seccomp filter and a security module that allow ptrace");
}

/* Asks without touching the process: its memory is guarded by the same check. */
static bool could_seize(struct recorder *r, pid_t pid)
{
	char path[32];
	snprintf(path, sizeof(path), "%d/mem", pid);
	AUTO_CLOSE int fd = openat(r->procfs.fd, path, O_RDONLY | O_CLOEXEC);
	return (fd >= 0 || errno == ESRCH) && ptrace(PTRACE_SEIZE, 0, 0, 0) < 0 && errno == ESRCH &&
	       procfs_value(procfs_read_task(&r->procfs, pid, 0, "status", PROCFS_SMALL),
			    "TracerPid:") <= 0;
}

static int tracer_open(struct recorder *r, void **ret, struct kerf_err *err)
{
	for (size_t i = 0; i < r->scope.pids.count; i++)
		if (!could_seize(r, r->scope.pids.list[i]))
			return refuse(r, r->scope.pids.list[i], err);

	AUTO_FREE struct tracer *t = calloc(1, sizeof(*t));
	if (!t)
		return kerf_no_memory(err);
	if (r->launcher.pid && ptrace(PTRACE_SEIZE, r->launcher.pid, 0, OPTIONS) < 0)
		return refuse(r, 0, err);
	t->recorder = r;
	t->network = procfs_namespace(&r->procfs, getpid(), "net");
	*ret = TAKE_PTR(t);
	return 0;
}

static void tracer_close(void *engine)
{
	struct tracer *t = engine;
	free(t->strangers);
	arena_free(&t->arena);
	badge_close(&t->badge);
	free(t);
}

/* 0 if the thread has been killed meanwhile. */
static pid_t event_message(pid_t tid)
{
	unsigned long message = 0;
	ptrace(PTRACE_GETEVENTMSG, tid, 0, &message);
	return (pid_t)message;
}

/* A thread that was killed at one stop may by now stand at its exit, with another message. */
static bool is_still_at(pid_t tid, int status)
{
	siginfo_t info;
	return ptrace(PTRACE_GETSIGINFO, tid, 0, &info) == 0 && info.si_code == status;
}

static bool is_traced(pid_t tid)
{
	siginfo_t info;
	return waitid(P_PID, (id_t)tid, &info, ANY_CHANGE | WNOWAIT) == 0;
}

static int tracer_attach(void *engine, pid_t pid, pid_t tid, struct kerf_err *err)
{
	struct recorder *r = ((struct tracer *)engine)->recorder;
	struct process_stat stat;
	if (ptrace(PTRACE_SEIZE, tid, 0, OPTIONS) == 0)
		return 0;
	if (is_traced(tid))
		return ALREADY_FOLLOWED;
	if (!procfs_read_stat(&r->procfs, pid, tid, &stat) || stat.state == 'Z' ||
	    stat.state == 'X')
		return -ESRCH;
	return refuse(r, tid, err);
}

/* Takes a stop off the kernel's list without resuming the thread. */
static void acknowledge(pid_t tid, int which)
{
	siginfo_t info;
	waitid(P_PID, (id_t)tid, &info, which | __WALL | WNOHANG);
}

static int on_stop(struct tracer *t, struct task *task, int status, struct kerf_err *err);

/* Forgets a stranger, and gives the status that it stopped with; 0 if it is none. */
static int take_stranger(struct tracer *t, pid_t tid)
{
	for (size_t i = 0; i < t->stranger_count; i++)
		if (t->strangers[i].tid == tid) {
			int status = t->strangers[i].status;
			t->strangers[i] = t->strangers[--t->stranger_count];
			return status;
		}
	return 0;
}

static int welcome(struct tracer *t, const struct task *creator, pid_t pid, pid_t tid,
		   struct kerf_err *err)
{
	TRY(life_forked(t->recorder, when_now(t->recorder), creator, pid, tid, err));
	int status = take_stranger(t, tid);
	return status ? on_stop(t, workload_task(&t->recorder->workload, tid), status, err) : 0;
}

/* Takes in a thread whose creator is not known. No parent is guessed. */
static int adopt(struct tracer *t, pid_t tid, struct kerf_err *err)
{
	pid_t pid = tid;
	if (!has_thread(tid, tid))
		for (const struct member *m = t->recorder->workload.members; m; m = m->hh.next)
			if (has_thread(m->pid, tid))
				pid = m->pid;
	t->has_adopted = true;
	return welcome(t, NULL, pid, tid, err);
}

static int on_fork(struct tracer *t, struct task *task, int status, struct kerf_err *err)
{
	pid_t child = event_message(task->tid), pid = task->member->pid;
	if (!is_still_at(task->tid, status))
		return 0;
	if (t->has_adopted && (workload_task(&t->recorder->workload, child) || !is_traced(child)))
		return 0;
	return welcome(t, task, has_thread(pid, child) ? pid : child, child, err);
}

static void resume(pid_t tid)
{
	ptrace(PTRACE_CONT, tid, 0, 0);
}

/* While the process runs, and not while it waits. */
static void prepare(struct recorder *r, pid_t pid, enum held_file last)
{
	if (r->spare_fds_from > 4 * HELD_PROCESSES * HELD_FILES)
		procfs_hold(&r->procfs, pid, last);
}

/* It waits only for what its first instruction could change. This resumes it. */
static int on_exec(struct tracer *t, struct member *member, struct kerf_err *err)
{
	struct recorder *r = t->recorder;
	struct when when = when_now(r);
	struct image image;

	/* Until this stop is taken, the kernel refuses requests for a thread whose id changed. */
	if (member->tasks->next)
		acknowledge(member->pid, WSTOPPED);
	arena_reset(&t->arena);
	image_read_fresh(r, member->pid, &t->arena, &image);
	bool is_quick = image.filename.kind != KERF_ABSENT &&
			badge_read(&t->badge, &r->procfs, member->pid, &image);
	if (!is_quick)
		TRY(image_complete(r, member->pid, &t->arena, &image, err));
	member->network = procfs_namespace(&r->procfs, member->pid, "net");

	/* In another network namespace, the recorder must first open a door for KERF(). */
	if (member->network == t->network)
		resume(member->pid);
	if (is_quick)
		image.ns_pid = image_ns_pid(
			procfs_read_task(&r->procfs, member->pid, 0, "status", PROCFS_SMALL));
	TRY(life_executed(r, when, member, &image, err));
	if (member->network != t->network)
		resume(member->pid);
	prepare(r, member->pid, HELD_IO);
	procfs_tidy(&r->procfs);
	return hindrances_at_exec(r, member->pid, &image, err);
}

/* This resumes it. A zombie's I/O is for root alone, unless its file is open already. */
static int on_exit_stop(struct recorder *r, struct task *task, struct kerf_err *err)
{
	struct member *member = task->member;
	bool can_wait = !member->tasks->next && procfs_holds(&r->procfs, member->pid, HELD_IO);
	TRY(hindrances_at_exit(r, task->tid, inspect_memory(r, task), err));
	if (task == member->tasks)
		TRY(sources_changed(r, member, MEMBER_EXITING, err));
	if (can_wait)
		resume(task->tid);
	inspect_usage(r, task);
	if (!can_wait)
		resume(task->tid);
	return 0;
}

static int on_stop(struct tracer *t, struct task *task, int status, struct kerf_err *err)
{
	pid_t tid = task->tid;
	int signal = status & 0xff, event = status >> 8;
	bool group_stop = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
	if (event == PTRACE_EVENT_STOP && task->member->is_command)
		t->recorder->workload.stopped = group_stop;

	if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK ||
	    event == PTRACE_EVENT_CLONE) {
		TRY(on_fork(t, task, status, err));
	} else if (event == PTRACE_EVENT_EXEC) {
		return on_exec(t, task->member, err);
	} else if (event == PTRACE_EVENT_EXIT) {
		return on_exit_stop(t->recorder, task, err);
	}

	/* These fail only for a thread that has been killed, whose end is reported next. */
	if (group_stop)
		ptrace(PTRACE_LISTEN, tid, 0, 0);
	else
		ptrace(PTRACE_CONT, tid, 0, event ? 0 : signal);
	if (event == PTRACE_EVENT_STOP && !group_stop && task == task->member->tasks) {
		prepare(t->recorder, tid, HELD_STATUS);
		badge_expect(&t->badge, tid);
	}
	return 0;
}

static int hold_stranger(struct tracer *t, pid_t tid, int status, struct kerf_err *err)
{
	take_stranger(t, tid);
	if (!ARRAY_RESERVE(t->strangers, t->stranger_capacity, t->stranger_count + 1))
		return kerf_no_memory(err);
	t->strangers[t->stranger_count++] =
		(struct stranger){ tid, status, recorder_now(t->recorder) };
	acknowledge(tid, WSTOPPED);

	/* A thread that is already dying may hold up its siblings' exit or exec. */
	return status >> 8 == PTRACE_EVENT_EXIT && !has_thread(tid, tid) ? adopt(t, tid, err) : 0;
}

static int on_change(struct tracer *t, const siginfo_t *info, struct kerf_err *err)
{
	struct workload *workload = &t->recorder->workload;
	pid_t tid = info->si_pid;
	struct task *task = workload_task(workload, tid);
	if (info->si_code == CLD_TRAPPED || info->si_code == CLD_STOPPED)
		return task ? on_stop(t, task, info->si_status, err)
			    : hold_stranger(t, tid, info->si_status, err);

	if (!task) {
		take_stranger(t, tid);
		TRY(adopt(t, tid, err));
		task = workload_task(workload, tid);
	}
	/* The zombie is measured first, and only then handed to its parent. */
	struct member *member = task->member;
	pid_t pid = member->pid;
	bool is_last = task != member->tasks && member->unended == 1;
	int r = inspect_ended(t->recorder, task, info, err);

	/* A first thread that had ended before the engine attached is never reported. */
	if (r == 0 && is_last)
		r = inspect_ended(t->recorder, member->tasks, info, err);
	acknowledge(tid, WEXITED);
	if (tid == pid || is_last)
		procfs_let_go(&t->recorder->procfs, pid);
	return r;
}

static int tracer_collect(void *engine, struct kerf_err *err)
{
	struct tracer *t = engine;
	for (int served = 0; served < STOPS_A_TURN; served++) {
		siginfo_t info = { 0 };
		if (waitid(P_ALL, 0, &info, ANY_CHANGE | WNOWAIT | __WNOTHREAD) < 0 ||
		    !info.si_pid) {
			/* Every report is in, so a creator that stays silent is gone. */
			int64_t overdue_ns =
				t->stranger_count ? recorder_now(t->recorder) - ORPHAN_PATIENCE_NS
						  : 0;
			for (size_t i = t->stranger_count; i--;)
				if (i < t->stranger_count && t->strangers[i].since_ns < overdue_ns)
					TRY(adopt(t, t->strangers[i].tid, err));
			return 0;
		}
		TRY(on_change(t, &info, err));
	}
	return 1;
}

const struct engine_ops ptrace_engine = {
	.name = "ptrace",
	.gives = "everything, but it stops each process at its fork, exec and exit",
	.stops = true,
	.needs_roots = true,
	.open = tracer_open,
	.attach = tracer_attach,
	.collect = tracer_collect,
	.close = tracer_close,
};
