/* The socket at which emitters call, and the page through which they wake the recorder. */
#pragma once

#include <pthread.h>

#include "libtrace/emit/protocol.h"
#include "record/sources/app/porch.h"

struct door_handler {
	/* A recorded process has loaded the emitter. */
	int (*greeted)(void *context, pid_t pid, struct kerf_err *err);
	/* It hands over a ring. fd is borrowed, and may be -1 or anything else. */
	int (*ring)(void *context, pid_t pid, pid_t own_pid, int fd, struct kerf_err *err);
	void *context;
};

/* Callers that have connected and not yet spoken. The oldest makes way for a new one. */
#define DOOR_MAX_CALLERS 1024

struct door {
	struct recorder *recorder;
	struct door_handler handler;
	struct welcome terms;
	ino_t network;	       /* the recorder's namespace */
	struct porch *porches; /* the first is in that one */
	size_t porch_count, porch_capacity;
	int callers[DOOR_MAX_CALLERS];
	size_t caller_count;
	struct watch knocks; /* an epoll descriptor over all of those */

	int lobby_fd;
	struct lobby *lobby;
	struct watch bell; /* an eventfd, which a thread feeds from the lobby's futex */
	pthread_t bell_thread;
	bool has_bell_thread;
	atomic_bool closing;
};

/* Close the door even if this fails. */
int door_open(struct door *door, struct recorder *recorder, const struct door_handler *handler,
	      bool use_counter, struct kerf_err *err);
/* Tells the emitters that the recording is over. */
void door_close(struct door *door);

/* Serves every request that has been made. */
int door_serve(struct door *door, struct kerf_err *err);

/* Whether it can be reached from a network namespace, given by its inode. */
bool door_is_in(const struct door *door, ino_t network);
/* The same, after trying to open it in that one, which is a process's. */
bool door_extend(struct door *door, pid_t pid, ino_t network);
/* Leaves the namespaces that have no recorded process any more: a socket would keep them alive. */
void door_withdraw(struct door *door);
/* Whether another recorder answers that process at this name. */
bool door_finds_rival(struct door *door, pid_t pid, ino_t network, const char *name);

/* An unknown number of a process's events is lost, from then until now. The first of a why is told.
 */
int door_lose(struct door *door, pid_t pid, int64_t from_ns, const char *why, struct kerf_err *err);
