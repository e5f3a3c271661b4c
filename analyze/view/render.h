/* Values as text for people, as JSON, and as CSV. Whatever a value holds, it stays one value. */
#pragma once

#include "format/value.h"

void render_unsigned(struct buffer *out, uint64_t number);
void render_signed(struct buffer *out, int64_t number);
void render_hex(struct buffer *out, uint64_t number);
/* "12.000345678". */
void render_seconds(struct buffer *out, int64_t time_ns);

/* As units_show(), and safe for a terminal even if the unit is a trace's. */
void render_amount(struct buffer *out, long double number, const char *unit);

/* Exact, as a statement or a condition would write it: text is in quotes. */
void render_literal(struct buffer *out, const struct kerf_value *value);
/* Rounded and with a unit, which may be NULL; text is bare, and a list is words for a shell. */
void render_readable(struct buffer *out, const struct kerf_value *value, const char *unit);

/* A byte that is not UTF-8 becomes U+FFFD. A float that is not finite is a string. */
void render_json(struct buffer *out, const struct kerf_value *value);
void render_json_text(struct buffer *out, const char *text, size_t len);
/* Text that a spreadsheet would take for a formula gets a ' in front. A list is JSON. */
void render_csv(struct buffer *out, const struct kerf_value *value);
void render_xml_text(struct buffer *out, const char *text);
