#include "analyze/view/prose.h"

#include <inttypes.h>

#include "analyze/view/terminal.h"
#include "format/units.h"

void prose_wrap(struct buffer *out, const char *lead, struct buffer *text, size_t width)
{
	size_t indent = terminal_width(lead, strlen(lead)), column = indent;
	buffer_text(out, lead);
	for (const char *word = buffer_string(text); *word; word += strspn(word, " ")) {
		size_t len = strcspn(word, " "), needed = terminal_width(word, len);
		if (column > indent && column + 1 + needed > width) {
			buffer_byte(out, '\n');
			buffer_repeat(out, " ", column = indent);
		}
		buffer_text(out, column > indent ? " " : "");
		column += (column > indent) + needed;
		for (; len--; word++)
			buffer_byte(out, *word == PROSE_TIE ? ' ' : (uint8_t)*word);
	}
	buffer_byte(out, '\n');
	out->failed |= text->failed;
	text->len = 0;
}

void prose_tie(struct buffer *text, size_t start)
{
	for (size_t i = start; i < text->len; i++)
		if (text->data[i] == ' ')
			text->data[i] = PROSE_TIE;
}

void prose_quote(struct buffer *text, const char *safe_text)
{
	size_t longest = 0;
	for (const char *at = safe_text; (at = strchr(at, '`')); at += strspn(at, "`"))
		longest = MAX(longest, strspn(at, "`"));
	const char *gap = longest || !*safe_text ? " " : "";
	buffer_repeat(text, "`", longest + 1);
	buffer_printf(text, "%s%s%s", gap, safe_text, gap);
	buffer_repeat(text, "`", longest + 1);
}

void prose_amount(struct buffer *text, int64_t amount, const char *unit)
{
	size_t start = text->len;
	buffer_text(text, units_show(amount, unit).text);
	prose_tie(text, start);
}

void prose_processes(struct buffer *text, uint64_t count)
{
	buffer_printf(text, "%" PRIu64 "%cprocess%s", count, PROSE_TIE, count == 1 ? "" : "es");
}
