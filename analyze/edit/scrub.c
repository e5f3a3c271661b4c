#include "analyze/edit/scrub.h"

#include <ctype.h>
#include <inttypes.h>

#define BETWEEN_WORDS " \t\r\n\"'`=,;()[]{}<>"
#define WITHIN_CONVERSION "#-+ '0123456789.*$hlLqjzt"

void scrubber_free(struct scrubber *s)
{
	arena_free(&s->names);
	buffer_free(&s->text);
}

bool scrubber_add_host(struct scrubber *s, struct kerf_value name)
{
	if (name.kind != KERF_STRING || !name.size || !*name.text ||
	    s->host_count == SCRUB_MAX_HOSTS)
		return true;
	const char *dot = memchr(name.text, '.', name.size);
	if (!(s->hosts[s->host_count++] = arena_text(&s->names, name.text, name.size)))
		return false;
	return !dot || scrubber_add_host(s, value_text(name.text, (size_t)(dot - name.text)));
}

static void put_stand_in(struct scrubber *s, const char *text, size_t len)
{
	struct kerf_value hidden = value_text(text, len);
	buffer_printf(&s->text, "redacted_%012" PRIx64, value_hash(s->salt, &hidden) >> 16);
}

static size_t word_length(const char *at, const char *end)
{
	const char *stop = at;
	while (stop < end && !strchr(BETWEEN_WORDS, *stop))
		stop++;
	return (size_t)(stop - at);
}

/* Of the text before a format's next conversion. */
static size_t literal_length(const char *at, const char *end, enum scrub_kind kind)
{
	const char *conversion = kind == SCRUB_FORMAT ? memchr(at, '%', (size_t)(end - at)) : NULL;
	return (size_t)((conversion ?: end) - at);
}

static size_t conversion_length(const char *at, const char *end)
{
	const char *last = at + 1;
	if (at == end)
		return 0;
	while (last < end && strchr(WITHIN_CONVERSION, *last))
		last++;
	return last < end && (isalpha((unsigned char)*last) || *last == '%')
		       ? (size_t)(last + 1 - at)
		       : 1;
}

static bool has_letter(const char *text, size_t len)
{
	bool has = false;
	for (size_t i = 0; i < len; i++)
		has |= isalpha((unsigned char)text[i]) || text[i] & 0x80;
	return has;
}

/* 0 where none starts. One that starts a text or a quotation may have blanks, and fills that. */
static size_t path_length(const char *text, const char *at, const char *end, enum scrub_kind kind)
{
	size_t len = word_length(at, end);
	if (kind == SCRUB_NAME || !memchr(at, '/', len))
		return 0;
	if (strchr("/.~", *at) && (at == text || strchr("\"'", at[-1]))) {
		const char *quote = at == text ? NULL : memchr(at, at[-1], (size_t)(end - at));
		len = (size_t)((quote ?: end) - at);
	}
	for (end = at + len; at < end; at += conversion_length(at, end)) {
		size_t literal = literal_length(at, end, kind);
		if (has_letter(at, literal) && memchr(at, '/', literal))
			return len;
		at += literal;
	}
	return 0;
}

/* In a format, each stretch between conversions has its own stand-in. */
static void hide(struct scrubber *s, const char *at, const char *end, enum scrub_kind kind)
{
	while (at < end) {
		size_t literal = literal_length(at, end, kind),
		       conversion = conversion_length(at + literal, end);
		if (kind != SCRUB_FORMAT || literal > 1 || has_letter(at, literal))
			put_stand_in(s, at, literal);
		else
			buffer_add(&s->text, at, literal);
		buffer_add(&s->text, at + literal, conversion);
		at += literal + conversion;
	}
}

static size_t host_length(const struct scrubber *s, const char *text, const char *at,
			  const char *end)
{
	size_t longest = 0;
	if (at > text && (isalnum((unsigned char)at[-1]) || at[-1] == '%'))
		return 0;
	for (size_t i = 0; i < s->host_count; i++) {
		size_t len = strlen(s->hosts[i]);
		if (len <= (size_t)(end - at) && !strncasecmp(at, s->hosts[i], len) &&
		    (at + len == end || !isalnum((unsigned char)at[len])))
			longest = MAX(longest, len);
	}
	return longest;
}

static bool scrub_string(struct scrubber *s, struct kerf_value *value, enum scrub_kind kind,
			 struct arena *arena)
{
	const char *text = value->text, *end = text + value->size, *kept = text;
	s->text.len = 0;
	for (const char *at = text; at < end;) {
		bool starts_word = at == text || strchr(BETWEEN_WORDS, at[-1]);
		size_t len = (starts_word ? path_length(text, at, end, kind) : 0)
				     ?: host_length(s, text, at, end);
		if (len) {
			buffer_add(&s->text, kept, (size_t)(at - kept));
			hide(s, at, at + len, kind);
			kept = at + len;
		}
		at += len ?: 1;
	}
	if (kept == text)
		return true;
	buffer_add(&s->text, kept, (size_t)(end - kept));
	*value = value_text(arena_text(arena, buffer_string(&s->text), s->text.len), s->text.len);
	return value->text && !s->text.failed;
}

bool scrub(struct scrubber *s, struct kerf_value *value, enum scrub_kind kind, struct arena *arena)
{
	if (value->kind == KERF_STRING && value->size)
		return scrub_string(s, value, kind, arena);
	if (value->kind != KERF_ARRAY && value->kind != KERF_NESTED)
		return true;
	struct kerf_value *items = ARENA_ARRAY(arena, struct kerf_value, value->size);
	for (uint32_t i = 0; items && i < value->size; i++) {
		items[i] = value->items[i];
		if (!scrub(s, &items[i], kind, arena))
			return false;
	}
	return (value->items = items);
}
