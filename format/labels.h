/* A field's values by their names. */
#pragma once

#include "format/value.h"

/* With a field's name, the attribute that makes its labels bits. */
#define LABELS_FLAGS "flags:"

/* Appends "S" or "O_WRONLY|O_CREAT|0x40000", as it is. False, with nothing, if it has no name. */
bool labels_put(struct buffer *out, const struct kerf_type *type, int field,
		const struct kerf_value *value);
bool labels_are_flags(const struct kerf_type *type, const struct kerf_field *field);
