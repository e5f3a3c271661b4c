#include "record/outputs/hatch.h"

#include <endian.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "format/cleanup.h"
#include "libtrace/stream/snapshot.h"
#include "record/paths.h"

/* A caller that is slower than this costs the next one no more time. */
#define REQUEST_S 1
#define READ_S 10
#define BACKLOG 16

static int clear_path(const struct sockaddr_un *address, struct kerf_err *err)
{
	AUTO_CLOSE int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	const char *path = address->sun_path;
	struct stat st;
	if (paths_check(path) < 0)
		return kerf_fail(err, errno, "--socket: cannot listen at %s: %s", path,
				 paths_why());
	if (lstat(path, &st) < 0)
		return 0;
	if (!S_ISSOCK(st.st_mode))
		return kerf_fail(err, EEXIST, "--socket: %s exists, and is no socket", path);
	if (connect(probe, (const struct sockaddr *)address, sizeof(*address)) == 0 ||
	    errno != ECONNREFUSED)
		return kerf_fail(err, EADDRINUSE, "--socket: %s is in use; name another", path);
	paths_unlink(path);
	return 0;
}

int hatch_open(const char *path, struct kerf_err *err)
{
	struct sockaddr_un address;
	TRY(snapshot_address(path, &address, err));
	TRY(clear_path(&address, err));

	/* The file takes the socket's mode, so there is no moment in which it is open to all. */
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || fchmod(fd, 0600) < 0 ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(fd, BACKLOG) < 0)
		return kerf_fail(err, errno, "--socket: cannot listen at %s: %m", path);
	return TAKE_FD(fd);
}

int hatch_accept(int hatch, int64_t *ret_last_ns)
{
	AUTO_CLOSE int fd = accept4(hatch, NULL, NULL, SOCK_CLOEXEC);
	struct ucred peer;
	socklen_t len = sizeof(peer);
	uint64_t request;
	if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) < 0 ||
	    (peer.uid != geteuid() && peer.uid != 0))
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = REQUEST_S },
		   sizeof(struct timeval));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){ .tv_sec = READ_S },
		   sizeof(struct timeval));
	if (recv(fd, &request, sizeof(request), MSG_WAITALL) != sizeof(request))
		return -1;
	*ret_last_ns = (int64_t)MIN(le64toh(request), (uint64_t)KERF_MAX_TIME_NS);
	return TAKE_FD(fd);
}
