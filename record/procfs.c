#include "record/procfs.h"

#include <fcntl.h>
#include <stdio.h>

#include "format/cleanup.h"

#define READ_BYTES 8192
#define MAX_SYSTEM_FILE_BYTES (64u << 20)

void procfs_open(struct procfs *procfs, const char *path)
{
	char self[16] = "";
	*procfs = (struct procfs){ .fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) };
	procfs->has_our_pids = readlinkat(procfs->fd, "self", self, sizeof(self) - 1) > 0 &&
			       strtol(self, NULL, 10) == getpid();
}

void procfs_close(struct procfs *procfs)
{
	cleanup_close(&procfs->fd);
	buffer_free(&procfs->text);
}

static const char *read_file(struct procfs *procfs, const char *path, size_t limit)
{
	struct buffer *text = &procfs->text;
	AUTO_CLOSE int fd = openat(procfs->fd, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;

	text->len = 0;
	for (bool more = true; more;) {
		size_t room = MAX(READ_BYTES, text->len);
		char *end = buffer_reserve(text, room);
		ssize_t got = end ? read(fd, end, room) : -1;
		if (got < 0)
			return NULL;
		text->len += (size_t)got;
		more = limit == PROCFS_SMALL ? (size_t)got == room : got && text->len <= limit;
	}
	return buffer_string(text);
}

const char *procfs_read(struct procfs *procfs, const char *path)
{
	return read_file(procfs, path, MAX_SYSTEM_FILE_BYTES);
}

const char *procfs_read_task(struct procfs *procfs, pid_t pid, pid_t tid, const char *name,
			     size_t limit)
{
	char path[64];
	if (tid)
		snprintf(path, sizeof(path), "%d/task/%d/%s", pid, tid, name);
	else
		snprintf(path, sizeof(path), "%d/%s", pid, name);
	errno = ENOENT;
	return procfs->has_our_pids ? read_file(procfs, path, limit) : NULL;
}

size_t procfs_numbers(const char *text, int64_t *numbers, size_t count)
{
	size_t found = 0;
	for (; text && found < count; found++) {
		text += strspn(text, " \t");
		if (*text != '-' && (*text < '0' || *text > '9'))
			break;
		char *end;
		errno = 0;
		numbers[found] = strtoll(text, &end, 10);
		if (errno)
			numbers[found] = -1;
		text = end;
	}
	for (size_t i = found; i < count; i++)
		numbers[i] = -1;
	return found;
}

const char *procfs_line(const char *text, const char *key)
{
	for (const char *at = text; at && (at = strstr(at, key)); at++)
		if (at == text || at[-1] == '\n')
			return at + strlen(key);
	return NULL;
}

int64_t procfs_value(const char *text, const char *key)
{
	int64_t number;
	procfs_numbers(procfs_line(text, key), &number, 1);
	return number;
}

int64_t procfs_last_value(const char *text, const char *key)
{
	int64_t numbers[33]; /* PID namespaces nest 32 deep */
	size_t count = procfs_numbers(procfs_line(text, key), numbers, COUNT_OF(numbers));
	return numbers[count ? count - 1 : 0];
}

bool procfs_parse_stat(const char *text, struct process_stat *ret)
{
	/* As proc(5) numbers them. */
	enum {
		FIRST = 4,
		PARENT = 4,
		THREADS = 20,
		START = 22,
		RSS = 24
	};
	int64_t fields[RSS - FIRST + 1];

	/* The name before it may hold anything, parentheses too. */
	const char *end = text ? strrchr(text, ')') : NULL;
	if (!end || end[1] != ' ' || !end[2] ||
	    procfs_numbers(end + 3, fields, COUNT_OF(fields)) < COUNT_OF(fields))
		return false;
	*ret = (struct process_stat){
		.state = end[2],
		.parent = fields[PARENT - FIRST],
		.threads = fields[THREADS - FIRST],
		.start_ticks = fields[START - FIRST],
		.rss_pages = fields[RSS - FIRST],
	};
	return true;
}
