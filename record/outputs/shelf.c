#include "record/outputs/shelf.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>

#include "format/cleanup.h"
#include "libtrace/stream/snapshot.h"
#include "record/messages.h"
#include "record/paths.h"

#define SUFFIX ".kerf"
#define THREE "[0-9][0-9][0-9]"
#define STAMP_PATTERN "[0-9][0-9]" THREE THREE "T" THREE THREE "." THREE "Z" SUFFIX

void shelf_close(struct shelf *s)
{
	while (s->count)
		free(s->paths[--s->count]);
	free(s->paths);
}

static int add_path(struct shelf *s, const char *stamp, const char *suffix, struct kerf_err *err)
{
	if (!ARRAY_RESERVE(s->paths, s->capacity, s->count + 1) ||
	    asprintf(&s->paths[s->count], "%s%s%s", s->stem, stamp, suffix) < 0)
		return kerf_no_memory(err);
	s->count++;
	return 0;
}

static int list_earlier(struct shelf *s, struct kerf_err *err)
{
	const char *slash = strrchr(s->stem, '/'), *name = slash ? slash + 1 : s->stem;
	AUTO_FREE char *folder = slash ? strndup(s->stem, (size_t)(name - s->stem)) : strdup(".");
	AUTO_FREE struct dirent **entries = NULL;
	int r = 0, count = folder && paths_check(s->stem) == 0
				   ? scandir(folder, &entries, NULL, alphasort)
				   : -1;
	if (count < 0)
		return kerf_fail(err, errno, "cannot write to %s: %s; name another place with -o",
				 folder ?: s->stem, paths_why());
	for (int i = 0; i < count; i++) {
		const char *entry = entries[i]->d_name;
		if (r == 0 && !strncmp(entry, name, strlen(name)) &&
		    fnmatch(STAMP_PATTERN, entry + strlen(name), 0) == 0)
			r = add_path(s, entry + strlen(name), "", err);
		free(entries[i]);
	}
	return r;
}

int shelf_open(struct shelf *s, const char *output, size_t keep, struct kerf_err *err)
{
	size_t len = strlen(output);
	bool is_folder = paths_is_folder(output);
	*s = (struct shelf){ .keep = keep };
	if (!len || len > sizeof(s->stem) - 64)
		return kerf_fail(err, EINVAL, "-o: the path is empty, or too long");
	if (!is_folder && !strcmp(strrchr(output, '.') ?: "", SUFFIX))
		len -= strlen(SUFFIX);
	while (len && output[len - 1] == '/')
		len--;
	snprintf(s->stem, sizeof(s->stem), "%.*s", (int)len, output);
	if (is_folder)
		paths_mkdir(s->stem);
	stpcpy(strchr(s->stem, '\0'), is_folder ? "/trace-" : "-");
	return list_earlier(s, err);
}

int shelf_name(struct shelf *s, int64_t wall_ns, const char **ret, struct kerf_err *err)
{
	struct stat st;
	for (;;) {
		/* Names keep their order even where the clock is set back. */
		s->last_ns = MAX(wall_ns, s->last_ns + NS_PER_MS);
		TRY(add_path(s, snapshot_stamp(s->last_ns).text, SUFFIX, err));
		*ret = s->paths[s->count - 1];
		if (lstat(*ret, &st) < 0)
			return 0;
		free(s->paths[--s->count]);
	}
}

void shelf_tidy(struct shelf *s)
{
	size_t kept = 0, at = s->count;
	for (size_t i = s->count; i--;) {
		char *path = s->paths[i];
		bool stays = s->keep ? access(path, F_OK) == 0 : !kept;
		if (stays && s->keep && kept == s->keep) {
			if (paths_unlink(path) < 0)
				message_say("cannot remove %s: %s", path, paths_why());
			stays = false;
		}
		if (stays)
			s->paths[--at] = path;
		else
			free(path);
		kept += stays;
	}
	if ((s->count = kept))
		memmove(s->paths, s->paths + at, kept * sizeof(*s->paths));
}

int shelf_create(const char *path)
{
	return paths_open(path, O_WRONLY | O_CREAT | O_EXCL);
}
