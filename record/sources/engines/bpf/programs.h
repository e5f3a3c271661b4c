/* Loading the BPF programs that the recorder carries, and sharing memory with them. */
#pragma once

#include "record/recorder.h"
#include "record/sources/engines/bpf/news.h"

#define PROGRAM_COUNT 5

/* Starts as { 0 }. */
struct programs {
	struct bpf_object *object;
	struct bpf_link *links[PROGRAM_COUNT];
	struct shared *shared;
	int ring_fd;
};

/* They see nothing until shared names a PID namespace. Close them even if this fails. */
int programs_open(struct programs *programs, struct kerf_err *err);
void programs_close(struct programs *programs);

/* How many events the programs have had no room for, or the kernel has not run them for. */
uint64_t programs_lost(const struct programs *programs);
