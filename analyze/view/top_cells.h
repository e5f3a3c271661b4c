/* The cells of top's tables, as text that is safe for a terminal. */
#pragma once

#include "analyze/model/digest.h"
#include "analyze/model/vitals.h"
#include "analyze/model/wall.h"

#define TOP_LAST_RANK 8

struct top_column {
	const char *key, *title, *unit; /* the unit may be NULL */
	int figure;
	unsigned rank; /* a narrow screen keeps the lowest */
};

/* After the name. The last has no key. */
extern const struct top_column top_columns[];

/* Whether a table that is grouped so, and shows these kinds of series, has the column. */
bool top_column_applies(const struct top_column *column, unsigned by, unsigned kinds);

/* "12.5" for a percentage, "3.5M" for bytes, "1.25 ms", "12k"; "-" for unknown. */
struct short_text top_show(double number, const char *unit);
/* For brief processes, the pid's cell says how many they were. */
struct short_text top_cell(const struct digest_row *row, const struct top_column *column);
/* "pstart/s". */
struct short_text top_vital_title(const struct vital *vital);

/* "name", or the labels that processes are added up by. */
void top_put_name_title(struct buffer *out, unsigned by);
void top_put_name(struct buffer *out, const struct digest_row *row, unsigned by);
/* "disk sda", "mem". */
void top_put_device(struct buffer *out, const struct time_series *series);
/* "03:12:45.2" if wall is not NULL and knows it, and else "12.4 s". */
struct short_text top_time(const struct wall *wall, int64_t time_ns, int64_t step_ns);
