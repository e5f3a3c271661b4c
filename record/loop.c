#include "record/loop.h"

#include <sys/epoll.h>

static int add(int loop, struct watch *watch, uint32_t events, struct kerf_err *err)
{
	struct epoll_event event = { .events = events, .data.ptr = watch };
	if (watch->fd < 0 || epoll_ctl(loop, EPOLL_CTL_ADD, watch->fd, &event) < 0)
		return kerf_fail(err, errno, "cannot set up the event loop: %m");
	return 0;
}

int loop_add(int loop, struct watch *watch, struct kerf_err *err)
{
	return add(loop, watch, EPOLLIN, err);
}

int loop_add_edge(int loop, struct watch *watch, struct kerf_err *err)
{
	return add(loop, watch, EPOLLIN | EPOLLET, err);
}

void loop_remove(int loop, const struct watch *watch)
{
	epoll_ctl(loop, EPOLL_CTL_DEL, watch->fd, NULL);
}

int loop_turn(int loop, int64_t timeout_ns, struct kerf_err *err)
{
	struct epoll_event events[16];
	int timeout_ms = (int)((MAX(timeout_ns, 0) + NS_PER_MS - 1) / NS_PER_MS);
	int count = epoll_wait(loop, events, COUNT_OF(events), timeout_ms);
	if (count < 0 && errno != EINTR)
		return kerf_fail(err, errno, "cannot wait for events: %m");
	for (int i = 0; i < count; i++) {
		const struct watch *watch = events[i].data.ptr;
		TRY(watch->ready(watch->context, err));
	}
	return 0;
}
