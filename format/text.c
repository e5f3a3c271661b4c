#include "format/text.h"

#include <ctype.h>
#include <stdio.h>

#include "format/cleanup.h"

#define MAX_COMPARED 200

/* Not mbrtowc(): what a trace holds does not depend on the reader's locale. */
size_t text_character(const char *text, size_t len, uint32_t *ret)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text;
	*ret = bytes[0];
	if (bytes[0] < 0x80)
		return 1;

	size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || size > len)
		return 0;
	uint32_t code = bytes[0] & (0x7fu >> size);
	for (size_t i = 1; i < size; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	*ret = code;
	return code < least[size] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0
											  : size;
}

bool text_is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

void text_escape(struct buffer *out, const char *text, size_t len, const char *also)
{
	bool is_special[128] = { 0 };
	size_t plain = 0;
	while (*also)
		is_special[*also++ & 127] = true;
	for (size_t at = 0; at < len;) {
		uint32_t code = (uint8_t)text[at];
		if (code >= ' ' && code < 0x7f && !is_special[code]) {
			at++;
			continue;
		}
		size_t size = text_character(text + at, len - at, &code);
		bool control = !size || text_is_control(code);
		if (!control && size > 1) {
			at += size;
			continue;
		}

		buffer_add(out, text + plain, at - plain);
		if (!control)
			buffer_printf(out, "\\%c", text[at]);
		else if (text[at] == '\n' || text[at] == '\t' || text[at] == '\r')
			buffer_text(out, text[at] == '\n'   ? "\\n"
					 : text[at] == '\t' ? "\\t"
							    : "\\r");
		else
			buffer_printf(out, "\\x%02x", (uint8_t)text[at]);
		plain = ++at;
	}
	if (plain < len)
		buffer_add(out, text + plain, len - plain);
}

void text_escape_string(struct buffer *out, const char *text)
{
	text_escape(out, text, strlen(text), "");
}

/* Edits between two names, whatever their case. */
static unsigned distance(const char *a, const char *b)
{
	unsigned row[MAX_COMPARED + 1];
	size_t a_len = strnlen(a, MAX_COMPARED), b_len = strnlen(b, MAX_COMPARED);
	for (size_t j = 0; j <= b_len; j++)
		row[j] = (unsigned)j;
	for (size_t i = 0; i < a_len; i++) {
		unsigned diagonal = row[0]++;
		for (size_t j = 0; j < b_len; j++) {
			unsigned changed =
				diagonal + (tolower((uint8_t)a[i]) != tolower((uint8_t)b[j]));
			diagonal = row[j + 1];
			row[j + 1] = MIN(changed, MIN(row[j], row[j + 1]) + 1);
		}
	}
	return row[b_len];
}

void nearest_offer(struct nearest *n, const char *name)
{
	unsigned edits = distance(n->wanted, name), place = n->count;
	if (strlen(n->wanted) > 2 && strcasestr(name, n->wanted))
		edits = MIN(edits, 2);
	for (unsigned i = 0; i < n->count; i++)
		if (!strncmp(n->best[i].name, name, sizeof(n->best[i].name) - 1))
			return;

	n->count = MIN(n->count + 1, COUNT_OF(n->best));
	for (; place && n->best[place - 1].distance > edits; place--)
		if (place < n->count)
			n->best[place] = n->best[place - 1];
	if (place < n->count) {
		snprintf(n->best[place].name, sizeof(n->best[place].name), "%s", name);
		n->best[place].distance = edits;
	}
}

void nearest_describe(const struct nearest *n, struct buffer *out)
{
	unsigned count = n->count;
	while (count > 1 &&
	       n->best[count - 1].distance > n->best[0].distance + (n->best[0].distance > 2))
		count--;
	for (unsigned i = 0; i < count; i++) {
		if (i == 0)
			buffer_text(out, count == 1 ? "; the nearest is " : "; the nearest are ");
		else
			buffer_text(out, i + 1 == count ? " and " : ", ");
		text_escape(out, n->best[i].name, strlen(n->best[i].name), "");
	}
}

int nearest_fail(const struct nearest *n, const char *what, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer names = { 0 };
	nearest_describe(n, &names);
	return kerf_fail(err, EINVAL, "unknown %s '%.200s'%s", what, n->wanted,
			 buffer_string(&names));
}
