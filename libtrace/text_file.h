/* Reading a file that a person has written. */
#pragma once

#include "format/buffer.h"

/* All of it but a byte order mark, into an empty buffer. A path of NULL is standard input. */
int text_file_read(const char *path, size_t most_kib, struct buffer *ret, struct kerf_err *err);
