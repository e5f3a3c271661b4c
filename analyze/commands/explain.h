/* The two ways in which explain prints an explanation of the census's trace. */
#pragma once

#include "analyze/commands/census.h"
#include "analyze/commands/counted.h"
#include "analyze/model/explanation.h"

#define EXPLAIN_COUNTED_PROGRAMS 3

/* Starts as { 0 }. Its book is its owner's to free. */
struct explain_counts {
	struct counter_book book;
	struct counter_sum all[BOOK_MAX_COUNTERS], cpus[BOOK_MAX_COUNTERS];
	struct counter_sum programs[EXPLAIN_COUNTED_PROGRAMS]
				   [BOOK_MAX_COUNTERS]; /* the first ones */
	size_t program_count;
};

int explain_count(struct explain_counts *counts, const struct explanation *e, struct kerf_err *err);
/* Each fills an empty text, or leaves it empty where the counters do not tell. */
void explain_say_bottleneck(struct buffer *out, const struct counter_book *book,
			    const struct counter_sum *sums);
void explain_say_program(struct buffer *out, const struct explain_counts *counts,
			 const struct explanation *e, size_t program);

/* One screen of text. */
int explain_print_screen(const struct census *census, const struct explanation *e,
			 const struct explain_counts *counts);

/* Rows of JSON or CSV, each with its section. */
void explain_start_table(struct call *call);
int explain_put_rows(const struct census *census, const struct explanation *e,
		     const struct explain_counts *counts);
