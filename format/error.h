/* Describing a failure once, where the facts are known. */
#pragma once

#include <errno.h>

#include "format/compiler.h"
#include "format/kerf-types.h"

/* %m stands for code. err may be NULL, and its old message may be an argument. Returns code. */
PRINTF(3, 4) int error_describe(struct kerf_err *err, int code, const char *format, ...);

static inline int error_negative(int code)
{
	return code > 0 ? -code : -EIO;
}

/* Fills err and gives -code. */
#define kerf_fail(err, code, ...) error_negative(error_describe(err, code, __VA_ARGS__))
#define kerf_no_memory(err) kerf_fail(err, ENOMEM, "out of memory")

/* Returns from the calling function if call failed. */
#define TRY(call)                      \
	do {                           \
		int tried_ = (call);   \
		if (tried_ < 0)        \
			return tried_; \
	} while (0)
