/* Standard output and standard error: what they are, and messages and progress on the second. */
#pragma once

#include "format/buffer.h"

#define TERMINAL_BOLD "\033[1m"
#define TERMINAL_ALERT "\033[1;31m"
#define TERMINAL_PLAIN "\033[m"

/* The width of the terminal on standard output; 0 where that is none. */
unsigned terminal_columns(void);
bool terminal_has_colour(void);

/* How many columns UTF-8 text without controls takes. */
size_t terminal_width(const char *text, size_t len);
/* How many of its bytes fit into so many columns. */
size_t terminal_fit(const char *text, size_t len, size_t columns);

/* Writes a buffer to standard output and empties it. */
int terminal_print(struct buffer *out, struct kerf_err *err);

/* A message. Only a line break before two spaces stays one; other controls are escaped. */
PRINTF(1, 2) void terminal_note(const char *format, ...);
/* The same, unless it has been said this way before. Only so many are said. */
PRINTF(1, 2) void terminal_note_once(const char *format, ...);
/* A line on a terminal that the next one, or any message, replaces. NULL takes it away. */
void terminal_status(const char *safe_text);
/* Shows up on a terminal once the work has taken a while. A total of 0 takes it away. */
void terminal_progress(const char *name, uint64_t done_bytes, uint64_t total_bytes);
