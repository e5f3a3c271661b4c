#include "analyze/tables/spelling.h"

#include <ctype.h>
#include <stdio.h>

#define MOST_BYTES 120

void spelling_free(struct spelling *s)
{
	slots_free(&s->taken);
	arena_free(&s->arena);
	*s = (struct spelling){ 0 };
}

static bool is_kept(char letter)
{
	return !(letter & 0x80) && (isalnum((unsigned char)letter) || letter == '_');
}

bool spelling_is_plain(const char *name)
{
	while (is_kept(*name))
		name++;
	return !*name;
}

const char *spelling_start(const char *name)
{
	while (*name && !is_kept(*name))
		name++;
	return name;
}

static uint64_t hash_text(const char *text, bool minds_case)
{
	uint64_t hash = 0;
	for (; *text; text++)
		hash = hash_word(hash,
				 (uint8_t)(minds_case ? *text : tolower((unsigned char)*text)));
	return hash;
}

uint64_t spelling_hash(const char *name)
{
	return hash_text(name, false);
}

static uint64_t hash_name(const struct spelling *s, const char *text)
{
	return hash_text(text, s->minds_case);
}

const char *spelling_give(struct spelling *s, const char *name)
{
	char text[MOST_BYTES + 24];
	size_t len = 0;
	for (const char *at = name; *at && len < MOST_BYTES; at++)
		if (is_kept(*at))
			text[len++] = *at;
		else if (len && text[len - 1] != '_' && at[1])
			text[len++] = '_';
	if (!len || isdigit((unsigned char)*text)) {
		memmove(text + 1, text, len++);
		*text = 'n';
	}
	text[len] = '\0';

	/* The plain name's slot counts its variants. */
	struct slot *first = slots_find(&s->taken, hash_name(s, text));
	while (slots_find(&s->taken, hash_name(s, text)))
		snprintf(text + len, sizeof(text) - len, "_%zu", (size_t)++first->number);
	return slots_add_number(&s->taken, hash_name(s, text), 1)
		       ? arena_text(&s->arena, text, strlen(text))
		       : NULL;
}
