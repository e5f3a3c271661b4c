/* Sentences for a terminal. */
#pragma once

#include "format/buffer.h"

/* A space at which no line is broken, as between a number and its unit. */
#define PROSE_TIE '\1'

/*
 * Appends text as lines of at most width columns, after lead on the first and as many spaces on the
 * others, and empties it. The text is already safe for a terminal.
 */
void prose_wrap(struct buffer *out, const char *lead, struct buffer *text, size_t width);
/* Ties all that was appended from start on. */
void prose_tie(struct buffer *text, size_t start);
/* Between backquotes, enough of them that Markdown takes all of it as text. */
void prose_quote(struct buffer *text, const char *safe_text);
/* "1.25 ms", tied. */
void prose_amount(struct buffer *text, int64_t amount, const char *unit);
/* "1 process", "2 processes". */
void prose_processes(struct buffer *text, uint64_t count);
