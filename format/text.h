/* Text from a trace is any bytes. These make it safe to show, and suggest names. */
#pragma once

#include "format/buffer.h"

/* The length of the UTF-8 character at text and its code point; 0 if the bytes are not one. */
size_t text_character(const char *text, size_t len, uint32_t *ret);

/* Whether a character could move the cursor, or reorder or break what a terminal shows. */
bool text_is_control(uint32_t code_point);

/* Appends text with \n, \t, \r or \xNN for controls and stray bytes, and \ before each of also. */
void text_escape(struct buffer *out, const char *text, size_t len, const char *also);
void text_escape_string(struct buffer *out, const char *text);

/* Collects the known names that are nearest to an unknown one. */
struct nearest {
	const char *wanted;
	struct {
		char name[200];
		unsigned distance;
	} best[3];
	unsigned count;
};

void nearest_offer(struct nearest *nearest, const char *name);
/* Appends "; the nearest are a, b and c", or nothing if no name was offered. */
void nearest_describe(const struct nearest *nearest, struct buffer *out);
/* -EINVAL with "unknown WHAT 'wanted'" and the nearest names. */
int nearest_fail(const struct nearest *nearest, const char *what, struct kerf_err *err);
