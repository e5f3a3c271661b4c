#include "record/sources/engines/hindrances.h"

#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The sanitizers set aside 4 TiB of addresses or more, and hardly anything else does. */
#define SANITIZER_KIB (INT64_C(2) << 30)

static int warn(struct recorder *r, const char *name, const char *what, struct kerf_err *err)
{
	struct kerf_err text;
	error_describe(&text, EPERM, "%s under the ptrace engine; record with --engine perf", what);
	return recorder_warn(r, name, text.message, err);
}

static bool is_tracer(const struct kerf_value *comm)
{
	static const char *const names[] = { "gdb",	    "gdb-multiarch", "gdbserver", "lldb",
					     "lldb-server", "strace",	     "ltrace",	  "rr",
					     "proot" };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (value_is_text(comm, names[i]))
			return true;
	return false;
}

/* The kernel grants a traced program no privilege that its tracer lacks. */
static bool wants_privilege(pid_t pid)
{
	char path[32];
	struct stat st;
	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	if (geteuid() == 0 || stat(path, &st) < 0)
		return false;
	return (st.st_mode & S_ISUID && st.st_uid != geteuid()) ||
	       (st.st_mode & S_ISGID && st.st_mode & S_IXGRP && st.st_gid != getegid()) ||
	       getxattr(path, "security.capability", NULL, 0) > 0;
}

int hindrances_at_exec(struct recorder *r, pid_t pid, const struct image *image,
		       struct kerf_err *err)
{
	char what[160];
	bool traces = is_tracer(&image->comm);
	if (!traces && !(r->procfs.has_our_pids && wants_privilege(pid)))
		return 0;
	snprintf(what, sizeof(what), "%.*s (process %d) %s", (int)image->comm.size,
		 image->comm.text ?: "", pid,
		 traces ? "cannot trace other processes"
			: "is setuid or has capabilities, and runs without its privilege");
	return warn(r, traces ? "tracer inside" : "setuid inside", what, err);
}

int hindrances_at_exit(struct recorder *r, pid_t pid, const char *status, struct kerf_err *err)
{
	char what[160];
	unsigned long wait_status = 0;
	if (procfs_value(status, "VmSize:") < SANITIZER_KIB ||
	    ptrace(PTRACE_GETEVENTMSG, pid, 0, &wait_status) < 0 || !wait_status)
		return 0;
	snprintf(what, sizeof(what),
		 "process %d has failed and seems to have a sanitizer: LeakSanitizer always fails",
		 pid);
	return warn(r, "sanitizer inside", what, err);
}
