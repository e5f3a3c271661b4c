#include "record/launcher.h"

#include <string.h>
#include <sys/socket.h>

#include "format/cleanup.h"
#include "record/cpus.h"
#include "record/users.h"

static int prepare_child(const struct options *options, struct kerf_err *err)
{
	struct user user;
	if (options->cpus)
		TRY(cpus_confine(options->cpus, err));
	if (!options->run_as)
		return 0;
	TRY(user_by_word(options->run_as, "--run-as", &user, err));
	return user_become(&user, err);
}

/* It first tells why it cannot be as the options want it, or with an empty text that it is. */
static _Noreturn void run_child(int fd, const struct options *options,
				const struct inheritance *inheritance)
{
	struct kerf_err why;
	const char *verdict = prepare_child(options, &why) < 0 ? why.message : "";
	char go;
	if (send(fd, verdict, strlen(verdict) + 1, MSG_NOSIGNAL) != 1 || read(fd, &go, 1) != 1)
		_exit(125);

	sigaction(SIGCHLD, &inheritance->child_action, NULL);
	sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
	execvp(options->command[0], options->command);
	int code = errno;
	send(fd, &code, sizeof(code), MSG_NOSIGNAL);
	_exit(code == ENOENT ? 127 : 126);
}

int launcher_fork(struct launcher *launcher, const struct options *options,
		  const struct inheritance *inheritance, struct kerf_err *err)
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
		run_child(theirs, options, inheritance);
	}
	close(TAKE_FD(theirs));
	*launcher = (struct launcher){ options->command, pid, TAKE_FD(ours) };

	struct kerf_err verdict = { "the command's process ended before it could start" };
	recv(launcher->fd, verdict.message, sizeof(verdict.message), 0);
	return *verdict.message ? kerf_fail(err, EINVAL, "%s", verdict.message) : 0;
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
