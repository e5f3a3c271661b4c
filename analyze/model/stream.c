#include "analyze/model/stream.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>

#include "format/cleanup.h"
#include "libtrace/emit/protocol.h"
#include "libtrace/scanner.h"
#include "libtrace/tape.h"
#include "libtrace/thread.h"

#define FOLLOW_US 50000
/* Ctrl-C reaches a recorder at the pipe's other end too, which then finishes its trace. */
#define GRACE_NS (3 * NS_PER_S)
/* A second signal ends the program, unless it is the first again: timeout(1) sends two. */
#define ECHO_NS (NS_PER_S / 10)

static bool is_caught;
static _Atomic bool is_interrupted;

struct follower {
	int from, to;
	int64_t origin;
};

static void *follow(void *context)
{
	AUTO_FREE struct follower *f = context;
	AUTO_CLOSE int from = f->from, to = f->to;
	char bytes[1 << 16];
	for (uint64_t size = 0;;) {
		ssize_t got = pread(from, bytes, sizeof(bytes), (off_t)(f->origin + size));
		if (got < 0 || tape_write_to_fd(&to, bytes, (size_t)got, NULL) < 0 ||
		    (!got && (is_interrupted || scanner_finds_end(from, f->origin, size))))
			return NULL;
		size += (uint64_t)got;
		if (!got)
			usleep(FOLLOW_US);
	}
}

int stream_follow(int fd, struct kerf_err *err)
{
	AUTO_FREE struct follower *f = malloc(sizeof(*f));
	pthread_t thread;
	int ends[2];
	if (!f || pipe2(ends, O_CLOEXEC) < 0)
		return kerf_fail(err, errno, "--follow: %m");
	*f = (struct follower){ fcntl(fd, F_DUPFD_CLOEXEC, 0), ends[1], lseek(fd, 0, SEEK_CUR) };
	int code = thread_start(&thread, follow, f);
	if (code)
		return kerf_fail(err, code, "--follow: cannot start a thread: %m");
	TAKE_PTR(f);
	pthread_detach(thread);
	return ends[0];
}

static void on_interrupt(int number)
{
	static int64_t first_ns;
	if (!is_interrupted) {
		first_ns = monotonic_ns();
		is_interrupted = true;
	} else if (monotonic_ns() - first_ns > ECHO_NS) {
		signal(number, SIG_DFL);
		raise(number);
	}
}

void stream_catch_interrupt(void)
{
	struct sigaction before, action = { .sa_handler = on_interrupt, .sa_flags = SA_RESTART };
	is_caught = sigaction(SIGINT, NULL, &before) == 0 && before.sa_handler == SIG_DFL &&
		    sigaction(SIGINT, &action, NULL) == 0;
}

void stream_release_interrupt(void)
{
	if (TAKE(is_caught, false))
		signal(SIGINT, SIG_DFL);
}

enum stream_state stream_wait(int fd, int most_ms)
{
	static int64_t end_ns;
	if (is_interrupted && !end_ns)
		end_ns = monotonic_ns() + GRACE_NS;
	if (end_ns && monotonic_ns() >= end_ns)
		return STREAM_INTERRUPTED;
	return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, most_ms) > 0 ? STREAM_READY
								       : STREAM_SILENT;
}
