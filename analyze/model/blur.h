/* Names without the parts that are another in every run. */
#pragma once

#include "format/value.h"

/* Appends text with a * for the digits of each address and the letters of each temporary name. */
void blur_text(struct buffer *out, const char *text, size_t len);
/* The same for a name that only one run has, where any part that could be a pid or random goes. */
void blur_lone_name(struct buffer *out, const char *text, size_t len);
