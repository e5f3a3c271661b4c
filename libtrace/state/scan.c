#include "libtrace/state/scan.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

void scan_reject(struct scan *scan, const char *fault)
{
	if (scan->fault)
		return;
	scan->fault = fault;
	scan->fault_at = scan->at;
	scan->at += strlen(scan->at);
}

void *scan_alloc(struct scan *scan, size_t bytes)
{
	void *memory = arena_zeroed(scan->arena, bytes);
	if (!memory) {
		scan->no_memory = true;
		scan_reject(scan, "out of memory");
	}
	return memory;
}

const char *scan_copy(struct scan *scan, const char *text, size_t len)
{
	char *copy = scan_alloc(scan, len + 1);
	return copy ? memcpy(copy, text, len) : "";
}

char scan_peek(struct scan *scan)
{
	if (scan->fault)
		return '\0';
	scan->at += strspn(scan->at, " \t\r\n");
	return *scan->at;
}

bool scan_take(struct scan *scan, const char *characters)
{
	size_t len = strlen(characters);
	if (scan_peek(scan) != *characters || strncmp(scan->at, characters, len) != 0)
		return false;
	scan->at += len;
	return true;
}

void scan_expect(struct scan *scan, const char *characters, const char *fault)
{
	if (!scan_take(scan, characters))
		scan_reject(scan, fault);
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

bool scan_is_name_char(char c)
{
	return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || is_digit(c) || c == '_' || (c & 0x80);
}

struct kerf_value scan_name(struct scan *scan)
{
	char first = scan_peek(scan);
	if (!scan_is_name_char(first) || is_digit(first))
		return VALUE_ABSENT;

	const char *start = scan->at;
	while (scan_is_name_char(*scan->at))
		scan->at++;
	return value_text(start, (size_t)(scan->at - start));
}

static bool is_float(const char *digits)
{
	const char *end = digits + strspn(digits, DIGITS);
	if (*end == '.')
		return is_digit(end[1]);
	return (*end | 0x20) == 'e' && is_digit(end[1 + (end[1] == '-' || end[1] == '+')]);
}

static struct kerf_value take_float(struct scan *scan)
{
	/* The caller's locale may write a comma. For "C", newlocale() allocates nothing. */
	locale_t c_locale = newlocale(LC_ALL_MASK, "C", NULL);
	char *end;
	double number = strtod_l(scan->at, &end, c_locale);
	freelocale(c_locale);
	if (isinf(number))
		scan_reject(scan, "the number is too large");
	else
		scan->at = end;
	return value_float(number);
}

struct kerf_value scan_number(struct scan *scan)
{
	bool negative = scan_peek(scan) == '-';
	const char *digits = scan->at + negative;
	if (scan->fault || !(is_digit(*digits) || (*digits == '.' && is_digit(digits[1]))))
		return VALUE_ABSENT;
	if (is_float(digits))
		return take_float(scan);

	char *end;
	errno = 0;
	uint64_t size =
		strtoull(digits, &end, digits[0] == '0' && (digits[1] | 0x20) == 'x' ? 16 : 10);
	if (errno || (negative && size > (uint64_t)INT64_MAX + 1))
		scan_reject(scan, "the number does not fit in 64 bits");
	else
		scan->at = end;
	if (!negative && size > INT64_MAX)
		return value_unsigned(size);
	return value_signed((int64_t)(negative ? 0 - size : size));
}

static char take_escape(struct scan *scan)
{
	static const char written[] = "\"\\ntr", meant[] = "\"\\\n\t\r";
	const char *at = scan->at + 1, *known = *at ? strchr(written, *at) : NULL;
	if (known) {
		scan->at += 2;
		return meant[known - written];
	}
	if (*at == 'x' && strspn(at + 1, HEX_DIGITS) >= 2) {
		scan->at += 4;
		return (char)strtoul((char[]){ at[1], at[2], '\0' }, NULL, 16);
	}
	scan_reject(scan, "unknown escape; a string knows \\\" \\\\ \\n \\t \\r and \\xNN");
	return '\0';
}

struct kerf_value scan_string(struct scan *scan)
{
	if (scan_peek(scan) != '"')
		return VALUE_ABSENT;

	const char *end = scan->at + 1;
	while (*end && *end != '"')
		end += 1 + (end[0] == '\\' && end[1]);
	if (!*end)
		scan_reject(scan, "this string has no closing quote");
	char *text = scan->fault ? NULL : scan_alloc(scan, (size_t)(end - scan->at));
	if (!text)
		return VALUE_ABSENT;

	size_t len = 0;
	for (scan->at++; scan->at < end;) {
		if (*scan->at == '\\') {
			text[len++] = take_escape(scan);
			continue;
		}
		if (scan->conversions && *scan->at == '%' && *++scan->at != '%')
			scan_reject(scan, "a conversion cannot be part of a longer string");
		else
			text[len++] = *scan->at++;
	}
	scan_take(scan, "\"");
	return value_text(text, len);
}
