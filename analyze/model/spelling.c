#include "analyze/model/spelling.h"

#include <inttypes.h>

#include "format/text.h"
#include "format/value.h"

bool key_is_name(const struct kerf_value *key)
{
	bool name = key->kind == KERF_STRING && key->size &&
		    !(key->text[0] >= '0' && key->text[0] <= '9');
	for (uint32_t i = 0; name && i < key->size; i++)
		name = scan_is_name_char(key->text[i]) && !(key->text[i] & 0x80);
	return name;
}

void key_spell(struct buffer *out, const struct kerf_value *key, bool first)
{
	if (first || key_is_name(key)) {
		buffer_text(out, first ? "" : ".");
		text_escape(out, key->text, kind_is_text(key->kind) ? key->size : 0, "");
	} else if (kind_is_text(key->kind)) {
		buffer_text(out, "[\"");
		text_escape(out, key->text, key->size, "\"\\");
		buffer_text(out, "\"]");
	} else if (key->kind == KERF_ARRAY && key->size && key->items[0].kind == KERF_STRING) {
		key_spell(out, &key->items[0], false);
	} else if (key->kind == KERF_FLOAT) {
		buffer_printf(out, "[%.17g]", key->f);
	} else {
		buffer_printf(out,
			      key->kind == KERF_POINTER	 ? "[0x%" PRIx64 "]"
			      : key->kind == KERF_SIGNED ? "[%" PRId64 "]"
							 : "[%" PRIu64 "]",
			      key->u);
	}
}

void path_spell(struct buffer *out, const struct path *path, bool as_shape)
{
	for (uint32_t i = 0; i < path->count; i++) {
		const struct term *step = &path->steps[i];
		if (step->kind == TERM_LITERAL &&
		    (!as_shape || !i || key_is_name(&step->literal))) {
			key_spell(out, &step->literal, !i);
		} else if (step->kind == TERM_PATH && !as_shape) {
			buffer_text(out, "[");
			path_spell(out, &step->path, false);
			buffer_text(out, "]");
		} else {
			buffer_text(out, "[*]");
		}
	}
}
