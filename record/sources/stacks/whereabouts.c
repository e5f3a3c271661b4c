#include "record/sources/stacks/whereabouts.h"

#include <stdio.h>
#include <sys/stat.h>

#include "format/cleanup.h"
#include "record/mounts.h"

#define MOST_MOUNTS_BYTES (4u << 20)

/* The caller frees it. NULL unless such a file is there. */
static char *if_there(const char *folder, const char *rest)
{
	char *path;
	if (asprintf(&path, "%s%s", strcmp(folder, "/") ? folder : "", rest) < 0)
		return NULL;
	if (access(path, F_OK) == 0)
		return path;
	free(path);
	return NULL;
}

/* The first layer that has it. An image's layers outlive its containers. */
static char *search_layers(const struct mount *mount, const char *inner)
{
	static const char *const keys[] = { "upperdir=", "lowerdir=", "lowerdir+=" };
	const char *end = mount->options + mount->options_len;
	char *found = NULL, layer[PATH_MAX];
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		for (const char *at = mount->options;
		     !found && (at = memmem(at, (size_t)(end - at), keys[i], strlen(keys[i])));) {
			at += strlen(keys[i]) - 1;
			do {
				size_t len = strcspn(++at, ":,\n");
				mounts_unescape(layer, sizeof(layer), at, len);
				found = *layer == '/' ? if_there(layer, inner) : NULL;
				at += len;
			} while (!found && *at == ':');
		}
	return found;
}

static char *search_own_mounts(struct procfs *procfs, const char *device, const char *inner)
{
	struct mount own;
	char *found = NULL;
	for (const char *text = procfs_read(procfs, "self/mountinfo"), *rest;
	     !found && mounts_next(&text, &own);)
		if (!strcmp(own.device, device) && (rest = path_below(inner, own.root)))
			found = if_there(own.folder, rest);
	return found;
}

/* Of the mounts that a path is below, the innermost and then the latest hides the others. */
static char *search_mounts(struct procfs *procfs, pid_t pid, const char *path)
{
	struct mount mount, best = { .device = "" };
	const char *rest = NULL;
	for (const char *text = procfs_read_task(procfs, pid, 0, "mountinfo", MOST_MOUNTS_BYTES),
			*below;
	     mounts_next(&text, &mount);)
		if ((below = path_below(path, mount.folder)) && (!rest || below >= rest)) {
			rest = below;
			best = mount;
		}
	char inner[2 * PATH_MAX];
	if (!rest)
		return NULL;
	snprintf(inner, sizeof(inner), "%s%s", strcmp(best.root, "/") ? best.root : "", rest);
	return (strcmp(best.type, "overlay") ? NULL : search_layers(&best, inner))
		       ?: search_own_mounts(procfs, best.device, inner);
}

char *whereabouts_find(struct procfs *procfs, pid_t pid, const char *path)
{
	char link[32], root[PATH_MAX] = "", within[PATH_MAX + 32];
	struct stat own, its;
	snprintf(link, sizeof(link), "/proc/%d/root", pid);
	snprintf(within, sizeof(within), "%s%s", link, path);
	if (!procfs->has_our_pids || stat(within, &its) < 0 ||
	    (stat(path, &own) == 0 && own.st_dev == its.st_dev && own.st_ino == its.st_ino))
		return NULL;

	bool is_chroot = readlink(link, root, sizeof(root) - 1) > 1;
	return search_mounts(procfs, pid, path)
		       ?: (is_chroot ? if_there(root, path) : NULL) ?: strdup(within);
}
