/* Cells that several commands' tables have: a group's keys, times and losses. */
#pragma once

#include "analyze/commands/command.h"
#include "analyze/query/answer.h"
#include "format/units.h"

/* "0" or "12"; "some" or "over 12" where an unknown number is lost as well. */
struct short_text rows_lost_text(struct lost lost);
/* "1 event", "over 12 events". */
struct short_text rows_lost_events(struct lost lost);
/* In CSV and JSON, an unknown number makes the whole unknown. */
void rows_put_lost(struct table *table, struct lost lost);

/* A time, and under --wall its wall time too. */
void rows_time_columns(struct call *call, const char *key, const char *title);
void rows_put_time(struct call *call, const struct trace *trace, int64_t time_ns);
/* The same in a crowded table: text on a narrow terminal has only the time of day. */
void rows_put_short_time(struct call *call, const struct trace *trace, int64_t time_ns);
/* How many columns a wall time takes there. */
size_t rows_short_wall_width(void);

/* For intervals and plots, in which several traces are laid over each other: refuses --wall. */
int rows_check_wall(struct call *call);
/* Under --every: " from 1.5 s", or the wall time. */
void rows_describe_interval(const struct call *call, const struct answer *row, struct buffer *out);

/* The keys of --by. One that would clash with a name in taken, which ends with NULL, gets by_ in
 * front. */
int rows_key_columns(struct call *call, const char *const *taken);
void rows_put_keys(struct call *call, uint32_t group);
/* " comm=make key=3", safe for a terminal. */
void rows_describe_keys(const struct call *call, uint32_t group, struct buffer *out);

/* Adds "1 unmatched begin" and the like to a list with commas. tally may be NULL. */
void rows_describe_unmatched(const struct tally *tally, struct buffer *out);

/* The cells late and pending of a live row, and the same in words, added to a list with commas. */
void rows_put_liveness(struct call *call, const struct formula *formula, const struct answer *row,
		       struct buffer *words);

/* Tells of events that are missing from the time range, for a command that has no column for it. */
void rows_note_losses(const struct trace *trace, const struct sources *sources, int64_t from_ns,
		      int64_t to_ns);

/* Where no event is kept: a note, or an error if --type matches no type of the trace. */
int rows_explain_silence(struct call *call, bool any_type);
