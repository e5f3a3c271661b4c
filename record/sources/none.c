/* The engine that follows nothing: it knows of the command what any parent does. */
#include <sys/wait.h>

#include "record/recorder.h"

static int none_open(struct recorder *recorder, void **ret, struct kerf_err *err UNUSED)
{
	*ret = recorder;
	return 0;
}

static int none_launched(void *engine, struct kerf_err *err)
{
	struct recorder *r = engine;
	struct task *task = workload_task(&r->workload, r->launcher.pid);
	return task ? workload_executed(r, task, r->launcher.command, err) : 0;
}

static int none_collect(void *engine, struct kerf_err *err)
{
	struct recorder *r = engine;
	id_t pid = (id_t)r->launcher.pid;
	siginfo_t info = { 0 };
	if (waitid(P_PID, pid, &info, WSTOPPED | WCONTINUED | WNOHANG) == 0 && info.si_pid)
		r->workload.stopped = info.si_code == CLD_STOPPED;

	info.si_pid = 0;
	if (waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || !info.si_pid)
		return 0;
	int result = workload_ended(r, workload_task(&r->workload, r->launcher.pid), &info, err);
	waitid(P_PID, pid, &info, WEXITED);
	return result;
}

static void none_close(void *engine UNUSED)
{
}

const struct engine_ops none_engine = {
	.name = "none",
	.open = none_open,
	.launched = none_launched,
	.collect = none_collect,
	.close = none_close,
};
