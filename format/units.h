/* Times and sizes as people type and read them. */
#pragma once

#include <stdbool.h>

#include "format/error.h"

/* ns in a unit of time, or bytes in a unit of size; 0 for a word that is none. */
int64_t unit_of_time(const char *word, size_t len);
int64_t unit_of_size(const char *word, size_t len);

/* "250us", "1.5s", "2min", or 0. what names the option for the message. */
int units_parse_time(const char *text, const char *what, int64_t *ret_ns, struct kerf_err *err);
/* "4096", "64K", "16M". */
int units_parse_size(const char *text, const char *what, int64_t *ret_bytes, struct kerf_err *err);

/* "ns" or "bytes" for a name that is that word, or ends in it after a _; else NULL. */
const char *unit_of_name(const char *name, size_t len);

struct short_text {
	char text[48];
};

/* "1.25 ms", "3.5 MiB", "12.35": rounded to be read. unit may be NULL, and may end in "/s". */
struct short_text units_show(long double number, const char *unit);

/* One of a row of numbers that are step apart: all get one unit, and digits enough to differ. */
struct short_text units_show_tick(long double number, long double largest, long double step,
				  const char *unit);

/* The smallest round step, such as 0.2, 5 or 30 s, that is at least this positive number. */
long double units_round_step(long double least, const char *unit);
