/* The one table printer: aligned text with readable units, CSV, or a JSON object a line. */
#pragma once

#include "analyze/view/render.h"

#define TABLE_MAX_COLUMNS 256

enum table_format {
	TABLE_TEXT,
	TABLE_CSV,
	TABLE_JSON
};

/* How a column behaves as text. */
enum {
	COLUMN_LEFT = 1,
	COLUMN_IF_ANY = 2, /* left out where all of its cells are blank */
	COLUMN_SPARE = 4,  /* left out, from the right, where the terminal is too narrow */
	COLUMN_CUT = 8,	   /* then shortened, if that was not enough */
};

/* Starts as { .format = ... }. CSV and JSON go out as they come, and text at the finish. */
struct table {
	enum table_format format;
	struct table_column {
		const char *key, *title;
		unsigned flags;
		size_t width;
		size_t json_at,
			json_len; /* of its key as JSON, with a comma before and a colon after */
		bool has_any, hidden;
	} columns[TABLE_MAX_COLUMNS];
	size_t column_count, next, header_width;
	uint64_t rows;
	bool row_has_cell, has_header, is_alert;
	bool is_markdown;  /* text is a table for GitHub; its cells are Markdown already */
	bool is_rehearsal; /* rows of text are only measured, until table_end_rehearsal() */
	bool is_long;	   /* text too goes out in parts, and a later one may have wider columns */
	bool is_live; /* it is finished again and again, and has a new header if its columns change
		       */
	struct buffer out, cells, json_keys;
	int result;
	struct kerf_err failure;
};

void table_free(struct table *table);

/* Borrows the names. Without a key the column is only in text, and without a title never. */
void table_column(struct table *table, const char *key, const char *title, unsigned flags);

/* Each of these fills the next cell, and the last cell ends the row. */
void table_put(struct table *table, struct kerf_value value, const char *unit);
/* shown is safe for a terminal, and stands for the value in text. */
void table_put_as(struct table *table, struct kerf_value value, const char *shown);
/* A number that is too large for a value. */
void table_put_digits(struct table *table, const char *digits, const char *shown);
/* The column does not apply to this row: JSON lacks the key. */
void table_skip(struct table *table);

/* The next cell stands out, where there is colour. */
static inline void table_alert(struct table *table)
{
	table->is_alert = true;
}

/* Gives the width that the terminal leaves for the last column. */
size_t table_end_rehearsal(struct table *table);

static inline int table_check(const struct table *table, struct kerf_err *err)
{
	return table->result < 0 ? kerf_fail(err, -table->result, "%s", table->failure.message) : 0;
}

int table_finish(struct table *table, struct kerf_err *err);
