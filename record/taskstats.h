/* A process's delays and switches over all its threads, ended ones too, from the kernel's
 * taskstats. */
#pragma once

#include "record/usage.h"

struct taskstats_link {
	int fd; /* -1 where it is not to be had */
	uint16_t family;
};

/* It takes CAP_NET_ADMIN, in the host's network namespace. */
void taskstats_open(struct taskstats_link *taskstats);
void taskstats_close(struct taskstats_link *taskstats);

/* Of a process, or with is_thread of one thread. What it does not tell is unknown. */
struct thread_usage taskstats_ask(const struct taskstats_link *taskstats, pid_t id, bool is_thread);
/* The same from the bytes of a struct taskstats, of whatever version. */
struct thread_usage taskstats_parse(const void *reply, size_t len);
