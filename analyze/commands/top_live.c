/* The recorders that top runs: one for the stream that it shows, and one for -o. */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "analyze/commands/recorder.h"
#include "analyze/commands/top.h"
#include "analyze/model/vitals.h"

#define LEAST_FLUSH_MS 50
#define MOST_FLUSH_MS 500

static int start(struct top *top, const char *path, int output_fd, pid_t *ret)
{
	char flush[32], sample[64] = "cpu,proc";
	snprintf(flush, sizeof(flush), "%" PRId64 "ms",
		 MIN(MAX(top->interval_ns / NS_PER_MS / 2, LEAST_FLUSH_MS), MOST_FLUSH_MS));
	for (unsigned kind = SERIES_MEM; kind < SERIES_KINDS; kind++)
		if (top->kinds >> kind & 1 && kind != SERIES_PAGING)
			stpcpy(stpcpy(strchr(sample, '\0'), ","), vital_kind_names[kind]);

	/* A file gets the recorder's usual samples, for whatever is asked of it later. */
	bool is_stream = output_fd >= 0;
	const char *const pairs[][2] = {
		{ "-o", path },
		{ "-i", top->interval },
		{ "-p", top->pids },
		{ "-u", top->users },
		{ "--engine", top->engine },
		{ "-d", is_stream ? top->duration : NULL },
		{ "-c", is_stream ? "none" : NULL },
		{ "--sample", is_stream ? sample : NULL },
		{ "--flush", is_stream ? flush : NULL },
	};
	const char *argv[2 * COUNT_OF(pairs) + 7] = { NULL, "-q", "--no-config", "--no-app",
						      "--no-stop" };
	size_t count = 5;
	if (!top->pids && !top->users)
		argv[count++] = "-a";
	for (size_t i = 0; i < COUNT_OF(pairs); i++)
		if (pairs[i][1]) {
			argv[count++] = pairs[i][0];
			argv[count++] = pairs[i][1];
		}
	return recorder_start((char **)argv, output_fd, ret, &top->call->err);
}

int top_start_writer(struct top *top, const char *path)
{
	return start(top, path, -1, &top->writer);
}

int top_start_live(struct top *top)
{
	struct call *call = top->call;
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return kerf_fail(&call->err, errno, "cannot start the recorder: %m");
	AUTO_CLOSE int write_end = ends[1];
	TRY(input_adopt(&call->input, ends[0], "the recorder's stream", &call->err));
	return start(top, "-", write_end, &top->recorder);
}

/* It ends on SIGTERM with 0, or of the signal itself if it had only just started. */
static bool reap(pid_t pid)
{
	int status = 0;
	waitpid(pid, &status, 0);
	if (!WIFSIGNALED(status))
		return !status;
	if (WTERMSIG(status) == SIGTERM || WTERMSIG(status) == SIGINT)
		return true;
	terminal_note("the recorder was killed by SIG%s", sigabbrev_np(WTERMSIG(status)) ?: "?");
	return false;
}

bool top_stop_writer(struct top *top)
{
	if (!top->writer)
		return true;
	kill(top->writer, SIGTERM);
	bool has_ended_well = reap(TAKE(top->writer, 0));
	top->writer_failed |= !has_ended_well;
	return has_ended_well;
}

bool top_check_writer(struct top *top)
{
	siginfo_t info = { 0 };
	if (top->writer)
		waitid(P_PID, (id_t)top->writer, &info, WEXITED | WNOHANG | WNOWAIT);
	return !info.si_pid || top_stop_writer(top);
}

int top_stop_live(struct top *top, int status)
{
	char rest[1 << 14];
	if (!top->recorder)
		return status;

	/* It is read to its end, so that it has no broken pipe to complain of. */
	kill(top->recorder, SIGTERM);
	while (read(top->call->input.traces[0].fd, rest, sizeof(rest)) > 0)
		;
	bool has_ended_well = reap(TAKE(top->recorder, 0));
	top_stop_writer(top);
	return has_ended_well && !top->writer_failed ? status : EXIT_WRONG;
}
