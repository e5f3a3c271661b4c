#include "analyze/view/render.h"

#include <endian.h>
#include <math.h>
#include <stdio.h>

#include "format/cleanup.h"
#include "format/text.h"
#include "format/units.h"

#define MAX_DIGITS 20
#define EIGHT_DIGITS 100000000

/* The eight digits of a number below 10^8, the first in the lowest byte, as 0 to 9. */
static uint64_t spread_digits(uint64_t number)
{
	/* Each step halves every lane at once, with a multiplication in place of a division. */
	uint64_t lanes = number / 10000 | number % 10000 << 32;
	uint64_t high = lanes * 10486 >> 20 & UINT64_C(0x0000007f0000007f);
	lanes = high | (lanes - high * 100) << 16;
	high = lanes * 103 >> 10 & UINT64_C(0x000f000f000f000f);
	return high | (lanes - high * 10) << 8;
}

static void put_digits(struct buffer *out, uint64_t number, int least)
{
	if (number >= EIGHT_DIGITS || least > 8) {
		put_digits(out, number / EIGHT_DIGITS, MAX(least - 8, 1));
		number %= EIGHT_DIGITS;
		least = 8;
	}
	uint64_t digits = spread_digits(number);
	int zeros = __builtin_ctzll(digits | UINT64_C(1) << 8 * (8 - least)) / 8;
	uint64_t text = htole64((digits | UINT64_C(0x3030303030303030)) >> 8 * zeros);
	char *room = buffer_reserve(out, sizeof(text));
	if (room) {
		memcpy(room, &text, sizeof(text));
		out->len += sizeof(text) - (size_t)zeros;
	}
}

void render_unsigned(struct buffer *out, uint64_t number)
{
	put_digits(out, number, 1);
}

static uint64_t put_sign(struct buffer *out, int64_t number)
{
	if (number < 0)
		buffer_byte(out, '-');
	return number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
}

void render_signed(struct buffer *out, int64_t number)
{
	put_digits(out, put_sign(out, number), 1);
}

void render_hex(struct buffer *out, uint64_t number)
{
	char digits[MAX_DIGITS], *end = digits + MAX_DIGITS, *at = end;
	do
		*--at = "0123456789abcdef"[number % 16];
	while (number /= 16);
	*--at = 'x';
	*--at = '0';
	buffer_add(out, at, (size_t)(end - at));
}

void render_seconds(struct buffer *out, int64_t time_ns)
{
	uint64_t size = put_sign(out, time_ns);
	put_digits(out, size / NS_PER_S, 1);
	buffer_byte(out, '.');
	put_digits(out, size % NS_PER_S, 9);
}

void render_amount(struct buffer *out, long double number, const char *unit)
{
	text_escape_string(out, units_show(number, unit).text);
}

/* With as few digits as read back the same. */
static void put_float(struct buffer *out, double number)
{
	char text[32];
	for (int digits = 15; digits <= 17; digits++)
		if (snprintf(text, sizeof(text), "%.*g", digits, number) > 0 &&
		    strtod(text, NULL) == number)
			break;
	buffer_text(out, isnan(number) ? "nan" : text);
}

static void put_scalar(struct buffer *out, const struct kerf_value *value)
{
	if (value->kind == KERF_SIGNED)
		render_signed(out, value->i);
	else if (value->kind == KERF_UNSIGNED)
		render_unsigned(out, value->u);
	else if (value->kind == KERF_POINTER)
		render_hex(out, value->u);
	else if (value->kind == KERF_FLOAT)
		put_float(out, value->f);
	else if (value->kind == KERF_BOOL)
		buffer_text(out, value->u ? "true" : "false");
}

static void put_bytes(struct buffer *out, const struct kerf_value *value)
{
	for (uint32_t i = 0; i < value->size; i++)
		buffer_printf(out, "%02x", (uint8_t)value->text[i]);
}

/* An array, a stack or a structure. */
static void put_list(struct buffer *out, const struct kerf_value *list, const char *comma,
		     void (*put)(struct buffer *, const struct kerf_value *))
{
	bool named = list->kind == KERF_NESTED;
	buffer_byte(out, named ? '{' : '[');
	for (uint32_t i = 0; i < list->size; i++) {
		struct kerf_value frame = { .kind = KERF_POINTER,
					    .u = list->kind == KERF_STACK ? list->frames[i] : 0 };
		for (const char *at = !i ? "" : named && i % 2 ? ":" : comma; *at; at++)
			buffer_byte(out, (uint8_t)*at);
		put(out, list->kind == KERF_STACK ? &frame : &list->items[i]);
	}
	buffer_byte(out, named ? '}' : ']');
}

void render_literal(struct buffer *out, const struct kerf_value *value)
{
	if (value->kind == KERF_ABSENT) {
		buffer_text(out, "?");
	} else if (kind_is_scalar(value->kind)) {
		put_scalar(out, value);
	} else if (value->kind == KERF_STRING) {
		buffer_byte(out, '"');
		text_escape(out, value->text, value->size, "\"\\");
		buffer_byte(out, '"');
	} else if (value->kind == KERF_BYTES) {
		put_bytes(out, value);
	} else {
		put_list(out, value, ", ", render_literal);
	}
}

static void put_word(struct buffer *out, const struct kerf_value *word)
{
	bool bare = word->size;
	for (uint32_t i = 0; i < word->size; i++)
		bare &= !strchr(" \t\n'\"\\$`*?[]{}()<>|&;#~!", word->text[i]);
	buffer_text(out, bare ? "" : "'");
	for (const char *at = word->text, *end = at + word->size, *quote; at < end;
	     at = quote ? quote + 1 : end) {
		quote = memchr(at, '\'', (size_t)(end - at));
		text_escape(out, at, (size_t)((quote ?: end) - at), "");
		buffer_text(out, quote ? "'\\''" : "");
	}
	buffer_text(out, bare ? "" : "'");
}

void render_readable(struct buffer *out, const struct kerf_value *value, const char *unit)
{
	if (value->kind == KERF_ABSENT) {
		buffer_text(out, "-");
	} else if (value->kind == KERF_FLOAT ? isfinite(value->f)
					     : unit && value->kind <= KERF_UNSIGNED) {
		render_amount(out, value_real(value), unit);
	} else if (value->kind == KERF_STRING) {
		text_escape(out, value->text, value->size, "");
	} else if (value->kind != KERF_ARRAY) {
		render_literal(out, value);
	}
	for (uint32_t i = 0; value->kind == KERF_ARRAY && i < value->size; i++) {
		buffer_text(out, i ? " " : "");
		(value->items[i].kind == KERF_STRING ? put_word : render_literal)(out,
										  &value->items[i]);
	}
}

/* A length from the start that has only printable ASCII, without quotes and backslashes. */
static size_t plain_length(const char *text, size_t len)
{
	static const bool is_plain[256] = { [' ' ... '!'] = true,
					    ['#' ... '['] = true,
					    [']' ... '~'] = true };
	size_t at = 0;
	while (at < len && is_plain[(uint8_t)text[at]])
		at++;
	return at;
}

void render_json_text(struct buffer *out, const char *text, size_t len)
{
	size_t plain = 0, at = plain_length(text, len);
	char *room = at == len ? buffer_reserve(out, len + 2) : NULL;
	if (room && len) {
		*room = '"';
		*(char *)mempcpy(room + 1, text, len) = '"';
		out->len += len + 2;
		return;
	}

	buffer_byte(out, '"');
	for (size_t size; at < len; at += size) {
		uint32_t code = (uint8_t)text[at];
		size = code < 0x80 ? 1 : text_character(text + at, len - at, &code);
		if (size && code != '"' && code != '\\' &&
		    ((code >= ' ' && code < 0x7f) || !text_is_control(code)))
			continue;
		buffer_add(out, text + plain, at - plain);
		if (size && (code == '"' || code == '\\' || code == '\n'))
			buffer_printf(out, "\\%c", code == '\n' ? 'n' : (int)code);
		else
			buffer_printf(out, "\\u%04x", size ? code : 0xfffd);
		size = size ?: 1;
		plain = at + size;
	}
	if (plain < len)
		buffer_add(out, text + plain, len - plain);
	buffer_byte(out, '"');
}

void render_json(struct buffer *out, const struct kerf_value *value)
{
	if (value->kind == KERF_ABSENT) {
		buffer_text(out, "null");
	} else if (value->kind == KERF_UNSIGNED) {
		render_unsigned(out, value->u);
	} else if (value->kind == KERF_STRING) {
		render_json_text(out, value->text, value->size);
	} else if (value->kind > KERF_BYTES) {
		put_list(out, value, ",", render_json);
	} else {
		bool quoted = value->kind >= KERF_POINTER ||
			      (value->kind == KERF_FLOAT && !isfinite(value->f));
		buffer_add(out, "\"", quoted);
		(value->kind == KERF_BYTES ? put_bytes : put_scalar)(out, value);
		buffer_add(out, "\"", quoted);
	}
}

static void put_csv_text(struct buffer *out, const char *text, size_t len)
{
	/* Spreadsheets look past spaces for a formula, and some split cells at semicolons. */
	size_t spaces = 0;
	bool quoted = !len;
	while (spaces < len && text[spaces] == ' ')
		spaces++;
	for (size_t i = 0; i < len; i++)
		quoted |= text[i] == ',' || text[i] == '"' || text[i] == ';';

	buffer_add(out, "\"", quoted);
	buffer_add(out, "'", spaces < len && text[spaces] && strchr("=+-@", text[spaces]));
	for (const char *at = text, *end = text + len, *quote; at < end;
	     at = quote ? quote + 1 : end) {
		quote = memchr(at, '"', (size_t)(end - at));
		text_escape(out, at, (size_t)((quote ?: end) - at), "");
		buffer_add(out, "\"\"", quote ? 2 : 0);
	}
	buffer_add(out, "\"", quoted);
}

void render_csv(struct buffer *out, const struct kerf_value *value)
{
	if (kind_is_scalar(value->kind)) {
		put_scalar(out, value);
	} else if (value->kind == KERF_STRING) {
		put_csv_text(out, value->text, value->size);
	} else if (value->kind == KERF_BYTES) {
		put_bytes(out, value);
	} else {
		AUTO(buffer_free) struct buffer json = { 0 };
		render_json(&json, value);
		put_csv_text(out, json.data, json.len);
		out->failed |= json.failed;
	}
}

void render_xml_text(struct buffer *out, const char *text)
{
	AUTO(buffer_free) struct buffer safe = { 0 };
	text_escape_string(&safe, text);
	for (const char *at = buffer_string(&safe); *at; at++) {
		/* XML has no U+FFFE and U+FFFF. */
		bool barred = !strncmp(at, "\xef\xbf\xbe", 3) || !strncmp(at, "\xef\xbf\xbf", 3);
		if (barred || strchr("<>&\"'", *at))
			buffer_printf(out, "&#%d;", barred ? 0xfffd : *at);
		else
			buffer_byte(out, (uint8_t)*at);
		at += barred ? 2 : 0;
	}
	out->failed |= safe.failed;
}
