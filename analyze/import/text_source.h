/* The bytes of a text, plain or gzipped, without a byte-order mark. */
#pragma once

#include "format/buffer.h"

struct text_source {
	struct gzFile_s *file;
	char *memory;
	const char *at, *end; /* what has been read, and not yet used */
	bool has_begun;
};

/* From the start of fd, which stays the caller's. Close it even if this fails. */
int text_source_open(struct text_source *text, int fd, struct kerf_err *err);
void text_source_close(struct text_source *text);

/* Reads the next bytes in the place of those that it has. False at the end. */
bool text_source_turn(struct text_source *text);
/* At the end: what has kept it from being whole, or NULL. */
const char *text_source_flaw(const struct text_source *text);

/* The next byte, which stays; -1 at the end. */
static inline int text_source_peek(struct text_source *text)
{
	return text->at < text->end || text_source_turn(text) ? (unsigned char)*text->at : -1;
}

/* The next line up to so many bytes, whatever ends it. False at the end, and for a cut line. */
bool text_source_line(struct text_source *text, size_t most_bytes, struct buffer *ret);

/* "12.5" with a scale of 3 is 12500. NULL if there is no number, or it is too large; else its end.
 */
const char *text_read_scaled(const char *text, int scale, int64_t *ret);
