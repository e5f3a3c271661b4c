#include "record/mounts.h"

#include <string.h>

void mounts_unescape(char *out, size_t size, const char *word, size_t len)
{
	for (const char *end = word + len; word < end && size > 1; word++, size--) {
		bool is_escape =
			*word == '\\' && end - word > 3 && strspn(word + 1, "01234567") >= 3;
		*out++ = is_escape ? (char)((word[1] & 7) << 6 | (word[2] & 7) << 3 | (word[3] & 7))
				   : *word;
		word += is_escape ? 3 : 0;
	}
	*out = '\0';
}

/* out may be NULL. */
static void take_word(const char **at, char *out, size_t size)
{
	size_t len = strcspn(*at, " \n");
	if (out)
		mounts_unescape(out, size, *at, len);
	*at += len + ((*at)[len] == ' ');
}

bool mounts_next(const char **text, struct mount *ret)
{
	while (*text && **text) {
		const char *at = *text, *end = strchrnul(at, '\n');
		const char *dash = memmem(at, (size_t)(end - at), " - ", 3);
		*text = end + (*end != '\0');
		if (!dash)
			continue;
		take_word(&at, NULL, 0);
		take_word(&at, NULL, 0);
		take_word(&at, ret->device, sizeof(ret->device));
		take_word(&at, ret->root, sizeof(ret->root));
		take_word(&at, ret->folder, sizeof(ret->folder));
		at = dash + 3;
		take_word(&at, ret->type, sizeof(ret->type));
		take_word(&at, ret->source, sizeof(ret->source));
		ret->options = at;
		ret->options_len = (size_t)(end - at);
		return true;
	}
	return false;
}

const char *path_below(const char *path, const char *folder)
{
	size_t len = strlen(folder);
	while (len && folder[len - 1] == '/')
		len--;
	return !strncmp(path, folder, len) && (!path[len] || path[len] == '/') ? path + len : NULL;
}
