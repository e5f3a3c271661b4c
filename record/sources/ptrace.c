/*
 * The ptrace engine. It stops each thread at its fork, exec and exit, and at nothing else but
 * signals, which it passes on. When the tracing thread ends, the kernel lets the workload go.
 */
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libtrace/emit/protocol.h"
#include "record/recorder.h"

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
};

static int tracer_open(struct recorder *recorder, void **ret, struct kerf_err *err)
{
	struct tracer *t = calloc(1, sizeof(*t));
	if (!t)
		return kerf_no_memory(err);
	if (ptrace(PTRACE_SEIZE, recorder->launcher.pid, 0, OPTIONS) < 0) {
		int code = errno;
		free(t);
		return kerf_fail(
			err, code,
			"ptrace: %m; another tracer, seccomp or kernel.yama.ptrace_scope forbids it");
	}
	t->recorder = recorder;
	*ret = t;
	return 0;
}

static void tracer_close(void *engine)
{
	struct tracer *t = engine;
	free(t->strangers);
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
	TRY(workload_forked(t->recorder, creator, pid, tid, err));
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

static int on_exec(struct tracer *t, struct task *first, struct kerf_err *err)
{
	struct task *caller = workload_task(&t->recorder->workload, event_message(first->tid));
	return workload_executed(
		t->recorder, caller && caller->member == first->member ? caller : first, NULL, err);
}

static int on_stop(struct tracer *t, struct task *task, int status, struct kerf_err *err)
{
	pid_t tid = task->tid;
	int signal = status & 0xff, event = status >> 8;
	bool group_stop = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
	if (event == PTRACE_EVENT_STOP && task->member->pid == t->recorder->launcher.pid)
		t->recorder->workload.stopped = group_stop;

	if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK ||
	    event == PTRACE_EVENT_CLONE) {
		TRY(on_fork(t, task, status, err));
	} else if (event == PTRACE_EVENT_EXEC) {
		/* Until this stop is taken, the kernel refuses requests for a thread whose id
		 * changed. */
		acknowledge(tid, WSTOPPED);
		TRY(on_exec(t, task, err));
	} else if (event == PTRACE_EVENT_EXIT) {
		TRY(workload_exiting(t->recorder, task, err));
	}

	/* These fail only for a thread that has been killed, whose end is reported next. */
	if (group_stop)
		ptrace(PTRACE_LISTEN, tid, 0, 0);
	else
		ptrace(PTRACE_CONT, tid, 0, event ? 0 : signal);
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
	int r = workload_ended(t->recorder, task, info, err);
	acknowledge(tid, WEXITED);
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
	.sees_all = true,
	.open = tracer_open,
	.collect = tracer_collect,
	.close = tracer_close,
};
