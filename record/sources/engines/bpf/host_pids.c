#include "record/sources/kernel/host_pids.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "format/cleanup.h"
#include "record/sources/engines/bpf/programs.h"

EMBED_OBJECT(host_pids);

/* Reading from an iterator runs it over the threads that there are. */
static bool note_running(const struct host_pids *p)
{
	struct bpf_link *link = bpf_program__attach_iter(
		bpf_object__find_program_by_name(p->object, "kerf_old_tids"), NULL);
	AUTO_CLOSE int fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
	ssize_t got = -1;
	while (fd >= 0 && (got = read(fd, &(char){ 0 }, 1)) < 0 && errno == EAGAIN)
		;
	bpf_link__destroy(link);
	return got == 0;
}

static int load(struct host_pids *p, struct recorder *r, struct kerf_err *err)
{
	int32_t none = 0, namespace = (int32_t)procfs_namespace(&r->procfs, getpid(), "pid");
	if (!namespace)
		return kerf_fail(err, ENOENT, "there is none" ENGINE_REMEDY "/proc");
	TRY(programs_check_access(err));
	p->object = bpf_object__open_mem(host_pids_object,
					 (size_t)(host_pids_object_end - host_pids_object), NULL);
	if (p->object && bpf_object__load(p->object) == 0 &&
	    (p->map_fd = bpf_object__find_map_fd_by_name(p->object, "tids")) >= 0 &&
	    bpf_map_update_elem(p->map_fd, &none, &namespace, BPF_ANY) == 0 &&
	    (p->forks = bpf_program__attach(
		     bpf_object__find_program_by_name(p->object, "kerf_new_tid"))) &&
	    note_running(p))
		return 0;
	return kerf_fail(err, errno, "the kernel refuses it (%m)" ENGINE_REMEDY "Linux 5.8");
}

int host_pids_open(struct host_pids *p, struct recorder *r, struct kerf_err *err)
{
	int result = load(p, r, err);
	return result == 0
		       ? 0
		       : kerf_fail(
				 err, -result,
				 "in a PID namespace, it takes BPF and that namespace's /proc to tell whose an event is: %s",
				 err->message);
}

void host_pids_close(struct host_pids *p)
{
	bpf_link__destroy(p->forks);
	bpf_object__close(p->object);
}

pid_t host_pids_inward(const struct host_pids *p, pid_t host_tid)
{
	pid_t tid = 0;
	bpf_map_lookup_elem(p->map_fd, &host_tid, &tid);
	return tid;
}

pid_t host_pids_outward(const struct host_pids *p, pid_t tid)
{
	return host_pids_inward(p, -tid);
}
