#include "record/paths.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "format/cleanup.h"
#include "format/error.h"

#define MOST_LINKS 40
#define FOREIGN_LINK EMLINK

/* A name in a folder that is held. */
struct spot {
	int folder;
	const char *name;
	bool is_magic; /* a link of procfs, which only the kernel can follow */
	char rest[2 * PATH_MAX];
};

static void spot_close(struct spot *spot)
{
	int saved = errno;
	cleanup_close(&spot->folder);
	errno = saved;
}

static int fail(int code)
{
	errno = code;
	return -1;
}

/* In a user namespace, the system's own links have the owner of its root folder. */
static bool is_trusted(const struct stat *link)
{
	struct stat top;
	return geteuid() || !link->st_uid || (stat("/", &top) == 0 && top.st_uid == link->st_uid);
}

static int enter(struct spot *spot, const char *name, int flags)
{
	int fd = openat(spot->folder, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);
	spot_close(spot);
	return spot->folder = fd;
}

/* 1 if the name is a link, whose target now stands in the rest, before what came after it. */
static int expand(struct spot *spot, const char *after)
{
	char target[sizeof(spot->rest)];
	struct stat st;
	struct statfs fs;
	AUTO_CLOSE int fd = openat(spot->folder, spot->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	spot->is_magic = false;
	if (fd < 0 || fstat(fd, &st) < 0 || !S_ISLNK(st.st_mode))
		return 0;
	if (!is_trusted(&st))
		return fail(FOREIGN_LINK);
	if ((spot->is_magic = fstatfs(fd, &fs) == 0 && fs.f_type == PROC_SUPER_MAGIC))
		return 0;
	ssize_t len = readlinkat(fd, "", target, PATH_MAX);
	if (len < 0 || strlen(after ?: "") + 2 > sizeof(target) - (size_t)len)
		return fail(len < 0 ? errno : ENAMETOOLONG);
	snprintf(target + len, sizeof(target) - (size_t)len, "%s%s", after ? "/" : "", after ?: "");
	memcpy(spot->rest, target, sizeof(target));
	return 1;
}

static int find(const char *path, bool follows_last, struct spot *spot)
{
	char *rest = spot->rest;
	*spot = (struct spot){ .folder = AT_FDCWD };
	if (!*path || strlen(path) >= PATH_MAX)
		return fail(*path ? ENAMETOOLONG : ENOENT);
	stpcpy(rest, path);
	for (int links = 0; links <= MOST_LINKS;) {
		if (rest == spot->rest && *rest == '/' && enter(spot, "/", 0) < 0)
			return -1;
		spot->name = strsep(&rest, "/");
		spot->name = *spot->name ? spot->name : ".";
		int is_link = rest || follows_last ? expand(spot, rest) : 0;
		if (is_link > 0)
			rest = spot->rest, links++;
		else if (is_link < 0 || !rest)
			return is_link;
		else if (enter(spot, spot->name, spot->is_magic ? 0 : O_NOFOLLOW) < 0)
			return -1;
	}
	return fail(ELOOP);
}

int paths_open(const char *path, int flags)
{
	AUTO(spot_close) struct spot spot;
	return find(path, !(flags & O_EXCL), &spot)
		       ?: openat(spot.folder, spot.name,
				 flags | O_CLOEXEC | (spot.is_magic ? 0 : O_NOFOLLOW), 0600);
}

int paths_mkdir(const char *path)
{
	AUTO(spot_close) struct spot spot;
	return find(path, false, &spot) ?: mkdirat(spot.folder, spot.name, 0700);
}

int paths_rename(const char *from, const char *to)
{
	AUTO(spot_close) struct spot source, target = { .folder = -1 };
	return find(from, false, &source) ?: find(to, false, &target) ?: renameat(source.folder, source.name, target.folder, target.name);
}

int paths_unlink(const char *path)
{
	AUTO(spot_close) struct spot spot;
	return find(path, false, &spot) ?: unlinkat(spot.folder, spot.name, 0);
}

int paths_check(const char *path)
{
	AUTO(spot_close) struct spot spot;
	return find(path, false, &spot);
}

bool paths_is_folder(const char *path)
{
	struct stat st;
	return (*path && path[strlen(path) - 1] == '/') ||
	       (stat(path, &st) == 0 && S_ISDIR(st.st_mode));
}

/* Without /proc, the links in /dev lead nowhere, and only their names tell. */
bool paths_is_descriptor(const char *path)
{
	AUTO(spot_close) struct spot spot;
	return (find(path, true, &spot) == 0 && spot.is_magic) || !strcmp(path, "/dev/stdin") ||
	       !strcmp(path, "/dev/stdout") || !strcmp(path, "/dev/stderr");
}

const char *paths_why(void)
{
	return errno == FOREIGN_LINK
		       ? "it leads through another user's link, which root does not follow"
		       : strerror(errno);
}
