/* From the keys of a variable back to text. */
#pragma once

#include "format/buffer.h"
#include "libtrace/state/statement.h"

/* Whether it can follow a dot. */
bool key_is_name(const struct kerf_value *key);

/* A path as a query writes it. With as_shape, keys other than names become *. */
void path_spell(struct buffer *out, const struct path *path, bool as_shape);
void key_spell(struct buffer *out, const struct kerf_value *key, bool first);
