#include "analyze/view/event_line.h"

#include "analyze/view/render.h"
#include "format/cleanup.h"
#include "format/labels.h"
#include "format/text.h"
#include "libtrace/emit/conversion.h"

static bool keep_text(struct event_piece *piece, struct buffer *text, struct arena *arena)
{
	piece->len = TAKE(text->len, 0);
	return !text->failed && (piece->text = arena_text(arena, text->data, piece->len));
}

static bool is_format(const struct kerf_type *type)
{
	uint32_t count = 0;
	struct conversion c;
	for (const char *rest = type->name; kerf_conversion_next(&rest, &c);)
		count++;
	return count == type->field_count && !kerf_conversion_fault(type->name);
}

static void put_format_text(struct buffer *out, const char *start, const char *end)
{
	for (const char *percent; (percent = memchr(start, '%', (size_t)(end - start)));
	     start = MIN(percent + 2, end))
		text_escape(out, start, (size_t)(percent + 1 - start), "");
	text_escape(out, start, (size_t)(end - start), "");
}

static bool lay_out_format(const struct kerf_type *type, struct event_piece *pieces,
			   struct buffer *text, struct arena *arena)
{
	const char *rest = type->name, *start = rest;
	struct conversion c;
	for (int i = 0; kerf_conversion_next(&rest, &c); i++, start = rest) {
		bool has_prefix = c.start - start >= 2 && !strncmp(c.start - 2, "0x", 2);
		pieces->field = i;
		pieces->in_hex = (c.end[-1] | 0x20) == 'x';
		pieces->bare = c.start > start && (c.start[-1] == '"' || c.start[-1] == '\'');
		put_format_text(text, start, c.start - (has_prefix && pieces->in_hex ? 2 : 0));
		if (!keep_text(pieces++, text, arena))
			return false;
	}
	const char *end = start + strlen(start);
	put_format_text(text, start, end - (end > start && end[-1] == '\n'));
	pieces->field = -1;
	return keep_text(pieces, text, arena);
}

static bool lay_out_fields(const struct kerf_type *type, struct event_piece *pieces,
			   struct buffer *text, struct arena *arena)
{
	text_escape_string(text, type->name);
	for (uint32_t i = 0; i <= type->field_count; i++) {
		*pieces = (struct event_piece){ .field = (int)i - 1, .named = true };
		if (i) {
			buffer_byte(text, ' ');
			text_escape(text, type->fields[i - 1].name,
				    strlen(type->fields[i - 1].name), "");
			buffer_byte(text, '=');
		}
		if (!keep_text(pieces++, text, arena))
			return false;
	}
	*pieces = (struct event_piece){ .text = "", .field = -1 };
	return true;
}

int event_layout_make(const struct kerf_type *type, struct arena *arena, struct event_layout *ret,
		      struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer text = { 0 };
	ret->pieces = ARENA_NEW(arena, struct event_piece, type->field_count + 2);
	if (!ret->pieces ||
	    !(is_format(type) ? lay_out_format : lay_out_fields)(type, ret->pieces, &text, arena))
		return kerf_no_memory(err);
	return 0;
}

bool event_label_put(struct buffer *out, const struct kerf_type *type, int field,
		     const struct kerf_value *value)
{
	AUTO(buffer_free) struct buffer label = { 0 };
	if (!labels_put(&label, type, field, value))
		return false;
	text_escape(out, label.data, label.len, "");
	out->failed |= label.failed;
	return true;
}

void event_line_put(struct buffer *out, const struct event_layout *layout,
		    const struct group *group, uint32_t event)
{
	for (const struct event_piece *piece = layout->pieces;; piece++) {
		struct kerf_value value = group_value(group, piece->field, event);
		if (piece->field < 0 || !piece->named || value.kind != KERF_ABSENT)
			buffer_add(out, piece->text, piece->len);
		if (piece->field < 0 && !piece->named)
			return;
		if (piece->named && value.kind == KERF_ABSENT)
			continue;

		if (group->type->fields[piece->field].label_count &&
		    event_label_put(out, group->type, piece->field, &value))
			continue;
		if (piece->in_hex && value_is_integer(&value))
			render_hex(out, value.u);
		else if (piece->bare && value.kind == KERF_STRING)
			text_escape(out, value.text, value.size, "\"\\");
		else
			render_literal(out, &value);
	}
}
