/* The floor for a ptrace engine: it resumes a command at each fork, exec and exit, and no more. */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int gate[2], status;
	if (argc < 2 || pipe(gate) < 0)
		return 2;
	pid_t command = fork();
	if (!command) {
		close(gate[1]);
		if (read(gate[0], &status, 1) == 0)
			execvp(argv[1], argv + 1);
		_exit(127);
	}
	if (ptrace(PTRACE_SEIZE, command, 0,
		   PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
			   PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT) < 0)
		return 2;
	close(gate[1]);

	for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;)
		if (WIFSTOPPED(status))
			ptrace(PTRACE_CONT, pid, 0, status >> 16 ? 0 : WSTOPSIG(status));
		else if (pid == command)
			return status != 0;
	return 2;
}
