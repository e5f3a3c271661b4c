#include "analyze/model/pattern.h"

#include <stdarg.h>
#include <stdio.h>

#include "format/cleanup.h"
#include "format/text.h"
#include "libtrace/state/statement.h"

/* So much of a long query is shown on each side of the caret. */
#define CONTEXT_BYTES 100

void place_describe(struct place place, struct kerf_err *err, const char *format, ...)
{
	char problem[1200];
	va_list args;
	va_start(args, format);
	vsnprintf(problem, sizeof(problem), format, args);
	va_end(args);

	AUTO(buffer_free) struct buffer line = { 0 };
	const char *start = place.at - MIN(place.at - place.text, CONTEXT_BYTES);
	int column = 0;
	text_escape(&line, start, (size_t)(place.at - start), "");
	for (size_t i = 0; i < line.len; i++)
		column += (line.data[i] & 0xc0) != 0x80;
	text_escape(&line, place.at, strnlen(place.at, CONTEXT_BYTES), "");
	error_describe(err, EINVAL, "%s\n  %s\n  %*s^", problem, buffer_string(&line), column, "");
}

/* With its colon; 0 where there is none. */
static size_t prefix_length(const char *name)
{
	size_t len = 0;
	while (scan_is_name_char(name[len]))
		len++;
	return name[len] == ':' && name[len + 1] != ' ' ? len + 1 : 0;
}

bool type_answers(const char *name, size_t len, bool (*test)(const char *form, const void *context),
		  const void *context)
{
	char form[KERF_MAX_NAME_BYTES + 1];
	len = MIN(len, KERF_MAX_NAME_BYTES);
	*(char *)mempcpy(form, name, len) = '\0';
	size_t prefix = prefix_length(form);
	if (!strncmp(form, "usdt:", prefix) && prefix)
		prefix += prefix_length(form + prefix); /* its provider */
	if (prefix_length(form + prefix))
		prefix = 0; /* what is left would name another type in full */
	if (test(form, context) || (prefix && test(form + prefix, context)))
		return true;

	size_t stem = form[0] == '#' ? len : format_stem(form, len);
	form[stem] = '\0';
	return stem && stem < len &&
	       (test(form, context) || (prefix && stem > prefix && test(form + prefix, context)));
}

static bool is_word(const char *form, const void *word)
{
	return !strcmp(form, word);
}

bool pattern_matches(const struct pattern *pattern, const struct kerf_type *type)
{
	if (pattern->regex)
		return regexec(pattern->regex, type->name, 0, NULL, 0) == 0;
	/* One word in quotes is exact, so that an application's "exit" can be told from proc:exit.
	 */
	if (pattern->quoted && !strchr(pattern->word, ' '))
		return !strcmp(pattern->word, type->name);
	return type_answers(type->name, strlen(type->name), is_word, pattern->word);
}

int pattern_saw(struct pattern *pattern, const struct kerf_type *type, struct arena *arena,
		struct kerf_err *err)
{
	for (unsigned i = 0; i < pattern->spelling_count; i++)
		if (!strcmp(pattern->spellings[i], type->name))
			return 0;
	if (pattern->spelling_count == PATTERN_MAX_SPELLINGS)
		return 0;
	const char *name = arena_text(arena, type->name, strlen(type->name));
	if (!name)
		return kerf_no_memory(err);
	pattern->spellings[pattern->spelling_count++] = name;
	return 0;
}

void type_spell(struct buffer *out, const char *name)
{
	const char *colon = strchr(name, ':');
	bool bare = colon && colon > name && colon[1];
	for (const char *at = name; *at; at++)
		bare &= scan_is_name_char(at[*at == ':']);
	buffer_text(out, bare ? "" : "\"");
	text_escape(out, name, strlen(name), "\"\\");
	buffer_text(out, bare ? "" : "\"");
}
