#include "record/launcher.h"

#include <string.h>
#include <sys/socket.h>

#include "format/cleanup.h"

static _Noreturn void run_child(int fd, char **command, const struct inheritance *inheritance)
{
	char go;
	if (read(fd, &go, 1) != 1)
		_exit(125);

	sigaction(SIGCHLD, &inheritance->child_action, NULL);
	sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
	execvp(command[0], command);
	int code = errno;
	send(fd, &code, sizeof(code), MSG_NOSIGNAL);
	_exit(code == ENOENT ? 127 : 126);
}

int launcher_fork(struct launcher *launcher, char **command, const struct inheritance *inheritance,
		  struct kerf_err *err)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return kerf_fail(err, errno, "cannot make a socket pair: %m");
	AUTO_CLOSE int ours = ends[0], theirs = ends[1];

	pid_t pid = fork();
	if (pid < 0)
		return kerf_fail(err, errno, "cannot start a process: %m");
	if (pid == 0) {
		close(ours);
		run_child(theirs, command, inheritance);
	}
	*launcher = (struct launcher){ .command = command, .pid = pid, .fd = TAKE_FD(ours) };
	return 0;
}

void launcher_release(struct launcher *launcher)
{
	send(launcher->fd, "", 1, MSG_NOSIGNAL);
}

int launcher_outcome(struct launcher *launcher, struct kerf_err *err)
{
	const char *name = launcher->command[0];
	int code;
	ssize_t got = recv(launcher->fd, &code, sizeof(code), MSG_DONTWAIT);
	if (got != sizeof(code))
		return got >= 0 || errno != EAGAIN;
	if (code == ENOENT && !strchr(name, '/'))
		return kerf_fail(err, code, "cannot run '%s': no such command in PATH", name);
	if (code == ENOENT && access(name, F_OK) == 0)
		return kerf_fail(err, code, "cannot run '%s': its interpreter is missing", name);
	return kerf_fail(err, code, "cannot run '%s': %m", name);
}

void launcher_close(struct launcher *launcher)
{
	cleanup_close(&launcher->fd);
	launcher->fd = -1;
}
