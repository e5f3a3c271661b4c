#include "format/labels.h"

#include <inttypes.h>
#include <stdlib.h>

#include "format/cleanup.h"

/* NULL unless the field's labels are bits. */
static const char *zero_mask_of(const struct kerf_type *type, const struct kerf_field *field)
{
	for (uint32_t i = 0; i < type->attribute_count; i++) {
		const char *name = type->attributes[i].name;
		if (!strncmp(name, LABELS_FLAGS, strlen(LABELS_FLAGS)) &&
		    !strcmp(name + strlen(LABELS_FLAGS), field->name))
			return type->attributes[i].value;
	}
	return NULL;
}

static bool put_flags(struct buffer *out, const struct kerf_field *field, uint64_t bits,
		      uint64_t zero_mask)
{
	bool has_any = false;
	uint64_t rest = bits;
	for (const struct kerf_label *label = field->labels;
	     label < field->labels + field->label_count; label++) {
		if (label->value ? (rest & label->value) != label->value : bits & zero_mask)
			continue;
		buffer_text(out, TAKE(has_any, true) ? "|" : "");
		buffer_text(out, label->name);
		rest &= ~label->value;
	}
	if (has_any && rest)
		buffer_printf(out, "|0x%" PRIx64, rest);
	return has_any;
}

bool labels_put(struct buffer *out, const struct kerf_type *type, int place,
		const struct kerf_value *value)
{
	const struct kerf_field *field = &type->fields[place];
	if (!field->label_count || !value_is_integer(value))
		return false;
	const char *zero_mask = zero_mask_of(type, field);
	if (zero_mask)
		return put_flags(out, field, value->u & UINT64_MAX >> (64 - (field->width ?: 64)),
				 *zero_mask ? strtoull(zero_mask, NULL, 0) : UINT64_MAX);
	for (uint32_t i = 0; i < field->label_count; i++)
		if (field->labels[i].value == value->u) {
			buffer_text(out, field->labels[i].name);
			return true;
		}
	return false;
}

bool labels_are_flags(const struct kerf_type *type, const struct kerf_field *field)
{
	return zero_mask_of(type, field);
}
