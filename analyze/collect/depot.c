#include "analyze/collect/depot.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "format/cleanup.h"
#include "libtrace/emit/protocol.h"
#include "libtrace/stream/snapshot.h"

static bool ends_with(const char *name, const char *ending)
{
	return strlen(name) > strlen(ending) &&
	       !strcmp(name + strlen(name) - strlen(ending), ending);
}

static void count_bytes(struct depot *d)
{
	DIR *folder = opendir(d->path);
	struct stat st;
	d->bytes = 0;
	d->counted_ns = monotonic_ns();
	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (ends_with(entry->d_name, ".kerf") &&
		    fstatat(dirfd(folder), entry->d_name, &st, 0) == 0)
			d->bytes += (uint64_t)st.st_size;
	if (folder)
		closedir(folder);
}

int depot_open(struct depot *d, struct kerf_err *err)
{
	AUTO_FREE char *inside = NULL;
	if (asprintf(&inside, "%s/.", d->path) < 0)
		return kerf_no_memory(err);
	if ((mkdir(d->path, 0700) < 0 && errno != EEXIST) || access(inside, R_OK | W_OK | X_OK) < 0)
		return kerf_fail(err, errno, "cannot write to the folder %s: %m", d->path);
	count_bytes(d);
	return 0;
}

/* Somebody may have made room. */
bool depot_has_room(struct depot *d, uint64_t bytes)
{
	if (d->bytes + bytes > d->most_bytes && monotonic_ns() - d->counted_ns > NS_PER_S)
		count_bytes(d);
	return d->bytes + bytes <= d->most_bytes;
}

int depot_name(const struct depot *d, const struct hello *hello, char **ret, struct kerf_err *err)
{
	char ending[32], name[NAME_MAX + 1] = "";
	snprintf(ending, sizeof(ending), "-%016" PRIx64 ".kerf", hello->recording);
	DIR *folder = opendir(d->path);
	if (!folder)
		return kerf_fail(err, errno, "cannot list %s: %m", d->path);
	for (const struct dirent *entry; !*name && (entry = readdir(folder));)
		if (ends_with(entry->d_name, ending))
			snprintf(name, sizeof(name), "%s", entry->d_name);
	closedir(folder);

	/* Of what the sender calls itself, nothing is left that means anything to a shell or a
	 * path. */
	char host[sizeof(hello->host)], *end = host;
	for (const char *at = hello->host; *at; at++)
		if (isascii(*at) && (isalnum(*at) || (end > host && (*at == '-' || *at == '.'))))
			*end++ = *at;
	*end = '\0';
	if (!*name)
		snprintf(name, sizeof(name), "%s-%s%s", *host ? host : "unnamed",
			 snapshot_stamp(wall_now_ns()).text, ending);
	return asprintf(ret, "%s%s%s", d->path, ends_with(d->path, "/") ? "" : "/", name) < 0
		       ? kerf_no_memory(err)
		       : 0;
}
