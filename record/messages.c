#include "record/messages.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>

#include "format/cleanup.h"
#include "format/text.h"
#include "record/paths.h"

static int log_fd = STDERR_FILENO, verbosity;

int messages_open(const struct options *options, struct kerf_err *err)
{
	verbosity = options->verbosity;
	if (!options->log)
		return 0;
	int fd = paths_open(options->log, O_WRONLY | O_CREAT | O_APPEND);
	if (fd < 0)
		return kerf_fail(err, errno, "--log: cannot write %s: %s", options->log,
				 paths_why());
	log_fd = fd;
	return 0;
}

static int print(int fd, const char *text)
{
	AUTO(buffer_free) struct buffer safe = { 0 };
	text_escape_string(&safe, text);
	return dprintf(fd, "kerf: %s\n", buffer_string(&safe));
}

void message_error(const struct kerf_err *err)
{
	print(STDERR_FILENO, err->message);
	if (log_fd != STDERR_FILENO)
		print(log_fd, err->message);
}

PRINTF(2, 0) static void tell(int least_verbosity, const char *format, va_list args)
{
	char text[sizeof(struct kerf_err)];
	if (verbosity < least_verbosity)
		return;
	vsnprintf(text, sizeof(text), format, args);
	if (print(log_fd, text) < 0 && log_fd != STDERR_FILENO)
		print(STDERR_FILENO, text);
}

void message_say(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	tell(USUAL, format, args);
	va_end(args);
}

void message_detail(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	tell(VERBOSE, format, args);
	va_end(args);
}
