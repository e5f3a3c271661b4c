/* Reading files of /proc, and picking numbers out of them. */
#pragma once

#include <sys/types.h>

#include "format/buffer.h"

struct procfs {
	int fd;		    /* of the folder; -1 if there is none */
	bool has_our_pids;  /* false where it was mounted for another PID namespace */
	struct buffer text; /* of the last file */
};

void procfs_open(struct procfs *procfs, const char *path);
void procfs_close(struct procfs *procfs);

/* A file's text, valid until the next read; NULL and errno if it cannot be had. */
const char *procfs_read(struct procfs *procfs, const char *path);
/* The same for a process's file, or a thread's if tid is not 0, and up to about limit bytes. */
const char *procfs_read_task(struct procfs *procfs, pid_t pid, pid_t tid, const char *name,
			     size_t limit);

/* As a limit: the kernel makes this file whole in one read. */
#define PROCFS_SMALL 0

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

struct process_stat {
	char state;
	int64_t parent, threads, start_ticks, rss_pages;
};

/* False if the text is not that of a stat file. */
bool procfs_parse_stat(const char *text, struct process_stat *ret);
