#include "analyze/counters/recent.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "format/cleanup.h"

#define MOST_LINE_BYTES 1024

/* Under sudo -E, root would leave files of its own in the user's folder. */
static bool find_path(char *ret, bool makes_folders)
{
	const char *state = secure_getenv("XDG_STATE_HOME"), *home = secure_getenv("HOME");
	bool has_state = state && *state == '/';
	struct stat status;
	if ((!has_state && !home) ||
	    snprintf(ret, PATH_MAX, "%s%s/kerf/counters", has_state ? state : home,
		     has_state ? "" : "/.local/state") >= PATH_MAX)
		return false;
	bool is_own = false;
	for (char *slash = ret; makes_folders && (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		is_own = stat(ret, &status) == 0 ? status.st_uid == geteuid()
						 : is_own && mkdir(ret, 0700) == 0;
	}
	return is_own || !makes_folders;
}

size_t recent_read(struct arena *arena, const char *ret[RECENT_MAX])
{
	char path[PATH_MAX], line[MOST_LINE_BYTES + 2];
	size_t count = 0;
	FILE *file = find_path(path, false) ? fopen(path, "re") : NULL;
	while (file && count < RECENT_MAX && fgets(line, sizeof(line), file))
		if (strcspn(line, "\r\n"))
			count += !!(ret[count] = arena_text(arena, line, strcspn(line, "\r\n")));
	if (file)
		fclose(file);
	return count;
}

void recent_add(const char *list)
{
	AUTO(arena_free) struct arena arena = { 0 };
	char path[PATH_MAX], temporary[PATH_MAX + 16];
	const char *older[RECENT_MAX];
	size_t count = recent_read(&arena, older);
	if ((count && !strcmp(older[0], list)) || strlen(list) > MOST_LINE_BYTES ||
	    strchr(list, '\n') || !find_path(path, true))
		return;
	snprintf(temporary, sizeof(temporary), "%s.%d", path, getpid());
	FILE *file = fopen(temporary, "wxe");
	if (!file)
		return;
	fprintf(file, "%s\n", list);
	for (size_t i = 0, kept = 1; i < count && kept < RECENT_MAX; i++)
		kept += strcmp(older[i], list) != 0 && fprintf(file, "%s\n", older[i]) > 0;
	if (fclose(file) != 0 || rename(temporary, path) < 0)
		unlink(temporary);
}
