#include "libtrace/emit/conversion.h"

#include <stddef.h>
#include <string.h>

static enum conversion_size take_size(const char **at)
{
	static const struct {
		const char *text;
		enum conversion_size size;
	} sizes[] = {
		{ "hh", SIZE_CHAR },	 { "h", SIZE_SHORT },	  { "ll", SIZE_LONG_LONG },
		{ "l", SIZE_LONG },	 { "z", SIZE_LONG },	  { "t", SIZE_LONG },
		{ "j", SIZE_LONG_LONG }, { "q", SIZE_LONG_LONG }, { "L", SIZE_LONG_LONG },
	};
	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		size_t len = strlen(sizes[i].text);
		if (!strncmp(*at, sizes[i].text, len)) {
			*at += len;
			return sizes[i].size;
		}
	}
	return SIZE_INT;
}

static char family(char letter, enum conversion_size size)
{
	static const char *const families[] = { "di", "uoxXbB", "fFeEgGaA", "c", "s", "p", "m" };
	for (size_t i = 0; letter && i < sizeof(families) / sizeof(*families); i++)
		if (strchr(families[i], letter) && (families[i][1] || size == SIZE_INT))
			return families[i][0];
	return 0;
}

static bool take_char(const char **at, char wanted)
{
	bool there = **at == wanted;
	*at += there;
	return there;
}

struct conversion kerf_conversion_at(const char *start)
{
	struct conversion c = { .start = start, .precision = -1 };
	const char *at = start + 1;

	at += strspn(at, "-+ #0'I");
	c.star_width = take_char(&at, '*');
	at += strspn(at, "0123456789");
	if (take_char(&at, '.') && !(c.star_precision = take_char(&at, '*')))
		for (c.precision = 0; *at >= '0' && *at <= '9'; at++)
			if (c.precision < 1000000)
				c.precision = c.precision * 10 + (*at - '0');
	c.size = take_size(&at);
	c.letter = family(*at, c.size);
	c.end = at + (*at != '\0');
	return c;
}

bool kerf_conversion_next(const char **text, struct conversion *ret)
{
	const char *at = strchr(*text, '%');
	while (at && at[1] == '%')
		at = strchr(at + 2, '%');
	if (!at)
		return false;
	*ret = kerf_conversion_at(at);
	*text = ret->end;
	return true;
}

const char *kerf_conversion_fault(const char *format)
{
	int arguments = 0;
	for (struct conversion c; kerf_conversion_next(&format, &c);) {
		if (!c.letter)
			return "it has a conversion that cannot be recorded, such as %n, %ls or %1$d";
		arguments += 1 + c.star_width + c.star_precision;
	}
	return arguments > CONVERSION_MAX_ARGUMENTS ? "it has more than 16 arguments" : NULL;
}
