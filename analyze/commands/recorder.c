#include "analyze/commands/recorder.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "analyze/view/terminal.h"
#include "format/cleanup.h"

#define RECORDER "kerf-record"

/* The recorder beside this program is of the same version, which one in PATH need not be. */
int recorder_exec(char **argv, struct kerf_err *err)
{
	char path[PATH_MAX + sizeof(RECORDER)] = "";
	char *slash =
		readlink("/proc/self/exe", path, PATH_MAX - 1) > 0 ? strrchr(path, '/') : NULL;
	AUTO(arena_free) struct arena arena = { 0 };
	argv[0] = RECORDER;
	TRY(recorder_place_probes(argv, &arena, err));
	TRY(recorder_name_counters(&argv, &arena, err));
	if (slash) {
		stpcpy(slash + 1, RECORDER);
		execv(path, argv);
	}
	execvp(RECORDER, argv);
	return kerf_fail(err, errno,
			 "cannot run " RECORDER ": %m; it belongs beside kerf or in PATH");
}

int recorder_start(char **argv, int output_fd, pid_t *ret, struct kerf_err *err)
{
	signal(SIGCHLD, SIG_DFL);
	sigset_t all, mask;
	sigfillset(&all);
	/* A signal that met this program's handler in the child would be lost. */
	pthread_sigmask(SIG_BLOCK, &all, &mask);
	pid_t parent = getpid(), pid = fork();
	for (int number = 1; !pid && number < NSIG; number++)
		if (signal(number, SIG_DFL) == SIG_IGN && number != SIGTERM)
			signal(number, SIG_IGN);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	if (pid < 0)
		return kerf_fail(err, errno, "cannot start the recorder: %m");
	if (pid > 0) {
		*ret = pid;
		return 0;
	}

	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (output_fd >= 0)
		dup2(output_fd, STDOUT_FILENO);
	if (getppid() == parent && recorder_exec(argv, err) < 0)
		terminal_note("%s", err->message);
	_exit(EXIT_NO_RECORDER);
}

int recorder_ask(const char *option, void (*take)(void *context, char *line), void *context,
		 struct kerf_err *err)
{
	AUTO_FREE char *line = NULL;
	int ends[2], status = -1;
	pid_t pid;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return kerf_fail(err, errno, "cannot start the recorder: %m");
	int result = recorder_start((char *[]){ NULL, (char *)option, NULL }, ends[1], &pid, err);
	close(ends[1]);
	FILE *lines = fdopen(ends[0], "r");
	TRY(lines ? 0 : kerf_no_memory(err));
	for (size_t capacity = 0; getline(&line, &capacity, lines) > 0;)
		take(context, line);
	fclose(lines);
	TRY(result);
	if (waitpid(pid, &status, 0) < 0 || !WIFEXITED(status))
		return kerf_fail(err, EIO, "the recorder could not examine this machine");
	return status != 0;
}
