#include "record/sources/app/porch.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>

#include "format/cleanup.h"
#include "libtrace/emit/protocol.h"
#include "libtrace/thread.h"
#include "record/sources/app/discard.h"

#define BACKLOG 4096

struct errand {
	int namespace; /* -1 to stay */
	int *fds;
	size_t count;
	int code;
};

static void *run_errand(void *context)
{
	struct errand *errand = context;
	if (errand->namespace >= 0 && setns(errand->namespace, CLONE_NEWNET) < 0)
		errand->code = errno;
	for (size_t i = 0; i < errand->count && !errand->code; i++)
		if ((errand->fds[i] =
			     socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) < 0)
			errand->code = errno;
	return NULL;
}

/* Gives an errno. A thread of its own makes them, since one that goes abroad may not come back. */
static int make_sockets(struct recorder *r, pid_t pid, int *fds, size_t count)
{
	char path[32];
	pthread_t thread;
	snprintf(path, sizeof(path), "%d/ns/net", pid);
	AUTO_CLOSE int namespace = pid ? openat(r->procfs.fd, path, O_RDONLY | O_CLOEXEC) : -1;
	struct errand errand = { namespace, fds, count, pid && namespace < 0 ? errno : 0 };
	for (size_t i = 0; i < count; i++)
		fds[i] = -1;
	if (namespace < 0) {
		run_errand(&errand);
		return errand.code;
	}
	return thread_start(&thread, run_errand, &errand) ?: pthread_join(thread, NULL) ?: errand.code;
}

static bool listen_at(int fd, const char *name)
{
	struct sockaddr_un address;
	socklen_t len = abstract_address(name, &address);
	return bind(fd, (struct sockaddr *)&address, len) == 0 && listen(fd, BACKLOG) == 0;
}

int porch_open(struct porch *porch, struct recorder *r, pid_t pid, struct kerf_err *err)
{
	int code = make_sockets(r, pid, porch->fds, PORCH_SOCKETS);
	if (code || !listen_at(porch->fds[PORCH_OWN], r->socket_name))
		return kerf_fail(err, code ?: errno, "cannot listen at @%s: %m", r->socket_name);
	for (const char *letter = PROTOCOL_PUBLIC_LETTERS; *letter; letter++) {
		char name[PROTOCOL_NAME_BYTES];
		snprintf(name, sizeof(name), PROTOCOL_PUBLIC_NAME, *letter);
		if (listen_at(porch->fds[PORCH_PUBLIC], name))
			return 0;
	}
	close(TAKE_FD(porch->fds[PORCH_PUBLIC]));
	return 0;
}

void porch_close(struct porch *porch)
{
	for (size_t i = 0; i < PORCH_SOCKETS; i++) {
		/* After the shutdown nobody can call, and only one who has called can have left
		 * something. */
		int *fd = &porch->fds[i];
		shutdown(*fd, SHUT_RD);
		int caller = accept4(*fd, NULL, NULL, SOCK_CLOEXEC);
		if (caller >= 0)
			discard_fd(fd);
		discard_fd(&caller);
		cleanup_close(fd);
	}
}

bool porch_is_taken(struct recorder *r, pid_t pid, const char *name)
{
	struct sockaddr_un address;
	socklen_t len = abstract_address(name, &address);
	AUTO_CLOSE int fd = -1;
	return make_sockets(r, pid, &fd, 1) == 0 &&
	       (connect(fd, (struct sockaddr *)&address, len) == 0 || errno == EAGAIN);
}
