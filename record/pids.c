#include "record/pids.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>

#include "format/cleanup.h"

void pids_free(struct pids *pids)
{
	free(pids->list);
	*pids = (struct pids){ 0 };
}

bool pids_add(struct pids *pids, pid_t pid)
{
	if (!ARRAY_RESERVE(pids->list, pids->capacity, pids->count + 1))
		return false;
	pids->list[pids->count++] = pid;
	return true;
}

bool pids_add_words(struct pids *pids, const char *text)
{
	for (char *end; text; text = end > text ? end : NULL) {
		long pid = strtol(text, &end, 10);
		if (pid > 0 && !pids_add(pids, (pid_t)pid))
			return false;
	}
	return true;
}

bool pids_add_listed(struct pids *pids, const struct procfs *procfs, pid_t pid)
{
	char path[32] = ".";
	if (pid)
		snprintf(path, sizeof(path), "%d/task", pid);
	int fd = openat(procfs->fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder) {
		cleanup_close(&fd);
		return true;
	}
	bool fits = true;
	for (const struct dirent *entry; fits && (entry = readdir(folder));)
		fits = pids_add_words(pids, entry->d_name);
	closedir(folder);
	return fits;
}
