/* The recorder's own messages. Their text is made safe for a terminal. */
#pragma once

#include "record/options.h"

/* Until this is called, messages go to standard error as without options. */
int messages_open(const struct options *options, struct kerf_err *err);

/* Always shown, and with --log in both places. */
void message_error(const struct kerf_err *err);
/* Unless -q was given. */
PRINTF(1, 2) void message_say(const char *format, ...);
/* Under -v. */
PRINTF(1, 2) void message_detail(const char *format, ...);
