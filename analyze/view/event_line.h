/* An event as one line of text. An application's reads as its format would have printed it. */
#pragma once

#include "format/batch.h"

/* How one type's events are written: text, then a field, and so on. */
struct event_layout {
	struct event_piece {
		const char *text;
		size_t len;
		int field;		  /* -1 after the last text */
		bool in_hex, bare, named; /* named: an absent value leaves the text out too */
	} * pieces;
};

int event_layout_make(const struct kerf_type *type, struct arena *arena, struct event_layout *ret,
		      struct kerf_err *err);
/* False, with nothing, where the value has no label. */
bool event_label_put(struct buffer *out, const struct kerf_type *type, int field,
		     const struct kerf_value *value);
void event_line_put(struct buffer *out, const struct event_layout *layout,
		    const struct group *group, uint32_t event);
