/* getopt_long(), with mistakes described in Kerf's way. */
#pragma once

#include <getopt.h>
#include <stdbool.h>

#include "format/error.h"

/*
 * The next option's val, 0 after the last, or -EINVAL. A val that is a letter is also the option's
 * short form. With in_front, options end at the first other argument.
 */
int flags_next(int argc, char **argv, bool in_front, const struct option *table,
	       struct kerf_err *err);
