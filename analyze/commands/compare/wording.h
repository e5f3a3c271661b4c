/* A row in words, and how much it matters. */
#pragma once

#include "analyze/commands/compare/contest.h"
#include "format/units.h"

/* A change that weighs less is not worth a line. */
#define SLIGHT_WEIGHT 0.005
/* The same for one that may be noise. */
#define NOTABLE_WEIGHT 0.03

extern const char *const outcome_names[];

/* For JSON and CSV: absent unless it is finite. */
struct kerf_value wording_value(double number);
/* "1.25 ms", or "-" for NAN. */
struct short_text wording_amount(const struct row *row, double amount);
/* "+1.25 ms". */
struct short_text wording_step(const struct row *row, double amount);
/* "+12.5%" of the row's base, or the same as a step where that is 0. */
struct short_text wording_change(const struct row *row, double amount);
/* "-2.0% to +3.1%"; empty where there is no interval. */
struct short_text wording_interval(const struct row *row);
/* "0.032" or "<0.001"; empty for NAN. */
struct short_text wording_p(double p);

/* Safe for a terminal. */
void wording_put_metric(struct buffer *out, const struct row *row);

/* Of processes: wall, own_wall or cpu. */
bool row_is_time(const struct row *row);
/* runq or a counter, which moves much from run to run, and most often only follows the rest. */
bool row_is_restless(const struct row *row);
/* Its change as a share of the whole run's figure, or of its own where that has none. */
double row_weight(const struct contest *contest, const struct row *row);
/* It has too few runs to be judged, and has moved by more than the margin. */
bool row_is_suspect(const struct contest *contest, const struct row *row);
/* Another row says the same: as task-clock does, the sum of one span, or a new process's child. */
bool row_is_echo(const struct contest *contest, const struct row *row);
