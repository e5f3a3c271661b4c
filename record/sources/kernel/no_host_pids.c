/* In the place of host_pids.c, in a recorder without BPF. */
#include "record/sources/kernel/host_pids.h"

int host_pids_open(struct host_pids *pids UNUSED, struct recorder *recorder UNUSED,
		   struct kerf_err *err)
{
	return kerf_fail(
		err, ENOTSUP,
		"tracepoints give the host's pids" ENGINE_REMEDY
		"the host's PID namespace, with /proc, or a recorder that is built with BPF");
}

void host_pids_close(struct host_pids *pids UNUSED)
{
}

pid_t host_pids_inward(const struct host_pids *pids UNUSED, pid_t host_tid UNUSED)
{
	return 0;
}

pid_t host_pids_outward(const struct host_pids *pids UNUSED, pid_t tid UNUSED)
{
	return 0;
}
