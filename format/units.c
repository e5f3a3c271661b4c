#include "format/units.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct unit {
	const char *name;
	int64_t factor;
};

static int64_t look_up(const struct unit *units, const char *word, size_t len)
{
	for (; units->name; units++)
		if (strlen(units->name) == len && !strncmp(units->name, word, len))
			return units->factor;
	return 0;
}

static const struct unit times[] = {
	{ "ns", 1 },
	{ "us", NS_PER_US },
	{ "ms", NS_PER_MS },
	{ "s", NS_PER_S },
	{ "min", 60 * NS_PER_S },
	{ "h", 3600 * NS_PER_S },
	{ 0 },
};

static const struct unit sizes[] = {
	{ "B", 1 },	    { "KiB", 1 << 10 },		 { "MiB", 1 << 20 },
	{ "GiB", 1 << 30 }, { "TiB", INT64_C(1) << 40 }, { 0 },
};

int64_t unit_of_time(const char *word, size_t len)
{
	static const struct unit others[] = { { "µs", NS_PER_US },
					      { "d", 86400 * NS_PER_S },
					      { 0 } };
	return look_up(times, word, len) ?: look_up(others, word, len);
}

/* K, KB and KiB all mean 1,024. A lone m is refused: it could be meant as minutes. */
int64_t unit_of_size(const char *word, size_t len)
{
	if (!len || len > 3 || (len == 1 && *word == 'm'))
		return 0;
	bool suffixed = len == 1 || !strncasecmp(word + 1, len == 2 ? "B" : "iB", len - 1);
	for (const struct unit *unit = sizes; suffixed && unit->name; unit++)
		if (!strncasecmp(unit->name, word, 1) && (len == 1 || unit->factor > 1))
			return unit->factor;
	return 0;
}

static bool parse(const char *text, int64_t (*unit_of)(const char *, size_t), bool needs_unit,
		  int64_t *ret)
{
	char *end;
	long double number = strtold(text, &end);
	if (end == text || end != text + strspn(text, "-0123456789."))
		return false;
	end += *end == ' ';
	int64_t factor = *end ? unit_of(end, strlen(end)) : !needs_unit || number == 0;
	number *= (long double)factor;
	if (!factor || fabsl(number) >= (long double)KERF_MAX_TIME_NS)
		return false;
	*ret = (int64_t)(number + (number < 0 ? -0.5L : 0.5L));
	return true;
}

int units_parse_time(const char *text, const char *what, int64_t *ret_ns, struct kerf_err *err)
{
	if (parse(text, unit_of_time, true, ret_ns))
		return 0;
	return kerf_fail(err, EINVAL, "%s: '%.80s' is not a time; write it as 250us, 1.5s or 2min",
			 what, text);
}

int units_parse_size(const char *text, const char *what, int64_t *ret_bytes, struct kerf_err *err)
{
	if (parse(text, unit_of_size, false, ret_bytes) && *ret_bytes >= 0)
		return 0;
	return kerf_fail(err, EINVAL, "%s: '%.80s' is not a size; write it as 64K or 16M", what,
			 text);
}

static void show_number(struct short_text *out, long double number, int digits)
{
	long double size = fabsl(number);
	if (size < 0x1p64L && (size >= 1000 || size == (long double)(uint64_t)size))
		snprintf(out->text, sizeof(out->text), "%.0Lf", number);
	else
		snprintf(out->text, sizeof(out->text), "%.*Lg", size >= 999.5L ? 4 : digits,
			 number);
}

/* The unit in which a number of this size reads best; NULL where there is no choice. */
static const struct unit *scale_for(long double size, const char *unit)
{
	size_t len = unit ? strcspn(unit, "/") : 0;
	const struct unit *scale = NULL;
	if (len == 2 && !strncmp(unit, "ns", len))
		scale = times;
	else if (len == 5 && !strncmp(unit, "bytes", len))
		scale = sizes;

	/* Seconds serve up to ten minutes, and minutes up to ten hours. */
	while (scale && scale[1].name &&
	       size >= (long double)scale[1].factor *
			       (scale[1].factor % (60 * NS_PER_S) ? 0.9995L : 10))
		scale++;
	return scale;
}

static void add_unit(struct short_text *out, const struct unit *scale, const char *unit)
{
	size_t len = strlen(out->text);
	if (unit)
		snprintf(out->text + len, sizeof(out->text) - len, "%s%s%s",
			 *unit == '/' ? "" : " ", scale ? scale->name : unit,
			 scale ? strchrnul(unit, '/') : "");
}

struct short_text units_show(long double number, const char *unit)
{
	struct short_text out;
	const struct unit *scale = scale_for(fabsl(number), unit);
	show_number(&out, scale ? number / (long double)scale->factor : number, scale ? 3 : 4);
	add_unit(&out, scale, unit);
	return out;
}

struct short_text units_show_tick(long double number, long double largest, long double step,
				  const char *unit)
{
	struct short_text out;
	const struct unit *scale = scale_for(largest, unit);
	long double factor = scale ? (long double)scale->factor : 1;
	int decimals = 0;
	for (step /= factor; decimals < 15 && step < 0.999L; step *= 10)
		decimals++;
	/* A step such as 0.25 needs one more. */
	decimals += step < 100 && fabsl(step - (long double)(int)(step + 0.5L)) > 0.001L;
	if (largest < 1e21L && decimals < 15)
		snprintf(out.text, sizeof(out.text), "%.*Lf", decimals, number / factor + 0);
	else
		snprintf(out.text, sizeof(out.text), "%.6Lg", number / factor);
	add_unit(&out, scale, unit);
	return out;
}

const char *unit_of_name(const char *name, size_t len)
{
	static const char *const units[] = { "ns", "bytes" };
	for (size_t i = 0; i < COUNT_OF(units); i++) {
		size_t size = strlen(units[i]);
		if (len >= size && !memcmp(name + len - size, units[i], size) &&
		    (len == size || name[len - size - 1] == '_'))
			return units[i];
	}
	return NULL;
}

long double units_round_step(long double least, const char *unit)
{
	static const int64_t long_times_s[] = { 15,   30,   60,	  120,	 300,	600,  900,
						1800, 3600, 7200, 21600, 43200, 86400 };
	if (unit && !strcmp(unit, "ns") && least > 10 * NS_PER_S)
		for (size_t i = 0; i < COUNT_OF(long_times_s); i++)
			if (least <= (long double)(long_times_s[i] * NS_PER_S))
				return (long double)(long_times_s[i] * NS_PER_S);

	/* Sizes are shown in powers of 1,024, in which only powers of two are round. */
	long double step = 1, base = unit && !strncmp(unit, "bytes", 5) && least > 100 ? 2 : 10;
	int below = 0;
	for (; least < 1 && below < 400; below++)
		least *= 10;
	while (step * base <= least)
		step *= base;
	step *= least <= step ? 1 : least <= 2 * step ? 2 : least <= 5 * step ? 5 : 10;
	for (long double divisor = 1;; divisor *= 10)
		if (!below--)
			return step / divisor;
}
