#include "format/error.h"

#include <stdarg.h>
#include <stdio.h>

static _Atomic bool has_run_out;

bool memory_note_lack(void)
{
	has_run_out = true;
	return false;
}

int memory_check(struct kerf_err *err)
{
	return has_run_out
		       ? kerf_fail(err, ENOMEM, "out of memory, so the result may lack something")
		       : 0;
}

int error_describe(struct kerf_err *err, int code, const char *format, ...)
{
	if (!err)
		return code;

	struct kerf_err described;
	va_list args;
	va_start(args, format);
	errno = code;
	vsnprintf(described.message, sizeof(described.message), format, args);
	va_end(args);
	*err = described;
	return code;
}
