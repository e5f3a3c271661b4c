#include "libtrace/stream/snapshot.h"

#include <endian.h>
#include <stdio.h>
#include <sys/socket.h>
#include <time.h>

#include "format/cleanup.h"
#include "libtrace/scanner.h"
#include "libtrace/tape.h"

#define PATIENCE_S 30

int snapshot_address(const char *path, struct sockaddr_un *ret, struct kerf_err *err)
{
	*ret = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (!*path || strlen(path) >= sizeof(ret->sun_path))
		return kerf_fail(err, EINVAL, "--socket: the path must have from 1 to %zu bytes",
				 sizeof(ret->sun_path) - 1);
	memcpy(ret->sun_path, path, strlen(path));
	return 0;
}

static int call(int fd, const char *path, int64_t last_ns, struct kerf_err *err)
{
	struct sockaddr_un address;
	struct timeval patience = { .tv_sec = PATIENCE_S };
	uint64_t request = htole64((uint64_t)last_ns);
	TRY(snapshot_address(path, &address, err));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
	    send(fd, &request, sizeof(request), MSG_NOSIGNAL) >= 0)
		return 0;
	return kerf_fail(err, errno, "cannot reach a recorder at %s: %m; %s", path,
			 errno == EACCES ? "the socket is its owner's alone"
					 : "'kerf record --ring SIZE --socket PATH' starts one");
}

/* 1 if the trace was whole, and 0 if not. */
static int copy_blocks(struct scanner *s, int from, int to, struct kerf_err *err)
{
	struct kerf_damage damage;
	if (scanner_open(s, from, NULL) < 0)
		return 0;
	TRY(tape_write_to_fd(&to, FILE_MAGIC, FILE_MAGIC_BYTES, err));
	while (!s->finished && scanner_next(s, &damage, NULL) > 0)
		TRY(tape_write_to_fd(&to, s->body - s->header.header_bytes,
				     (size_t)s->header.header_bytes + s->header.body_bytes, err));
	return s->finished;
}

int snapshot_fetch(const char *socket_path, int64_t last_ns, int fd, const char *name,
		   struct kerf_err *err)
{
	AUTO_CLOSE int from = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	AUTO(scanner_close) struct scanner scanner = { 0 };
	TRY(call(from, socket_path, last_ns, err));
	int is_whole = copy_blocks(&scanner, from, fd, err);
	if (is_whole < 0)
		return kerf_fail(err, -is_whole, "cannot write %s: %s", name, err->message);
	if (!is_whole)
		return kerf_fail(err, EIO, "the recorder at %s gave no whole snapshot; %s",
				 socket_path,
				 "it has ended or is stopped, or belongs to another user");
	return 0;
}

struct short_text snapshot_stamp(int64_t wall_ns)
{
	struct short_text out;
	struct tm utc;
	time_t seconds = (time_t)(wall_ns / NS_PER_S);
	size_t len =
		strftime(out.text, sizeof(out.text), "%Y%m%dT%H%M%S", gmtime_r(&seconds, &utc));
	snprintf(out.text + len, sizeof(out.text) - len, ".%03dZ",
		 (int)(wall_ns % NS_PER_S / NS_PER_MS));
	return out;
}

int64_t wall_now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}
