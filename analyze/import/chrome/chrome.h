/* Chrome's trace event format: what its files share. */
#pragma once

#include "analyze/import/sink.h"

/* The category of Kerf's own export for a process's life. Others that start so are pairs. */
#define CHROME_OWN "kerf."
#define CHROME_PROCESS CHROME_OWN "process"
#define CHROME_LOSS CHROME_OWN "loss"
/* It has what belongs to no process under the first of these, and each CPU under the second. */
#define SYSTEM_PID 0x3ffffffe
#define CPUS_PID 0x3fffffff

/* Whether a file's first bytes are such a trace. */
bool chrome_is_in(const char *head);

/* Starts as { 0 }, but for the sink. */
struct chrome_events {
	struct sink *sink;
	struct shape shape;
	struct slots ids; /* for the pids and tids that are no such numbers */
	struct slots named;
	uint64_t without_time;
};

struct json_object;

/* 0 if it is no event. */
int chrome_take(struct chrome_events *events, struct json_object *event);
/* It points into the object and the arena. */
struct kerf_value chrome_value(struct json_object *object, int depth, struct arena *arena);
