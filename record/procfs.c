#include "record/procfs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "format/cleanup.h"

#define PF_EXITING 4
#define READ_BYTES 8192
#define MAX_SYSTEM_FILE_BYTES (64u << 20)

void procfs_open(struct procfs *procfs, const char *path)
{
	char self[16] = "";
	*procfs = (struct procfs){ .fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) };
	procfs->has_our_pids = readlinkat(procfs->fd, "self", self, sizeof(self) - 1) > 0 &&
			       strtol(self, NULL, 10) == getpid();
}

static const char *const held_names[HELD_FILES] = { "stat",	 "ns/net", "status",
						    "schedstat", "sched",  "io" };

static void vacate(struct held_files *held)
{
	for (size_t i = 0; i < HELD_FILES && held->pid; i++)
		cleanup_close(&held->fds[i]);
	held->pid = 0;
}

void procfs_close(struct procfs *procfs)
{
	for (size_t i = 0; i < HELD_PROCESSES; i++)
		vacate(&procfs->held[i]);
	cleanup_close(&procfs->fd);
	buffer_free(&procfs->text);
}

static const char *read_file(struct procfs *procfs, int fd, size_t limit)
{
	struct buffer *text = &procfs->text;
	if (fd < 0)
		return NULL;

	text->len = 0;
	for (bool more = true; more;) {
		size_t room = MAX(READ_BYTES, text->len);
		char *end = buffer_reserve(text, room);
		ssize_t got = end ? pread(fd, end, room, (off_t)text->len) : -1;
		if (got < 0)
			return NULL;
		text->len += (size_t)got;
		more = limit == PROCFS_SMALL ? (size_t)got == room : got && text->len <= limit;
	}
	return buffer_string(text);
}

const char *procfs_read(struct procfs *procfs, const char *path)
{
	AUTO_CLOSE int fd = openat(procfs->fd, path, O_RDONLY | O_CLOEXEC);
	return read_file(procfs, fd, MAX_SYSTEM_FILE_BYTES);
}

static int open_task_file(const struct procfs *procfs, pid_t pid, pid_t tid, const char *name,
			  int flags)
{
	char path[64];
	if (tid)
		snprintf(path, sizeof(path), "%d/task/%d/%s", pid, tid, name);
	else
		snprintf(path, sizeof(path), "%d/%s", pid, name);
	errno = ENOENT;
	return procfs->has_our_pids || (procfs->is_foreign && pid != procfs->hidden_pid)
		       ? openat(procfs->fd, path, flags | O_CLOEXEC)
		       : -1;
}

void procfs_hold(struct procfs *procfs, pid_t pid, enum held_file last)
{
	struct held_files *held = &procfs->held[pid % HELD_PROCESSES];
	if (held->pid != pid) {
		vacate(held);
		held->pid = pid;
		memset(held->fds, 0xff, sizeof(held->fds));
	}
	for (enum held_file i = 0; i <= last; i++)
		if (held->fds[i] < 0)
			held->fds[i] =
				open_task_file(procfs, pid, i == HELD_IO ? pid : 0, held_names[i],
					       i == HELD_NETWORK ? O_PATH | O_NOFOLLOW : O_RDONLY);
}

bool procfs_holds(const struct procfs *procfs, pid_t pid, enum held_file file)
{
	const struct held_files *held = &procfs->held[pid % HELD_PROCESSES];
	return held->pid == pid && held->fds[file] >= 0;
}

void procfs_let_go(struct procfs *procfs, pid_t pid)
{
	if (procfs->held[pid % HELD_PROCESSES].pid == pid)
		procfs->held[pid % HELD_PROCESSES].pid = -1;
}

void procfs_tidy(struct procfs *procfs)
{
	for (size_t i = 0; i < HELD_PROCESSES; i++)
		if (procfs->held[i].pid < 0)
			vacate(&procfs->held[i]);
}

static int find_held(const struct procfs *procfs, pid_t pid, pid_t tid, const char *name)
{
	const struct held_files *held = &procfs->held[pid % HELD_PROCESSES];
	for (enum held_file i = 0; i < HELD_FILES && held->pid == pid && pid; i++) {
		/* The others are the same for a process and for its first thread. */
		bool fits = i == HELD_IO ? tid == pid : !tid || (tid == pid && i != HELD_STAT);
		if (fits && !strcmp(name, held_names[i]))
			return held->fds[i];
	}
	return -1;
}

const char *procfs_read_task(struct procfs *procfs, pid_t pid, pid_t tid, const char *name,
			     size_t limit)
{
	int held = find_held(procfs, pid, tid, name);
	AUTO_CLOSE int fd = held < 0 ? open_task_file(procfs, pid, tid, name, O_RDONLY) : -1;
	return read_file(procfs, held < 0 ? fd : held, limit);
}

ino_t procfs_namespace(const struct procfs *procfs, pid_t pid, const char *kind)
{
	char path[48], target[48] = "";
	int held = strcmp(kind, "net") ? -1 : find_held(procfs, pid, 0, "ns/net");
	if (held >= 0)
		*path = '\0';
	else if (pid == getpid())
		snprintf(path, sizeof(path), "self/ns/%s", kind);
	else if (procfs->has_our_pids)
		snprintf(path, sizeof(path), "%d/ns/%s", pid, kind);
	else
		return 0;

	/* As in net:[4026531840]. stat() would make the kernel build that inode. */
	const char *number =
		readlinkat(held < 0 ? procfs->fd : held, path, target, sizeof(target) - 1) > 0
			? strchr(target, '[')
			: NULL;
	return number ? (ino_t)strtoull(number + 1, NULL, 10) : 0;
}

int64_t procfs_setting(struct procfs *procfs, const char *name, int64_t otherwise)
{
	char path[64];
	int64_t value;
	snprintf(path, sizeof(path), "sys/kernel/%s", name);
	return procfs_numbers(procfs_read(procfs, path), &value, 1) ? value : otherwise;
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
		FLAGS = 9,
		MINOR_FAULTS,
		MAJOR_FAULTS = 12,
		USER = 14,
		SYSTEM,
		CHILDREN_USER,
		CHILDREN_SYSTEM,
		NICE = 19,
		THREADS,
		START = 22,
		VIRTUAL,
		RSS,
		IOWAIT = 42,
		ARGV_START = 48,
		ARGV_END,
		ENVIRONMENT_END = 51
	};
	int64_t fields[ENVIRONMENT_END - FIRST + 1];

	/* The name before it may hold anything, parentheses too. */
	const char *end = text ? strrchr(text, ')') : NULL;
	if (!end || end[1] != ' ' || !end[2] ||
	    procfs_numbers(end + 3, fields, COUNT_OF(fields)) <= RSS - FIRST)
		return false;
	*ret = (struct process_stat){
		.state = end[2],
		.is_exiting = fields[FLAGS - FIRST] & PF_EXITING,
		.parent = fields[PARENT - FIRST],
		.minor_faults = fields[MINOR_FAULTS - FIRST],
		.major_faults = fields[MAJOR_FAULTS - FIRST],
		.user_ticks = fields[USER - FIRST],
		.system_ticks = fields[SYSTEM - FIRST],
		.children_ticks =
			known_plus(fields[CHILDREN_USER - FIRST], fields[CHILDREN_SYSTEM - FIRST]),
		.iowait_ticks = fields[IOWAIT - FIRST],
		.nice = fields[NICE - FIRST],
		.virtual_bytes = fields[VIRTUAL - FIRST],
		.threads = fields[THREADS - FIRST],
		.start_ticks = fields[START - FIRST],
		.rss_pages = fields[RSS - FIRST],
		.argv_start = fields[ARGV_START - FIRST],
		.argv_end = fields[ARGV_END - FIRST],
		.environment_end = fields[ENVIRONMENT_END - FIRST],
	};
	const char *name = strchr(text, '(');
	if (name && name < end)
		memcpy(ret->comm, name + 1, MIN((size_t)(end - name - 1), sizeof(ret->comm) - 1));
	return true;
}

bool mapping_parse(const char *line, struct mapping *ret)
{
	char head[128];
	unsigned major = 0, minor = 0;
	int len = 0;
	*ret = (struct mapping){ 0 };
	snprintf(head, sizeof(head), "%.*s", (int)strcspn(line, "\n"), line);
	/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers */
	sscanf(head, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n", &ret->start,
	       &ret->end, ret->rights, &ret->offset, &major, &minor, &ret->inode, &len);
	ret->device = (uint64_t)major << 20 | minor;
	ret->path = line + len;
	return len;
}
