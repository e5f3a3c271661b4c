/* Whom a recording is about, beside its command and all that its processes start. */
#pragma once

#include "format/value.h"
#include "record/cgroups.h"
#include "record/options.h"

/* Starts as { 0 }. */
struct scope {
	struct pids pids;  /* of -p */
	bool whole_system; /* -a, or as much of it as the next two let through */
	uid_t *uids;
	size_t uid_count, uid_capacity;
	struct cgroup cgroup;
};

/* What decides whether a process is within a scope. */
struct standing {
	uid_t effective_uid;
	struct kerf_value cgroup;
};

/* own is the recorder's /proc, and procfs that of the processes. Close the scope even if this
 * fails. */
int scope_open(struct scope *scope, const struct targets *targets, struct procfs *procfs,
	       struct procfs *own, struct kerf_err *err);
void scope_close(struct scope *scope);

static inline bool scope_attaches(const struct scope *scope)
{
	return scope->whole_system || scope->pids.count;
}

static inline bool scope_filters(const struct scope *scope)
{
	return scope->uid_count || scope->cgroup.path;
}

/* Whether a process belongs to the recording, whoever started it. */
bool scope_admits(const struct scope *scope, const struct standing *standing);
/* The same, as /proc has it now. */
bool scope_admits_pid(const struct scope *scope, struct procfs *procfs, pid_t pid);
