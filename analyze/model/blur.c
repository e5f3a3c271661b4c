#include "analyze/model/blur.h"

#include <ctype.h>

/* mkstemp() makes up so many letters, and no address has fewer digits. */
#define RANDOM_LETTERS 6

static bool is_word_byte(char c)
{
	return !(c & 0x80) && isalnum(c);
}

static size_t word_len(const char *at, const char *end, const char *also)
{
	size_t len = 0;
	while (at + len < end && (is_word_byte(at[len]) || (at[len] && strchr(also, at[len]))))
		len++;
	return len;
}

static bool starts_with(const char *at, const char *end, const char *prefix)
{
	return (size_t)(end - at) >= strlen(prefix) && !memcmp(at, prefix, strlen(prefix));
}

/* For a word that starts here: the length of what stays of it, and of what follows and goes. */
static size_t find_made_up(const char *at, const char *end, bool is_in_folder, size_t *ret_kept)
{
	size_t len = word_len(at, end, "");
	*ret_kept = 2;
	if (starts_with(at, end, "0x") && len >= 2 + RANDOM_LETTERS)
		return len - 2;
	if (is_in_folder && starts_with(at, end, "cc") && len == 2 + RANDOM_LETTERS &&
	    starts_with(at + len, end, "."))
		return len - 2; /* gcc's */
	if (!starts_with(at, end, "tmp"))
		return 0;
	*ret_kept = 3 + (starts_with(at + 3, end, ".") || starts_with(at + 3, end, "-"));
	len = word_len(at + *ret_kept, end, "_");
	return len >= RANDOM_LETTERS ? len : 0;
}

void blur_text(struct buffer *out, const char *text, size_t len)
{
	for (const char *at = text, *end = text + len; at < end;) {
		size_t kept, gone = find_made_up(at, end, at > text && at[-1] == '/', &kept);
		kept = gone ? kept : word_len(at, end, "") ?: 1;
		buffer_add(out, at, kept);
		buffer_text(out, gone ? "*" : "");
		at += kept + gone;
	}
}

void blur_lone_name(struct buffer *out, const char *text, size_t len)
{
	for (const char *at = text, *end = text + len; at < end;) {
		size_t size = word_len(at, end, "") ?: 1, digits = 0, capitals = 0, stem = 0;
		for (size_t i = 0; i < size && is_word_byte(*at); i++) {
			digits += !!isdigit(at[i]);
			capitals += !!isupper(at[i]);
			stem = isdigit(at[i]) ? stem : i + 1;
		}
		/* Of the first word, only a number at its end goes: the rest tells programs apart.
		 */
		bool is_made_up = at > text && (digits || (capitals && size >= RANDOM_LETTERS));
		size_t kept = is_made_up ? 0 : size - stem >= 3 && digits ? stem : size;
		buffer_add(out, at, kept);
		buffer_text(out, kept < size ? "*" : "");
		at += size;
	}
}
