#include "record/destination.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "format/cleanup.h"
#include "record/paths.h"
#include "record/recorder.h"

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

/* Other links than these are replaced. */
bool destination_is_stream(const char *path)
{
	struct stat st;
	if (stat(path, &st) == 0 && !S_ISREG(st.st_mode))
		return !S_ISDIR(st.st_mode);
	return !strcmp(path, "-") || paths_is_descriptor(path);
}

static int set_aside(struct destination *d, struct kerf_err *err)
{
	AUTO_FREE char *name = NULL;
	if (asprintf(&name, "%s.old.%d", d->path, getpid()) < 0)
		return kerf_no_memory(err);
	if (paths_rename(d->path, name) < 0)
		return kerf_fail(err, errno,
				 "cannot move the earlier %s aside: %s; name another file with -o",
				 d->path, paths_why());
	d->set_aside = TAKE_PTR(name);
	return 0;
}

int destination_open(struct destination *d, const char *path, struct kerf_err *err)
{
	*d = (struct destination){ .fd = -1, .path = path, .name = path };
	if (!strcmp(path, "-"))
		return take_stdout(d, err);

	bool stream = destination_is_stream(path) || paths_is_folder(path);
	struct stat st;
	if (!stream && lstat(path, &st) == 0)
		TRY(set_aside(d, err));
	d->fd = paths_open(path, O_WRONLY | O_NOCTTY | (stream ? O_TRUNC : O_CREAT | O_EXCL));
	if (d->fd < 0)
		return kerf_fail(err, errno, "cannot write %s: %s; name another file with -o", path,
				 paths_why());
	d->created = !stream;
	return 0;
}

int destination_choose(struct destination *d, struct recorder *r, struct kerf_err *err)
{
	const struct options *o = r->options;
	const struct keeping *k = &o->keeping;
	*d = (struct destination){ .fd = -1, .name = k->address ?: o->output };
	if (k->address)
		return sender_open(r, &d->outlet, err);
	if (keeping_rotates(k)) {
		d->name = "the parts";
		return rotation_open(r, &d->outlet, err);
	}
	if (k->ring_bytes && (o->output_named ? paths_is_folder(o->output) : k->socket != NULL))
		d->name = "the ring";
	else
		TRY(destination_open(d, o->output, err));
	return k->ring_bytes ? flight_open(r, d->fd, &d->outlet, err) : 0;
}

int destination_commit(struct destination *d, struct kerf_err *err)
{
	AUTO_FREE char *earlier = TAKE_PTR(d->set_aside), *old = NULL;
	d->created = false;
	d->is_committed = true;
	if (earlier && (asprintf(&old, "%s.old", d->path) < 0 || paths_rename(earlier, old) < 0))
		return kerf_fail(err, errno, "cannot make %s.old: %m; the earlier trace is %s",
				 d->path, earlier);
	return 0;
}

int destination_close(struct destination *d, struct kerf_err *err)
{
	AUTO_FREE char *earlier = TAKE_PTR(d->set_aside);
	struct outlet *outlet = TAKE_PTR(d->outlet);
	int r = outlet ? outlet->close(outlet, d->is_committed, &d->outlet_bytes, err) : 0;
	if (d->created)
		paths_unlink(d->path);
	if (earlier)
		paths_rename(earlier, d->path);
	return d->fd >= 0 && close(TAKE_FD(d->fd)) < 0 && r == 0 ? kerf_fail(err, errno, "%m") : r;
}
