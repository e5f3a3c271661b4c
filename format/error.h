/* Describing a failure once, where the facts are known. */
#pragma once

#include <errno.h>
#include <stdbool.h>

#include "format/compiler.h"
#include "format/kerf-types.h"

/* %m stands for code. err may be NULL, and its old message may be an argument. Returns code. */
PRINTF(3, 4) int error_describe(struct kerf_err *err, int code, const char *format, ...);

/* A macro, so that a static analyzer sees at any depth of calls that a failure is negative. */
#define error_negative(code)                    \
	({                                      \
		int negated_ = -(code);         \
		negated_ < 0 ? negated_ : -EIO; \
	})

/* Fills err and gives -code. */
#define kerf_fail(err, code, ...) error_negative(error_describe(err, code, __VA_ARGS__))
#define kerf_no_memory(err) kerf_fail(err, ENOMEM, "out of memory")

/*
 * Text is put together, and values are kept, in many places that cannot fail. The containers note
 * it here when memory runs out, and a program asks before it calls a result whole. Gives false.
 */
bool memory_note_lack(void);
int memory_check(struct kerf_err *err);

/* Returns from the calling function if call failed. */
#define TRY(call)                      \
	do {                           \
		int tried_ = (call);   \
		if (tried_ < 0)        \
			return tried_; \
	} while (0)
