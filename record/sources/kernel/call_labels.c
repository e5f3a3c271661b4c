/* The constants are those of the machine that the recorder is built for. */
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "record/sources/kernel/kernel.h"

/* clang-format off */
#define L(constant) { (uint64_t)(constant), #constant }
#define LABELS(name, ...) static const struct kerf_label name[] = { __VA_ARGS__ }

LABELS(folders, L(AT_FDCWD));
LABELS(opens, L(O_RDONLY), L(O_WRONLY), L(O_RDWR), L(O_CREAT), L(O_EXCL), L(O_NOCTTY), L(O_TRUNC),
       L(O_APPEND), L(O_NONBLOCK), L(O_SYNC), L(O_DSYNC), L(O_DIRECT), L(O_NOFOLLOW), L(O_NOATIME),
       L(O_CLOEXEC), L(O_PATH), L(O_TMPFILE), L(O_DIRECTORY));
LABELS(descriptors, L(O_NONBLOCK), L(O_DIRECT), L(O_CLOEXEC));
LABELS(lookups, L(AT_SYMLINK_NOFOLLOW), L(AT_NO_AUTOMOUNT), L(AT_EMPTY_PATH));
LABELS(removals, L(AT_REMOVEDIR));
LABELS(accesses, L(F_OK), L(R_OK), L(W_OK), L(X_OK));
LABELS(protections, L(PROT_NONE), L(PROT_READ), L(PROT_WRITE), L(PROT_EXEC));
LABELS(mappings, L(MAP_SHARED), L(MAP_PRIVATE), L(MAP_FIXED), L(MAP_ANONYMOUS), L(MAP_NORESERVE),
       L(MAP_POPULATE), L(MAP_DENYWRITE), L(MAP_LOCKED), L(MAP_STACK), L(MAP_HUGETLB));
LABELS(advice, L(MADV_NORMAL), L(MADV_RANDOM), L(MADV_SEQUENTIAL), L(MADV_WILLNEED),
       L(MADV_DONTNEED), L(MADV_FREE), L(MADV_HUGEPAGE), L(MADV_NOHUGEPAGE));
LABELS(seeks, L(SEEK_SET), L(SEEK_CUR), L(SEEK_END), L(SEEK_DATA), L(SEEK_HOLE));
LABELS(controls, L(F_DUPFD), L(F_DUPFD_CLOEXEC), L(F_GETFD), L(F_SETFD), L(F_GETFL), L(F_SETFL),
       L(F_GETLK), L(F_SETLK), L(F_SETLKW), L(F_GETPIPE_SZ), L(F_SETPIPE_SZ));
LABELS(requests, L(TCGETS), L(TCSETS), L(TCSETSW), L(TIOCGWINSZ), L(TIOCGPGRP), L(TIOCSPGRP),
       L(FIONREAD), L(FIONBIO), L(FIOCLEX), L(FIONCLEX));
LABELS(signals, L(SIGHUP), L(SIGINT), L(SIGQUIT), L(SIGILL), L(SIGTRAP), L(SIGABRT), L(SIGBUS),
       L(SIGFPE), L(SIGKILL), L(SIGUSR1), L(SIGSEGV), L(SIGUSR2), L(SIGPIPE), L(SIGALRM),
       L(SIGTERM), L(SIGCHLD), L(SIGCONT), L(SIGSTOP), L(SIGTSTP), L(SIGTTIN), L(SIGTTOU),
       L(SIGURG), L(SIGPROF), L(SIGWINCH), L(SIGIO), L(SIGSYS));
LABELS(masks, L(SIG_BLOCK), L(SIG_UNBLOCK), L(SIG_SETMASK));
LABELS(clocks, L(CLOCK_REALTIME), L(CLOCK_MONOTONIC), L(CLOCK_PROCESS_CPUTIME_ID),
       L(CLOCK_THREAD_CPUTIME_ID), L(CLOCK_MONOTONIC_RAW), L(CLOCK_BOOTTIME));
LABELS(futexes, L(FUTEX_WAIT), L(FUTEX_WAKE), L(FUTEX_WAIT_PRIVATE), L(FUTEX_WAKE_PRIVATE),
       L(FUTEX_WAIT_BITSET), L(FUTEX_WAIT_BITSET_PRIVATE), L(FUTEX_WAIT_BITSET|FUTEX_CLOCK_REALTIME),
       L(FUTEX_WAIT_BITSET_PRIVATE|FUTEX_CLOCK_REALTIME), L(FUTEX_CMP_REQUEUE_PRIVATE),
       L(FUTEX_LOCK_PI_PRIVATE), L(FUTEX_UNLOCK_PI_PRIVATE));
LABELS(families, L(AF_UNIX), L(AF_INET), L(AF_INET6), L(AF_NETLINK), L(AF_PACKET));
LABELS(sockets, L(SOCK_SEQPACKET), L(SOCK_RAW), L(SOCK_STREAM), L(SOCK_DGRAM), L(SOCK_CLOEXEC),
       L(SOCK_NONBLOCK));
LABELS(waits, L(WNOHANG), L(WUNTRACED), L(WEXITED), L(WCONTINUED), L(WNOWAIT));
LABELS(clones, L(CLONE_VM), L(CLONE_FS), L(CLONE_FILES), L(CLONE_SIGHAND), L(CLONE_VFORK),
       L(CLONE_THREAD), L(CLONE_SYSVSEM), L(CLONE_SETTLS), L(CLONE_PARENT_SETTID),
       L(CLONE_CHILD_CLEARTID), L(CLONE_CHILD_SETTID), L(CLONE_NEWNS), L(CLONE_NEWPID),
       L(CLONE_NEWNET), L(CLONE_NEWUSER), L(SIGCHLD));
LABELS(limits, L(RLIMIT_CPU), L(RLIMIT_STACK), L(RLIMIT_CORE), L(RLIMIT_NPROC), L(RLIMIT_NOFILE),
       L(RLIMIT_MEMLOCK), L(RLIMIT_AS));

#define ONE_OF(labels) labels, COUNT_OF(labels), NULL
#define FLAGS(labels) labels, COUNT_OF(labels), ""
/* clang-format on */

static const struct {
	const char *calls, *fields; /* extended globs */
	const struct kerf_label *labels;
	uint32_t count;
	const char *zero_mask; /* NULL unless they are bits */
} rows[] = {
	{ "!(dup*)", "?(old|new|from_|to_)dfd", ONE_OF(folders) },
	{ "open?(at)", "flags", opens, COUNT_OF(opens), "3" },
	{ "@(pipe2|dup3|accept4|eventfd2|epoll_create1)", "flags", FLAGS(descriptors) },
	{ "@(newfstatat|statx|faccessat2|fchownat|utimensat)", "flag?(s)", FLAGS(lookups) },
	{ "unlinkat", "flag", FLAGS(removals) },
	{ "?(f)access*", "mode", FLAGS(accesses) },
	{ "*", "prot", FLAGS(protections) },
	{ "mmap*", "flags", FLAGS(mappings) },
	{ "madvise", "behavior", ONE_OF(advice) },
	{ "*", "whence", ONE_OF(seeks) },
	{ "fcntl*", "cmd", ONE_OF(controls) },
	{ "ioctl", "cmd", ONE_OF(requests) },
	{ "*", "sig", ONE_OF(signals) },
	{ "rt_sigprocmask", "how", ONE_OF(masks) },
	{ "*", "which_clock", ONE_OF(clocks) },
	{ "futex", "op", ONE_OF(futexes) },
	{ "socket*", "family", ONE_OF(families) },
	{ "socket*", "type", FLAGS(sockets) },
	{ "wait*", "options", FLAGS(waits) },
	{ "@(clone|unshare)", "*_flags", FLAGS(clones) },
	{ "*rlimit*", "resource", ONE_OF(limits) },
};

int calls_label(struct tap *tap, struct arena *arena, struct kerf_err *err)
{
	struct layout *l = &tap->layout;
	const char *call = tap->event->name + strlen("sys_enter_");
	for (size_t r = 0; r < COUNT_OF(rows); r++) {
		bool applies = fnmatch(rows[r].calls, call, FNM_EXTMATCH) == 0;
		for (uint32_t i = 0; applies && i < l->type.field_count; i++) {
			struct kerf_field *field = &l->fields[i];
			if (field->kind > KERF_UNSIGNED ||
			    fnmatch(rows[r].fields, field->name, FNM_EXTMATCH))
				continue;
			field->labels = rows[r].labels;
			field->label_count = rows[r].count;
			if (!layout_mark_flags(l, (int)i, rows[r].zero_mask, arena))
				return kerf_no_memory(err);
		}
	}
	return 0;
}
