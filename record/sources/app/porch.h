/* The door's listening sockets in one network namespace: an abstract name reaches no further. */
#pragma once

#include "record/recorder.h"

enum {
	PORCH_OWN,
	PORCH_PUBLIC, /* -1 where all the public names are taken */
	PORCH_SOCKETS
};

struct porch {
	int fds[PORCH_SOCKETS];
	ino_t network;
	pid_t witness; /* a recorded process in that namespace; 0 for the recorder's own */
};

/* In a process's namespace, or with 0 in the recorder's. Close it even if this fails. */
int porch_open(struct porch *porch, struct recorder *recorder, pid_t pid, struct kerf_err *err);
void porch_close(struct porch *porch);

/* Whether anyone listens at a name in a process's namespace, or with 0 in the recorder's. */
bool porch_is_taken(struct recorder *recorder, pid_t pid, const char *name);
