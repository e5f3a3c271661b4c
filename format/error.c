#include "format/error.h"

#include <stdarg.h>
#include <stdio.h>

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
