/* An engine follows processes, and tells the workload of each fork, exec and exit. */
#pragma once

#include <stdbool.h>
#include <string.h>
#include <sys/types.h>

#include "format/error.h"

struct recorder;

/* From attach: the engine has met this thread by itself, and will report it. */
#define ALREADY_FOLLOWED 1

/* Only open and close are required, and collect unless it is blind. */
struct engine_ops {
	const char *name;  /* as typed after --engine */
	const char *gives; /* for doctor */
	const char *lacks; /* for the line that tells what is not recorded; NULL for nothing */
	/* It holds each process before that runs, and again before it is reaped. */
	bool stops;
	/* It sees no fork, exec or exit, but the command's own. */
	bool is_blind;
	/* It follows a command or -p, and no whole system. */
	bool needs_roots;
	/* One that does not stop processes is asked this often for what has happened. */
	int64_t poll_ns;

	/*
	 * Takes hold of the launcher's waiting child and of the whole system, as far as they are
	 * wanted, and checks that it could attach to the scope's pids. A failure leaves all as it
	 * was, and says what would allow it after ENGINE_REMEDY.
	 */
	int (*open)(struct recorder *recorder, void **ret, struct kerf_err *err);
	/* Follows a running thread, and what it starts. -ESRCH if it is gone or a zombie. */
	int (*attach)(void *engine, pid_t pid, pid_t tid, struct kerf_err *err);
	/* The command's exec has succeeded. */
	int (*launched)(void *engine, struct kerf_err *err);
	/* Reports all that has happened until now. One that stops may leave some, and give 1. */
	int (*collect)(void *engine, struct kerf_err *err);
	void (*close)(void *engine);
};

#define ENGINE_REMEDY "; it needs "

/* How much of a message comes before its remedy. */
static inline int engine_reason_len(const char *message)
{
	return (int)((strstr(message, ENGINE_REMEDY) ?: strchr(message, '\0')) - message);
}

extern const struct engine_ops bpf_engine, ptrace_engine, perf_engine, ftrace_engine, none_engine;
/* In the order that auto tries them. It ends with NULL. */
extern const struct engine_ops *const engines[];

/* Opens the engine that the options name, or else the first that works. */
int engine_open(struct recorder *recorder, struct kerf_err *err);
/* Brings the workload up to date, where it can lag behind. */
int engine_catch_up(struct recorder *recorder, struct kerf_err *err);
