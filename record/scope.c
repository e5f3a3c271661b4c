#include "record/scope.h"

#include <stdio.h>
#include <sys/stat.h>

#include "format/cleanup.h"
#include "record/image.h"
#include "record/users.h"

#define SEPARATORS ", \t\n"

static int add_pid(struct scope *scope, const char *word, struct procfs *procfs,
		   struct kerf_err *err)
{
	unsigned long number = word[strspn(word, "0123456789")] ? 0 : strtoul(word, NULL, 10);
	if (!number || number > INT32_MAX)
		return kerf_fail(err, EINVAL, "-p: '%.40s' is not a process id", word);

	pid_t pid = (pid_t)number;
	const char *status = procfs_read_task(procfs, pid, 0, "status", PROCFS_SMALL);
	const char *state = procfs_line(status, "State:\t");
	if (!state)
		return kerf_fail(err, ESRCH, "-p: there is no process %d", pid);
	if (procfs_value(status, "Tgid:") != pid)
		return kerf_fail(err, EINVAL, "-p: %d is a thread; its process is %d", pid,
				 (int)procfs_value(status, "Tgid:"));
	if (*state == 'Z' && procfs_value(status, "Threads:") == 1)
		return kerf_fail(err, ESRCH, "-p: process %d has ended", pid);
	if (pid == getpid() && !procfs->is_foreign)
		return kerf_fail(err, EINVAL, "-p: %d is the recorder itself", pid);
	return pids_add(&scope->pids, pid) ? 0 : kerf_no_memory(err);
}

static int add_user(struct scope *scope, const char *word, struct procfs *procfs UNUSED,
		    struct kerf_err *err)
{
	struct user user;
	TRY(user_by_word(word, "-u", &user, err));
	if (!ARRAY_RESERVE(scope->uids, scope->uid_capacity, scope->uid_count + 1))
		return kerf_no_memory(err);
	scope->uids[scope->uid_count++] = user.uid;
	return 0;
}

/* Blanks part the words too, as pidof and pgrep print them. */
static int add_each(struct scope *scope, const char *list, const char *option,
		    int (*add)(struct scope *, const char *, struct procfs *, struct kerf_err *),
		    struct procfs *procfs, struct kerf_err *err)
{
	if (!list)
		return 0;
	if (!list[strspn(list, SEPARATORS)])
		return kerf_fail(err, EINVAL, "%s has an empty list", option);
	AUTO_FREE char *copy = strdup(list);
	if (!copy)
		return kerf_no_memory(err);
	for (char *rest = copy, *word; (word = strsep(&rest, SEPARATORS));)
		if (*word)
			TRY(add(scope, word, procfs, err));
	return 0;
}

int scope_open(struct scope *scope, const struct targets *targets, struct procfs *procfs,
	       struct procfs *own, struct kerf_err *err)
{
	scope->whole_system = targets->all || targets->users || targets->cgroup;
	if ((scope->whole_system || targets->pids) && !procfs->has_our_pids && !procfs->is_foreign)
		return kerf_fail(
			err, ENOENT,
			"running processes are found through /proc, and it is not that of this PID namespace");
	TRY(add_each(scope, targets->pids, "-p", add_pid, procfs, err));
	TRY(add_each(scope, targets->users, "-u", add_user, procfs, err));
	int r = targets->cgroup ? cgroup_open(own, targets->cgroup, &scope->cgroup, err) : 0;
	return r < 0 ? kerf_fail(err, -r, "--cgroup: %s", err->message) : 0;
}

void scope_close(struct scope *scope)
{
	pids_free(&scope->pids);
	free(scope->uids);
	cgroup_close(&scope->cgroup);
}

static bool admits_user(const struct scope *scope, uid_t uid)
{
	for (size_t i = 0; i < scope->uid_count; i++)
		if (scope->uids[i] == uid)
			return true;
	return !scope->uid_count;
}

bool scope_admits(const struct scope *scope, const struct standing *standing)
{
	return scope->whole_system && admits_user(scope, standing->effective_uid) &&
	       (!scope->cgroup.path ||
		cgroup_holds(&scope->cgroup, standing->cgroup.text, standing->cgroup.size));
}

bool scope_admits_pid(const struct scope *scope, struct procfs *procfs, pid_t pid)
{
	/* A process's folder belongs to its effective user. */
	char name[16];
	struct stat st;
	snprintf(name, sizeof(name), "%d", pid);
	if (!scope->whole_system || fstatat(procfs->fd, name, &st, 0) < 0 ||
	    !admits_user(scope, st.st_uid))
		return false;
	struct standing standing = { st.st_uid, scope->cgroup.path ? image_cgroup(procfs, pid)
								   : VALUE_ABSENT };
	return scope_admits(scope, &standing);
}
