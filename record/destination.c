#include "record/destination.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "format/cleanup.h"

static int take_stdout(struct destination *d, struct kerf_err *err)
{
	d->name = "standard output";
	if (isatty(STDOUT_FILENO))
		return kerf_fail(err, EINVAL,
				 "-o -: standard output is a terminal; pipe or redirect it");
	d->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
	if (d->fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		return kerf_fail(err, errno, "cannot write to standard output: %m");
	return 0;
}

/* A device, a pipe or a name such as /dev/fd/3 is written as it is. Other links are replaced. */
static bool is_stream(const char *path)
{
	struct stat st;
	if (stat(path, &st) == 0 && !S_ISREG(st.st_mode))
		return true;
	return !strcmp(path, "/dev/stdout") || !strncmp(path, "/dev/fd/", 8) ||
	       !strncmp(path, "/proc/", 6);
}

static int set_aside(struct destination *d, struct kerf_err *err)
{
	AUTO_FREE char *name = NULL;
	if (asprintf(&name, "%s.old.%d", d->path, getpid()) < 0)
		return kerf_no_memory(err);
	if (rename(d->path, name) < 0)
		return kerf_fail(err, errno,
				 "cannot move the earlier %s aside: %m; name another file with -o",
				 d->path);
	d->set_aside = TAKE_PTR(name);
	return 0;
}

int destination_open(struct destination *d, const char *path, struct kerf_err *err)
{
	*d = (struct destination){ .fd = -1, .path = path, .name = path };
	if (!strcmp(path, "-"))
		return take_stdout(d, err);

	bool stream = is_stream(path);
	struct stat st;
	if (!stream && lstat(path, &st) == 0)
		TRY(set_aside(d, err));
	d->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | (stream ? O_TRUNC : O_CREAT | O_EXCL),
		     0600);
	if (d->fd < 0)
		return kerf_fail(err, errno, "cannot write %s: %m; name another file with -o",
				 path);
	d->created = !stream;
	return 0;
}

int destination_commit(struct destination *d, struct kerf_err *err)
{
	AUTO_FREE char *earlier = TAKE_PTR(d->set_aside), *old = NULL;
	d->created = false;
	if (earlier && (asprintf(&old, "%s.old", d->path) < 0 || rename(earlier, old) < 0))
		return kerf_fail(err, errno, "cannot make %s.old: %m; the earlier trace is %s",
				 d->path, earlier);
	return 0;
}

int destination_close(struct destination *d, struct kerf_err *err)
{
	AUTO_FREE char *earlier = TAKE_PTR(d->set_aside);
	if (d->created)
		unlink(d->path);
	if (earlier)
		rename(earlier, d->path);
	return d->fd >= 0 && close(TAKE_FD(d->fd)) < 0 ? kerf_fail(err, errno, "%m") : 0;
}
