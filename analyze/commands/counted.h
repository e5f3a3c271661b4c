/* Counts and their metrics as tree and explain show them. */
#pragma once

#include "analyze/query/counter_book.h"

enum counted_list {
	COUNTED_COUNTS,	 /* names with their counts */
	COUNTED_METRICS, /* names with their values */
	COUNTED_ESTIMATED,
	COUNTED_USER_ONLY
};

/* Absent where it is unknown. */
struct kerf_value counted_value(struct book_figure figure);
/* "1.24", "~3.5 GiB" for an estimate, "≥12" where some counts are missing, or "not counted". */
void counted_show(struct buffer *out, const struct book_entry *entry, struct book_figure figure);
/* Appends "cycles 1200, ipc 1.5" for the counters or the metrics that have reads. */
void counted_describe(struct buffer *out, const struct counter_book *book,
		      const struct counter_sum *sums, bool of_metrics);
/* Made in the arena; false when memory ran out. */
bool counted_list(const struct counter_book *book, const struct counter_sum *sums,
		  enum counted_list which, struct arena *arena, struct kerf_value *ret);
/* Appends a sentence on each mark that counted_show() gives any of these. */
void counted_explain_marks(struct buffer *out, const struct counter_book *book,
			   const struct counter_sum *sums);
