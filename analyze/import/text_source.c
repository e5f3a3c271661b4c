#include "analyze/import/text_source.h"

#include <ctype.h>
#include <zlib.h>

#include "format/cleanup.h"

#define TURN_BYTES (256 << 10)
#define ORDER_MARK "\xef\xbb\xbf"

int text_source_open(struct text_source *t, int fd, struct kerf_err *err)
{
	AUTO_CLOSE int own = dup(fd);
	*t = (struct text_source){ .memory = malloc(TURN_BYTES) };
	if (own < 0 || lseek(own, 0, SEEK_SET) < 0)
		return kerf_fail(err, errno, "cannot read the input: %m");
	if (!t->memory || !(t->file = gzdopen(own, "rb")))
		return kerf_no_memory(err);
	TAKE_FD(own);
	return 0;
}

void text_source_close(struct text_source *t)
{
	gzclose(t->file);
	free(t->memory);
}

bool text_source_turn(struct text_source *t)
{
	int got = gzread(t->file, t->memory, TURN_BYTES);
	int code;
	gzerror(t->file, &code);
	if (code == Z_MEM_ERROR)
		memory_note_lack();
	t->at = t->memory;
	t->end = t->memory + MAX(got, 0);
	if (!TAKE(t->has_begun, true) && got >= 3 && !memcmp(t->at, ORDER_MARK, 3))
		t->at += 3;
	return t->at < t->end;
}

const char *text_source_flaw(const struct text_source *t)
{
	int code;
	const char *message = gzerror(t->file, &code), *colon = strstr(message, ": ");
	return code == Z_OK ? NULL : colon ? colon + 2 : message;
}

bool text_source_line(struct text_source *t, size_t most_bytes, struct buffer *ret)
{
	ret->len = 0;
	if (text_source_peek(t) < 0)
		return false;
	while (text_source_peek(t) >= 0) {
		const char *end = t->at;
		while (end < t->end && *end != '\n' && *end != '\r')
			end++;
		buffer_add(ret, t->at, MIN((size_t)(end - t->at), most_bytes - ret->len));
		if ((t->at = end) == t->end)
			continue;
		if (*t->at++ == '\r' && text_source_peek(t) == '\n')
			t->at++;
		return true;
	}
	return !text_source_flaw(t);
}

const char *text_read_scaled(const char *text, int scale, int64_t *ret)
{
	const char *at = text + (*text == '-');
	__int128 number = 0;
	if (!isdigit((unsigned char)*at))
		return NULL;
	for (bool is_fraction = false; isdigit((unsigned char)*at) || (*at == '.' && !is_fraction);
	     at++) {
		bool is_kept = *at != '.' && number < (__int128)INT64_MAX << 32;
		number = is_kept ? number * 10 + (*at - '0') : number;
		scale += *at == '.' ? 0 : !is_kept - is_fraction;
		is_fraction |= *at == '.';
	}
	if ((*at | 0x20) == 'e' && isdigit((unsigned char)at[1 + (at[1] == '-' || at[1] == '+')])) {
		long exponent = strtol(at + 1, (char **)&at, 10);
		scale += (int)MAX(MIN(exponent, 999), -999);
	}
	for (; scale > 0 && number <= INT64_MAX; scale--)
		number *= 10;
	for (; scale < 0 && number; scale++)
		number = (number + (scale == -1 ? 5 : 0)) / 10;
	*ret = (int64_t)(*text == '-' ? -number : number);
	return number < KERF_MAX_TIME_NS ? at : NULL;
}
