#include "libtrace/config.h"

#include <limits.h>
#include <stdio.h>

#include "format/cleanup.h"
#include "format/text.h"
#include "libtrace/text_file.h"

#define MOST_KIB 64
#define BLANKS " \t"

const char *config_find_default(struct arena *arena)
{
	char path[PATH_MAX];
	const char *folder = secure_getenv("XDG_CONFIG_HOME"), *home = secure_getenv("HOME");
	if (folder && *folder == '/')
		snprintf(path, sizeof(path), "%s/kerf/record.conf", folder);
	else if (home)
		snprintf(path, sizeof(path), "%s/.config/kerf/record.conf", home);
	else
		return NULL;
	return access(path, F_OK) == 0 ? arena_text(arena, path, strlen(path)) : NULL;
}

static bool is_comment(const char *text)
{
	text += strspn(text, BLANKS);
	return !*text || *text == '#';
}

/* Cuts the quotes, the comment and the blanks around a value off. NULL where none is left. */
static int trim_value(char *text, char **ret, struct kerf_err *err)
{
	text += strspn(text, BLANKS);
	*ret = NULL;
	if (is_comment(text))
		return 0;

	char *end = text;
	if (*text == '"' || *text == '\'') {
		end = strchr(text + 1, *text);
		if (!end || !is_comment(end + 1))
			return kerf_fail(err, EINVAL, "a quote must close, and end the value");
		text++;
	} else {
		while (*end && !(strchr(BLANKS, *end) && is_comment(end)))
			end++;
	}
	*end = '\0';
	*ret = text;
	return 0;
}

static int find_option(const char *name, size_t len, const struct option *table,
		       const struct option **ret, struct kerf_err *err)
{
	char wanted[80];
	snprintf(wanted, sizeof(wanted), "%.*s", (int)len, name);
	struct nearest nearest = { .wanted = wanted };
	for (*ret = table; (*ret)->name; ++*ret) {
		if (!strcasecmp((*ret)->name, wanted))
			return 0;
		if (len == 2 && name[0] == '-' && name[1] == (*ret)->val)
			return kerf_fail(err, EINVAL, "write %s for %s here", (*ret)->name, wanted);
		nearest_offer(&nearest, (*ret)->name);
	}
	return nearest_fail(&nearest, "option", err);
}

static int read_line(char *line, const struct option *table, config_taker *take, void *context,
		     struct kerf_err *err)
{
	if (is_comment(line))
		return 0;
	line += strspn(line, BLANKS);
	line += strncmp(line, "--", 2) ? 0 : 2;

	const struct option *option;
	size_t len = strcspn(line, BLANKS "=");
	char *value = line + len + strspn(line + len, BLANKS);
	TRY(find_option(line, len, table, &option, err));
	TRY(trim_value(value + (*value == '='), &value, err));
	if (!option->has_arg != !value)
		return kerf_fail(err, EINVAL, "%s %s", option->name,
				 value ? "takes no value: its line turns it on" : "needs a value");
	return take(context, option, value, err);
}

int config_read(const char *path, const struct option *table, config_taker *take, void *context,
		struct arena *arena, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer text = { 0 };
	TRY(text_file_read(path, MOST_KIB, &text, err));
	char *line = arena_text(arena, text.data, text.len);
	if (!line)
		return kerf_no_memory(err);
	for (unsigned number = 1; *line; number++) {
		char *end = line + strcspn(line, "\r\n");
		char *next = end + (strncmp(end, "\r\n", 2) ? *end != '\0' : 2);
		*end = '\0';
		int r = read_line(line, table, take, context, err);
		if (r < 0)
			return kerf_fail(err, -r, "%s:%u: %s", path, number, err->message);
		line = next;
	}
	return 0;
}
