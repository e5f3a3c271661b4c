#include "analyze/import/ctf/folders.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>

#include "format/cleanup.h"

#define MOST_DEPTH 10
/* A search ends after so many folders. */
#define MOST_FOLDERS 100000

/* CTF 2's is a sequence of JSON texts, bare or in packets whose header has 44 bytes. */
int ctf_version_in(const char *folder)
{
	char path[PATH_MAX], head[256] = "";
	snprintf(path, sizeof(path), "%s/metadata", folder);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0 || read(fd, head, sizeof(head) - 1) <= 0)
		return 0;
	bool has_packets =
		!memcmp(head, "\x57\x1d\xd1\x75", 4) || !memcmp(head, "\x75\xd1\x1d\x57", 4);
	if (*head == '\x1e' || (has_packets && head[44] == '\x1e'))
		return 2;
	return has_packets || strstr(head, "/* CTF") || strstr(head, "typealias") ||
	       strstr(head, "trace {");
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN);
}

static bool has_metadata(const char *folder)
{
	char path[PATH_MAX];
	struct stat st;
	snprintf(path, sizeof(path), "%s/metadata", folder);
	return stat(path, &st) == 0 && S_ISREG(st.st_mode);
}

static void search(const char *folder, int depth, size_t *budget, struct buffer *out,
		   struct buffer *unread)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = depth < MOST_DEPTH ? scandir(folder, &entries, is_visible, versionsort) : 0;
	bool is_closed = count < 0 && errno != ENOTDIR;
	if (ctf_version_in(folder))
		buffer_add(out, folder, strlen(folder) + 1);
	else if (unread && !unread->len && (is_closed || has_metadata(folder)))
		buffer_text(unread, folder);
	for (int i = 0; i < count; i++) {
		AUTO_FREE char *path = NULL;
		if (*budget && asprintf(&path, "%s/%s", folder, entries[i]->d_name) > 0) {
			--*budget;
			search(path, depth + 1, budget, out, unread);
		}
		free(entries[i]);
	}
}

void ctf_list_folders(const char *top, struct buffer *out, struct buffer *unread)
{
	search(top, 0, &(size_t){ MOST_FOLDERS }, out, unread);
}

static bool has_runs(const char *top)
{
	DIR *folder = opendir(top);
	const struct dirent *entry = NULL;
	while (folder && (entry = readdir(folder)) && fnmatch("*.kerf", entry->d_name, 0) != 0)
		;
	bool has = entry;
	if (folder)
		closedir(folder);
	return has;
}

bool ctf_is_below(const char *top)
{
	AUTO(buffer_free) struct buffer found = { 0 };
	if (ctf_version_in(top) || !has_runs(top))
		ctf_list_folders(top, &found, NULL);
	return found.len;
}
