#include "analyze/view/terminal.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <wchar.h>

#include "format/cleanup.h"
#include "format/text.h"
#include "format/value.h"

#define USUAL_COLUMNS 80
#define MOST_NOTES_ONCE 40
#define QUIET_NS (500 * NS_PER_MS)
#define REDRAW_NS (100 * NS_PER_MS)

static bool progress_is_shown;

unsigned terminal_columns(void)
{
	struct winsize size;
	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 ? 0 : size.ws_col ?: USUAL_COLUMNS;
}

bool terminal_has_colour(void)
{
	const char *no_colour = getenv("NO_COLOR"), *term = getenv("TERM");
	return isatty(STDOUT_FILENO) && !(no_colour && *no_colour) &&
	       !(term && !strcmp(term, "dumb"));
}

static size_t measure(const char *text, size_t len, size_t most, size_t *ret_width)
{
	size_t at = 0;
	for (*ret_width = 0; at < len;) {
		uint32_t code = (uint8_t)text[at];
		size_t size = code < 0x80 ? 1 : text_character(text + at, len - at, &code) ?: 1;
		int width = code < 0x80 ? 1 : wcwidth((wchar_t)code);
		if (*ret_width + (size_t)abs(width) > most)
			break;
		*ret_width += (size_t)abs(width);
		at += size;
	}
	return at;
}

size_t terminal_width(const char *text, size_t len)
{
	size_t width;
	measure(text, len, SIZE_MAX, &width);
	return width;
}

size_t terminal_fit(const char *text, size_t len, size_t columns)
{
	size_t width;
	return measure(text, len, columns, &width);
}

static void hide_progress(void)
{
	if (TAKE(progress_is_shown, false))
		fputs("\r\033[K", stderr);
}

int terminal_print(struct buffer *out, struct kerf_err *err)
{
	TRY(buffer_check(out, err));
	if (progress_is_shown && isatty(STDOUT_FILENO))
		hide_progress();
	size_t len = TAKE(out->len, 0);
	if ((len && !fwrite(out->data, len, 1, stdout)) || fflush(stdout))
		return kerf_fail(err, errno, "cannot write the output: %m");
	return 0;
}

void terminal_note(const char *format, ...)
{
	char text[2 * sizeof(struct kerf_err)];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	AUTO(buffer_free) struct buffer safe = { 0 };
	for (const char *line = text, *end; line; line = end ? end + 1 : NULL) {
		end = strstr(line, "\n  ");
		text_escape(&safe, line, end ? (size_t)(end - line) : strlen(line), "");
		buffer_text(&safe, "\n");
	}
	hide_progress();
	fprintf(stderr, "kerf: %s", safe.failed ? "out of memory\n" : buffer_string(&safe));
}

void terminal_note_once(const char *format, ...)
{
	static uint64_t said[MOST_NOTES_ONCE];
	static size_t count;
	char text[sizeof(struct kerf_err)];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	struct kerf_value value = value_string(text);
	uint64_t hash = value_hash(0, &value);
	for (size_t i = 0; i < count; i++)
		if (said[i] == hash || count == MOST_NOTES_ONCE)
			return;
	said[count++] = hash;
	terminal_note("%s", count < MOST_NOTES_ONCE ? text : "further notes are left out");
}

void terminal_status(const char *safe_text)
{
	struct winsize size;
	hide_progress();
	if (!safe_text || ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0)
		return;
	size_t len =
		terminal_fit(safe_text, strlen(safe_text), (size.ws_col ?: USUAL_COLUMNS) - 1u);
	fprintf(stderr, "%.*s", (int)len, safe_text);
	progress_is_shown = true;
}

void terminal_progress(const char *name, uint64_t done_bytes, uint64_t total_bytes)
{
	static int64_t next_ns;
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	int64_t now_ns = now.tv_sec * NS_PER_S + now.tv_nsec;
	if (!total_bytes)
		hide_progress();
	if (!next_ns)
		next_ns = isatty(STDERR_FILENO) ? now_ns + QUIET_NS : INT64_MAX;
	if (!total_bytes || now_ns < next_ns)
		return;

	AUTO(buffer_free) struct buffer safe = { 0 };
	text_escape_string(&safe, name);
	fprintf(stderr, "\rreading %.*s: %d%%\033[K", (int)terminal_fit(safe.data, safe.len, 50),
		buffer_string(&safe), (int)(100 * MIN(done_bytes, total_bytes) / total_bytes));
	progress_is_shown = true;
	next_ns = now_ns + REDRAW_NS;
}
