#include "record/sources/engines/badge.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "format/cleanup.h"

/* The first version of the kernel's struct pidfd_info. */
struct pidfd_answer {
	uint64_t mask, cgroup_id;
	uint32_t pid, tgid, ppid, real_uid, other_ids[8];
};

#define GET_INFO _IOWR(0xff, 11, struct pidfd_answer)
#define USER_AND_CGROUP 6

static void forget(struct badge *b)
{
	if (TAKE(b->pid, 0))
		cleanup_close(&b->fd);
}

void badge_close(struct badge *b)
{
	forget(b);
	buffer_free(&b->cgroup);
}

void badge_expect(struct badge *b, pid_t pid)
{
	forget(b);
	b->pid = pid;
	b->fd = (int)syscall(SYS_pidfd_open, pid, 0);
}

bool badge_read(struct badge *b, struct procfs *procfs, pid_t pid, struct image *image)
{
	struct pidfd_answer answer = { .mask = USER_AND_CGROUP };
	if (b->pid != pid)
		badge_expect(b, pid);
	if (ioctl(b->fd, GET_INFO, &answer) < 0 || ~answer.mask & USER_AND_CGROUP)
		return false;

	if (answer.cgroup_id != b->cgroup_id) {
		struct kerf_value path = image_cgroup(procfs, pid);
		b->cgroup.len = b->cgroup_id = 0;
		if (path.kind == KERF_ABSENT)
			return false;
		buffer_printf(&b->cgroup, "%.*s", (int)path.size, path.text);

		/* Another process may have moved it meanwhile. */
		uint64_t id = answer.cgroup_id;
		if (b->cgroup.failed || ioctl(b->fd, GET_INFO, &answer) < 0 ||
		    answer.cgroup_id != id)
			return false;
		b->cgroup_id = answer.cgroup_id;
	}
	image->uid = value_if_known(answer.real_uid);
	image->cgroup = value_string(buffer_string(&b->cgroup));
	return true;
}
