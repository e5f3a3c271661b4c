#include "record/command.h"

#include <sys/wait.h>

#include "record/inspect.h"

int command_collect(struct recorder *r, struct kerf_err *err)
{
	id_t pid = (id_t)r->launcher.pid;
	siginfo_t info = { 0 };
	if (!command_runs(r))
		return 0;
	if (waitid(P_PID, pid, &info, WSTOPPED | WCONTINUED | WNOHANG) == 0 && info.si_pid)
		r->workload.stopped = info.si_code == CLD_STOPPED;

	info.si_pid = 0;
	if (waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || !info.si_pid)
		return 0;
	TRY(engine_catch_up(r, err));

	/* The zombie's own figures are final, which those of an engine may not yet be. */
	struct task *first = workload_task(&r->workload, r->launcher.pid);
	struct thread_usage reported = first->usage;
	inspect_usage(r, first);
	first->usage.read_bytes = MAX(first->usage.read_bytes, reported.read_bytes);
	first->usage.write_bytes = MAX(first->usage.write_bytes, reported.write_bytes);
	int result = inspect_ended(r, first, &info, err);
	waitid(P_PID, pid, &info, WEXITED);
	return result;
}

void command_describe(const struct recorder *r, struct image *image, struct arena *arena)
{
	if (image->comm.kind == KERF_ABSENT)
		image->comm = image_comm_of(r->launcher.command[0]);
	if (image->argv.kind == KERF_ABSENT && !r->options->no_argv)
		image->argv = image_words(r->launcher.command, SIZE_MAX, arena, &image->argv_cut);
}
