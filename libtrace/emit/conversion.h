/* The conversions of a printf format. The emitter and the readers of its formats share this. */
#pragma once

#include <stdbool.h>

/* Arguments to one KERF(), counting each * of a width or precision. */
#define CONVERSION_MAX_ARGUMENTS 16

enum conversion_size {
	SIZE_CHAR,
	SIZE_SHORT,
	SIZE_INT,
	SIZE_LONG,
	SIZE_LONG_LONG, /* of a float: long double */
};

struct conversion {
	const char *start, *end;
	char letter; /* one of d u f c s p m for its whole family, or 0 if it cannot be recorded */
	enum conversion_size size;
	bool star_width, star_precision;
	int precision; /* -1 for none */
};

/* Reads the conversion whose % is at start, in text that ends with a NUL. */
struct conversion kerf_conversion_at(const char *start);

/* Finds the next conversion from *text on, and moves *text past it. False at the end. */
bool kerf_conversion_next(const char **text, struct conversion *ret);

/* Why no argument of this format can be recorded, or NULL. */
const char *kerf_conversion_fault(const char *format);
