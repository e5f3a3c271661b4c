/* The folders of bench. Only files that are named as its runs are ever touched. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "analyze/commands/compare/trials.h"

static void folder_closep(DIR **folder)
{
	if (*folder)
		closedir(*folder);
}

/* The next entry that is a number with this after it; 0 after the last. folder may be NULL. */
static size_t next_numbered(DIR *folder, const char *suffix)
{
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		size_t digits = strspn(entry->d_name, "0123456789");
		if (digits && digits < 10 && *entry->d_name != '0' &&
		    !strcmp(entry->d_name + digits, suffix))
			return strtoul(entry->d_name, NULL, 10);
	}
	return 0;
}

const char *trials_folder(const struct trials *t, size_t command, struct buffer *out)
{
	out->len = 0;
	buffer_printf(out, "%s%s%zu", t->folder, t->folder[strlen(t->folder) - 1] == '/' ? "" : "/",
		      command + 1);
	return buffer_string(out);
}

static int make_folders(const char *path, struct kerf_err *err)
{
	AUTO_FREE char *copy = strdup(path);
	if (!copy)
		return kerf_no_memory(err);
	for (char *end = copy; *end;) {
		end = strchrnul(end + 1, '/');
		char kept = TAKE(*end, '\0');
		if (mkdir(copy, 0777) < 0 && errno != EEXIST)
			return kerf_fail(err, errno, "cannot make the folder %s: %m", copy);
		*end = kept;
	}
	return 0;
}

int shelf_prepare(const struct trials *t, size_t command, size_t *ret_last)
{
	AUTO(buffer_free) struct buffer path = { 0 };
	TRY(make_folders(trials_folder(t, command, &path), &t->call->err));
	AUTO(folder_closep) DIR *folder = opendir(buffer_string(&path));
	if (!folder)
		return kerf_fail(&t->call->err, errno, "%s cannot be listed: %m",
				 buffer_string(&path));
	*ret_last = 0;
	for (size_t run; (run = next_numbered(folder, ".kerf"));)
		*ret_last = MAX(*ret_last, run);
	return 0;
}

enum handling {
	COUNT,
	REMOVE,
	MOVE
};

static int handle_run(const char *top, size_t command, size_t run, enum handling handling,
		      struct kerf_err *err)
{
	char from[PATH_MAX], to[PATH_MAX];
	snprintf(from, sizeof(from), "%s/%zu/%zu.kerf", top, command, run);
	snprintf(to, sizeof(to), "%s/old/%zu", top, command);
	if (handling == MOVE)
		TRY(make_folders(to, err));
	snprintf(to, sizeof(to), "%s/old/%zu/%zu.kerf", top, command, run);
	if ((handling == MOVE ? rename(from, to) : handling == REMOVE ? unlink(from) : 0) < 0)
		return kerf_fail(err, errno, "cannot put %s out of the way: %m", from);
	return 0;
}

/* Gives how many runs there were. */
static int handle_runs(const char *top, enum handling handling, struct kerf_err *err)
{
	AUTO(folder_closep) DIR *commands = opendir(top);
	int count = 0;
	for (size_t command; (command = next_numbered(commands, ""));) {
		char path[PATH_MAX];
		snprintf(path, sizeof(path), "%s/%zu", top, command);
		AUTO(folder_closep) DIR *runs = opendir(path);
		int before = count;
		for (size_t run; (run = next_numbered(runs, ".kerf")); count++)
			TRY(handle_run(top, command, run, handling, err));
		if (handling != COUNT && count > before)
			rmdir(path);
	}
	return count;
}

int shelf_clear(const struct trials *t)
{
	struct kerf_err *err = &t->call->err;
	char old[PATH_MAX];
	if (strlen(t->folder) > PATH_MAX / 2)
		return kerf_fail(err, ENAMETOOLONG, "-o: %m");
	snprintf(old, sizeof(old), "%s/old", t->folder);
	int count = t->appends ? 0 : handle_runs(t->folder, COUNT, err);
	if (count <= 0)
		return count;
	TRY(handle_runs(old, REMOVE, err));
	TRY(handle_runs(t->folder, MOVE, err));
	terminal_status(NULL);
	terminal_note("the %d earlier run%s moved to %s; --append adds to them instead", count,
		      count > 1 ? "s have" : " has", old);
	return 0;
}
