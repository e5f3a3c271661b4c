#include "record/cgroups.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "format/cleanup.h"
#include "record/mounts.h"

static size_t without_last_slashes(const char *path)
{
	size_t len = strlen(path);
	while (len && path[len - 1] == '/')
		len--;
	return len;
}

/* Steps to the next mount of cgroup2 in the text of a mountinfo file. */
static bool next_mount(const char **text, struct mount *ret)
{
	for (struct mount mount; mounts_next(text, &mount);)
		if (!strcmp(mount.type, "cgroup2")) {
			*ret = mount;
			return true;
		}
	return false;
}

/* 1 if this mount has the cgroup. real is the word as a real folder, or NULL. */
static int open_in(const struct mount *mount, const char *word, const char *real,
		   struct cgroup *ret)
{
	char folder[2 * PATH_MAX], rooted[PATH_MAX], resolved[PATH_MAX];
	struct statfs fs;
	snprintf(rooted, sizeof(rooted), "%s%s", *word == '/' ? "" : "/", word);
	const char *rest = real ? path_below(real, mount->folder) : NULL;
	if (!rest && !(rest = path_below(rooted, mount->root)))
		return 0;

	snprintf(folder, sizeof(folder), "%s%s", mount->folder, rest);
	AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || fstatfs(fd, &fs) < 0 || fs.f_type != CGROUP2_SUPER_MAGIC ||
	    !realpath(folder, resolved) || !(rest = path_below(resolved, mount->folder)))
		return 0;
	if (asprintf(&ret->path, "%.*s%s", (int)without_last_slashes(mount->root), mount->root,
		     rest) < 0) {
		ret->path = NULL;
		return -ENOMEM;
	}
	ret->fd = TAKE_FD(fd);
	return 1;
}

int cgroup_open(struct procfs *procfs, const char *word, struct cgroup *ret, struct kerf_err *err)
{
	AUTO_FREE char *real = realpath(word, NULL);
	const char *text = procfs_read(procfs, "self/mountinfo");
	struct mount mount = { .folder = "" };
	struct statfs fs;
	*ret = (struct cgroup){ .fd = -1 };
	if (real && statfs(real, &fs) == 0 && fs.f_type == CGROUP_SUPER_MAGIC)
		return kerf_fail(err, EINVAL,
				 "%s is of cgroup v1; give the path after 0:: in /proc/PID/cgroup",
				 word);

	while (*word && next_mount(&text, &mount)) {
		int found = open_in(&mount, word, real, ret);
		if (found)
			return found < 0 ? kerf_no_memory(err) : 0;
	}
	if (*word && !*mount.folder)
		return kerf_fail(err, ENOENT, "cgroup2 is not mounted");
	return kerf_fail(
		err, ENOENT,
		"there is no cgroup '%s'; a process's stands after 0:: in /proc/PID/cgroup", word);
}

void cgroup_close(struct cgroup *cgroup)
{
	if (cgroup->path)
		close(cgroup->fd);
	free(TAKE_PTR(cgroup->path));
}

bool cgroup_holds(const struct cgroup *cgroup, const char *path, size_t len)
{
	size_t own_len = strlen(cgroup->path);
	return path && len >= own_len && !memcmp(path, cgroup->path, own_len) &&
	       (len == own_len || path[own_len] == '/');
}

int cgroup_is_child(const struct dirent *entry)
{
	return entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
	       strcmp(entry->d_name, "..") != 0;
}

static bool list_below(int parent, const char *name, struct pids *pids)
{
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder) {
		cleanup_close(&fd);
		return true;
	}

	/* Its files are read as those of /proc are. */
	struct procfs files = { .fd = fd };
	bool fits = pids_add_words(pids, procfs_read(&files, "cgroup.procs"));
	buffer_free(&files.text);
	for (const struct dirent *entry; fits && (entry = readdir(folder));)
		if (cgroup_is_child(entry))
			fits = list_below(fd, entry->d_name, pids);
	closedir(folder);
	return fits;
}

bool cgroup_list(const struct cgroup *cgroup, struct pids *pids)
{
	return list_below(cgroup->fd, ".", pids);
}
