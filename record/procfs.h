/* Reading files of /proc, and picking numbers out of them. */
#pragma once

#include <sys/types.h>

#include "format/buffer.h"

/* The files of a process that can be held open. */
enum held_file {
	HELD_STAT,
	HELD_NETWORK, /* the link itself */
	HELD_STATUS,
	HELD_SCHEDSTAT,
	HELD_SCHED,
	HELD_IO, /* its first thread's */
	HELD_FILES
};

#define HELD_PROCESSES 16

struct procfs {
	int fd;		    /* of the folder; -1 if there is none */
	bool has_our_pids;  /* false where it was mounted for another PID namespace */
	bool is_foreign;    /* its processes are recorded all the same, by its pids */
	pid_t hidden_pid;   /* then: the command's, which means another process there */
	struct buffer text; /* of the last file */
	struct held_files {
		pid_t pid; /* 0 for none, and -1 for one that has gone */
		int fds[HELD_FILES];
	} held[HELD_PROCESSES];
};

void procfs_open(struct procfs *procfs, const char *path);
void procfs_close(struct procfs *procfs);

/* A file's text, valid until the next read; NULL and errno if it cannot be had. */
const char *procfs_read(struct procfs *procfs, const char *path);
/* The same for a process's file, or a thread's if tid is not 0, and up to about limit bytes. */
const char *procfs_read_task(struct procfs *procfs, pid_t pid, pid_t tid, const char *name,
			     size_t limit);

/*
 * Opens a process's files up to this one ahead of their reading, which then takes a third of the
 * time. Another process may take their place. Let go of them before the pid can be used again.
 */
void procfs_hold(struct procfs *procfs, pid_t pid, enum held_file last);
bool procfs_holds(const struct procfs *procfs, pid_t pid, enum held_file file);
/* Closing takes a while, and so is left to procfs_tidy(), for when nobody waits. */
void procfs_let_go(struct procfs *procfs, pid_t pid);
void procfs_tidy(struct procfs *procfs);

/* As a limit: the kernel makes this file whole in one read. */
#define PROCFS_SMALL 0

/* The inode that stands for a process's namespace of a kind, such as "net"; 0 if unknown. */
ino_t procfs_namespace(const struct procfs *procfs, pid_t pid, const char *kind);
/* The value of a file below sys/kernel; otherwise where there is none. */
int64_t procfs_setting(struct procfs *procfs, const char *name, int64_t otherwise);

/* Each of these takes NULL for text, and gives -1 for a number that is not there. */

/* Reads count numbers from text, within its line. Gives how many there were. */
size_t procfs_numbers(const char *text, int64_t *numbers, size_t count);
/* What follows key on the line that starts with it; NULL if there is none. */
const char *procfs_line(const char *text, const char *key);
int64_t procfs_value(const char *text, const char *key);
/* The last number on that line. */
int64_t procfs_last_value(const char *text, const char *key);

/* Arithmetic in which -1, for unknown, spreads. */
static inline int64_t known_times(int64_t number, int64_t factor)
{
	int64_t product;
	return number < 0 || __builtin_mul_overflow(number, factor, &product) ? -1 : product;
}

static inline int64_t known_plus(int64_t a, int64_t b)
{
	int64_t sum;
	return a < 0 || b < 0 || __builtin_add_overflow(a, b, &sum) ? -1 : sum;
}

/* A line of a maps file. */
struct mapping {
	uint64_t start, end, offset, device, inode;
	char rights[5];
	const char *path; /* the rest of the line */
};

bool mapping_parse(const char *line, struct mapping *ret);

struct process_stat {
	char state;
	bool is_exiting; /* it may be long before it is a zombie */
	char comm[64];
	int64_t parent, minor_faults, major_faults, nice, threads, virtual_bytes, rss_pages;
	int64_t user_ticks, system_ticks, children_ticks, start_ticks, iowait_ticks;
	int64_t argv_start, argv_end, environment_end; /* addresses; 0 or less where hidden */
};

/* False if the text is not that of a stat file. */
bool procfs_parse_stat(const char *text, struct process_stat *ret);

static inline bool procfs_read_stat(struct procfs *procfs, pid_t pid, pid_t tid,
				    struct process_stat *ret)
{
	return procfs_parse_stat(procfs_read_task(procfs, pid, tid, "stat", PROCFS_SMALL), ret);
}
