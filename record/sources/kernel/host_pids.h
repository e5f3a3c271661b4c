/* Tracepoints speak of the host's tids. In another PID namespace, BPF tells which is which. */
#pragma once

#include "record/recorder.h"

/* Starts as { 0 }. */
struct host_pids {
	struct bpf_object *object;
	struct bpf_link *forks;
	int map_fd;
};

/* Close them even if this fails. */
int host_pids_open(struct host_pids *pids, struct recorder *recorder, struct kerf_err *err);
void host_pids_close(struct host_pids *pids);

/* From the host's tid to the recorder's, and back, also for a while after an exit. 0 for none. */
pid_t host_pids_inward(const struct host_pids *pids, pid_t host_tid);
pid_t host_pids_outward(const struct host_pids *pids, pid_t tid);
