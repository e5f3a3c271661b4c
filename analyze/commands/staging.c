#include "analyze/commands/staging.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "format/cleanup.h"

static char doomed[PATH_MAX];

static int remove_one(const char *path, const struct stat *st UNUSED, int kind UNUSED,
		      struct FTW *place UNUSED)
{
	remove(path);
	return 0;
}

static void remove_doomed(void)
{
	if (*doomed && unlink(doomed) < 0)
		nftw(doomed, remove_one, 8, FTW_DEPTH | FTW_PHYS);
	*doomed = '\0';
}

static void on_signal(int number)
{
	remove_doomed();
	raise(number);
}

/* Beside the path, so that a rename will do. */
static int name_part(struct staging *s, const char *path, struct kerf_err *err)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGHUP };
	size_t len = strlen(path);
	while (len > 1 && path[len - 1] == '/')
		len--;
	if (!len || len > PATH_MAX - 32)
		return kerf_fail(err, EINVAL, "-o: the path is empty, or too long");
	snprintf(s->part, sizeof(s->part), "%.*s.%d.part", (int)len, path, getpid());
	stpcpy(doomed, s->part);
	signal(SIGXFSZ, SIG_IGN);
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (signal(endings[i], SIG_IGN) != SIG_IGN)
			sigaction(endings[i],
				  &(struct sigaction){ .sa_handler = on_signal,
						       .sa_flags = SA_RESETHAND },
				  NULL);
	return 0;
}

/* Such as /dev/stdout, which may stand for a file, and must not be replaced itself. */
static bool is_descriptor(const char *path)
{
	return !strncmp(path, "/proc/", strlen("/proc/")) ||
	       (!strncmp(path, "/dev/", strlen("/dev/")) &&
		strncmp(path, "/dev/shm/", strlen("/dev/shm/")) != 0);
}

int staging_open_file(struct staging *s, const char *path, struct kerf_err *err)
{
	struct stat st;
	bool is_stdout = !strcmp(path, "-"), exists = !is_stdout && stat(path, &st) == 0;
	s->path = path;
	if (is_stdout && isatty(STDOUT_FILENO))
		return kerf_fail(err, EINVAL,
				 "-o -: standard output is a terminal; pipe or redirect it");
	if (is_stdout) {
		s->fd = dup(STDOUT_FILENO);
	} else if (exists && (!S_ISREG(st.st_mode) || is_descriptor(path))) {
		s->fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY);
	} else {
		TRY(name_part(s, path, err));
		s->fd = open(s->part, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	}
	return s->fd < 0 ? kerf_fail(err, errno, "cannot write %s: %m", path) : 0;
}

static bool is_free(const char *path)
{
	DIR *folder = opendir(path);
	int count = 0;
	if (!folder)
		return errno == ENOENT;
	while (count < 3 && readdir(folder))
		count++;
	closedir(folder);
	return count < 3;
}

int staging_open_folder(struct staging *s, const char *path, struct kerf_err *err)
{
	s->path = path;
	if (!strcmp(path, "-") || !is_free(path))
		return kerf_fail(err, EEXIST,
				 "-o: this format takes a new or empty folder, which %s is not",
				 path);
	TRY(name_part(s, path, err));
	return mkdir(s->part, 0700) < 0 ? kerf_fail(err, errno, "cannot make %s: %m", path) : 0;
}

int staging_commit(struct staging *s, struct kerf_err *err)
{
	TRY(memory_check(err));
	if ((s->fd >= 0 && close(TAKE_FD(s->fd)) < 0) || (*s->part && rename(s->part, s->path) < 0))
		return kerf_fail(err, errno, "cannot write %s: %m", s->path);
	*doomed = '\0';
	return 0;
}

void staging_close(struct staging *s)
{
	cleanup_close(&s->fd);
	remove_doomed();
}
