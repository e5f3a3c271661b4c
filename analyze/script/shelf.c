#include "analyze/script/shelf.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include "format/cleanup.h"
#include "format/text.h"

#define ENDING ".lua"
#define HEADING_LINES 10

void shelves_find(struct shelves *ret)
{
	char self[PATH_MAX - 32] = "", *slash;
	const char *config = secure_getenv("XDG_CONFIG_HOME"), *home = secure_getenv("HOME");
	*ret = (struct shelves){ 0 };
	if (config && *config == '/')
		snprintf(ret->folders[SHELF_USER], PATH_MAX, "%s/kerf/scripts", config);
	else if (home)
		snprintf(ret->folders[SHELF_USER], PATH_MAX, "%s/.config/kerf/scripts", home);
	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		return;
	for (int i = 0; i < 2 && (slash = strrchr(self, '/')); i++)
		*slash = '\0';
	snprintf(ret->folders[SHELF_INSTALLED], PATH_MAX, "%s/share/kerf/scripts", self);
}

static bool has_ending(const char *name)
{
	return !strcmp(strrchr(name, '.') ?: "", ENDING);
}

static int is_script(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && has_ending(entry->d_name);
}

void shelves_list(const struct shelves *shelves, int shelf,
		  void (*visit)(void *context, int shelf, const char *name, const char *path),
		  void *context)
{
	AUTO_FREE struct dirent **entries = NULL;
	for (int i = 0, count = scandir(shelves->folders[shelf], &entries, is_script, alphasort);
	     i < count; free(entries[i++])) {
		char path[PATH_MAX + sizeof(entries[i]->d_name)], *name = entries[i]->d_name;
		snprintf(path, sizeof(path), "%s/%s", shelves->folders[shelf], name);
		name[strlen(name) - strlen(ENDING)] = '\0';
		visit(context, shelf, name, path);
	}
}

static void offer(void *context, int shelf UNUSED, const char *name, const char *path UNUSED)
{
	nearest_offer(context, name);
}

int shelves_resolve(const struct shelves *shelves, const char *word, char *ret,
		    struct kerf_err *err)
{
	struct nearest nearest = { .wanted = word };
	if (strchr(word, '/') || has_ending(word))
		return snprintf(ret, PATH_MAX, "%s", word) < PATH_MAX
			       ? 0
			       : kerf_fail(err, ENAMETOOLONG, "the script's path is too long");
	for (int shelf = 0; shelf < SHELVES; shelf++) {
		if (*shelves->folders[shelf] &&
		    snprintf(ret, PATH_MAX, "%s/%s" ENDING, shelves->folders[shelf], word) <
			    PATH_MAX &&
		    access(ret, F_OK) == 0)
			return 0;
		shelves_list(shelves, shelf, offer, &nearest);
	}
	if (access(word, F_OK) == 0)
		return kerf_fail(err, ENOENT, "no script is named '%s'; write ./%s for the file",
				 word, word);
	return nearest_fail(&nearest, "script", err);
}

void heading_read(const char *path, struct heading *ret)
{
	char line[sizeof(ret->summary)];
	FILE *file = fopen(path, "re");
	*ret = (struct heading){ 0 };
	for (int i = 0; file && i < HEADING_LINES && fgets(line, sizeof(line), file); i++) {
		const char *text = line + strspn(line, "\xef\xbb\xbf \t");
		if (strncmp(text, "--", 2) != 0)
			continue;
		line[strcspn(line, "\r\n")] = '\0';
		text += strspn(text, "- \t");
		bool is_usage = !strncasecmp(text, "usage:", 6),
		     is_needs = !strncasecmp(text, "needs:", 6);
		char *to = is_usage ? ret->usage : is_needs ? ret->needs : ret->summary;
		if (is_usage || is_needs)
			text += 6 + strspn(text + 6, " \t");
		if (!*to)
			stpcpy(to, text);
	}
	if (file)
		fclose(file);
}
